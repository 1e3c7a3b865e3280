//! The table of AWS import ids, held against the real provider's schema and importers.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use purlin_terraform::host::{Error, Host, Kind, Launch, Schema, Type, Value};
use purlin_terraform::install::{Release, Source};
use serde_json::json;

const ACCOUNT: &str = "123456789012";
const REGION: &str = "us-east-1";

/// Values for the inputs whose form an importer checks: the type, the input, the value.
static SAMPLES: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| rows("tests/fixtures/import-samples.tsv"));

/// A status and an error code.
type Answer = (StatusCode, &'static str);
type Requests = Arc<Mutex<Vec<String>>>;

fn rows(file: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap();
    text.lines().map(|row| row.split('\t').map(str::to_owned).collect()).collect()
}

/// Says who the caller is. Every other request is noted, and fails with `answer`.
async fn serve(State((answer, seen)): State<(Answer, Requests)>, uri: Uri, body: Bytes) -> Response {
    let body = String::from_utf8_lossy(&body);
    if body.contains("Action=GetCallerIdentity") {
        let caller = format!("<Arn>arn:aws:iam::{ACCOUNT}:root</Arn><Account>{ACCOUNT}</Account>");
        return format!("<Reply><GetCallerIdentityResult>{caller}</GetCallerIdentityResult></Reply>").into_response();
    }
    seen.lock().push(format!("{} {body}", uri.path_and_query().map_or("", |path| path.as_str())));
    (answer.0, [("x-amzn-errortype", answer.1)]).into_response()
}

/// The provider, with a server on loopback in place of AWS.
async fn provider(home: &Path, answer: Answer) -> (Host, Requests) {
    let (requests, listener) = (Requests::default(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let server = axum::Router::new().fallback(serve).with_state((answer, requests.clone()));
    tokio::spawn(async { axum::serve(listener, server).await });

    let variables = [
        ("AWS_ENDPOINT_URL", endpoint.as_str()),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_REGION", REGION),
    ];
    let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    let launch = Launch {
        name: "aws".into(),
        binary: Source::Mirror(crate::mirror()).binary(Release::hashicorp("aws", "6.46.0")).await.unwrap(),
        env: purlin_terraform::Sandbox { endpoint, variables }.environment(),
        patience: Duration::from_secs(120),
        log: None,
    };
    let host = Host::start(&launch, None, home).await.unwrap();
    let config = json!({"max_retries": 1});
    host.configure(&Value::from_json(&config, &host.catalogue().config.root).unwrap()).await.unwrap();
    (host, requests)
}

/// A value for the input at `path`, which must be one that a program can set.
fn sample(schema: &Schema, path: &str) -> Result<String, String> {
    match path {
        "$account" => return Ok(ACCOUNT.into()),
        "$partition" => return Ok("aws".into()),
        "region" => return Ok(REGION.into()),
        _ => {}
    }
    let field = match path.split_once('.') {
        None => schema.field(path),
        Some((block, name)) => schema.field(block).and_then(|block| match &block.ty {
            Type::List(element) | Type::Set(element) => element.fields()?.get(name),
            other => other.fields()?.get(name),
        }),
    };
    let field = field.filter(|field| field.settable).ok_or(format!("`{path}` is not an input"))?;
    if let Some(row) = SAMPLES.iter().find(|row| row[0] == schema.name && row[1] == path) {
        return Ok(row[2].clone());
    }
    let word = path.replace(['_', '.'], "");
    Ok(match field.ty {
        Type::Number => "7".into(),
        Type::Bool => "true".into(),
        Type::String if path.ends_with("account_id") => ACCOUNT.into(),
        Type::String if path.ends_with("arn") => format!("arn:aws:x:{REGION}:{ACCOUNT}:{word}/x"),
        Type::String => word,
        _ => return Err(format!("`{path}` is not a scalar")),
    })
}

fn sample_id(schema: &Schema, template: &str) -> Result<String, String> {
    let mut pieces = template.split('{');
    let mut id = pieces.next().unwrap().to_owned();
    for (slot, literal) in pieces.map(|piece| piece.split_once('}').unwrap()) {
        let (paths, default) = slot.split_once('=').unwrap_or((slot, ""));
        let samples = paths.split('|').map(|path| sample(schema, path)).collect::<Result<Vec<_>, _>>()?;
        id += if default.is_empty() { &samples[0] } else { default };
        id += literal;
    }
    Ok(id)
}

mod full {
    use super::*;

    /// Imports a sample id of each template, and returns what `is_sound` rejects. It is given the type, the result and
    /// how many requests were made.
    async fn faults(answer: Answer, is_sound: fn(&str, &Result<bool, Error>, usize) -> bool) -> String {
        let home = tempfile::tempdir().unwrap();
        let (mut host, mut requests) = provider(home.path(), answer).await;
        let mut faults = String::new();
        for cells in rows("tables/aws-imports.tsv") {
            let schema = host.catalogue().schema(Kind::Resource, &cells[0]).unwrap();
            for template in &cells[2..] {
                let id = sample_id(&schema, template).unwrap_or_else(|fault| panic!("{}: {fault}", schema.name));
                let result = tokio::time::timeout(Duration::from_secs(30), host.import(&schema, &id)).await;
                let result = result.unwrap_or(Err(Error::Lost("it kept waiting".into()))).map(|found| found.is_some());
                let asked = std::mem::take(&mut *requests.lock());
                if !is_sound(&schema.name, &result, asked.len()) {
                    faults += &format!("{}: `{id}` gave {result:?} after {} requests\n", schema.name, asked.len());
                }
                if matches!(result, Err(Error::Lost(_))) {
                    (host, requests) = provider(home.path(), answer).await;
                }
            }
        }
        faults
    }

    #[tokio::test]
    async fn every_template_names_inputs_and_leads_to_a_request_whose_failure_is_reported() {
        let is_sound = |name: &str, result: &Result<bool, Error>, requests| match result {
            Err(Error::Refused(_)) => requests > 0,
            // The provider takes any failure to read a bucket for its absence.
            Ok(false) => name == "aws_s3_bucket",
            _ => false,
        };
        let faults = faults((StatusCode::FORBIDDEN, "Refused"), is_sound).await;
        assert!(faults.is_empty(), "{faults}");
    }

    #[tokio::test]
    async fn no_importer_crashes_or_keeps_waiting_when_there_is_no_object() {
        let is_sound = |_: &str, result: &Result<bool, Error>, _| !matches!(result, Err(Error::Lost(_)));
        let faults = faults((StatusCode::NOT_FOUND, "ResourceNotFoundException"), is_sound).await;
        assert!(faults.is_empty(), "{faults}");
    }
}
