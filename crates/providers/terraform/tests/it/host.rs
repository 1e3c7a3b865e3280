//! The host on its own, with a provider that speaks protocol 6.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use purlin_terraform::host::{Catalogue, Error, Host, Kind, Launch, State, Step, Style, Value};
use purlin_terraform::install::{Release, Source};
use serde_json::json;

async fn launch(name: &'static str, version: &'static str, home: &Path) -> Launch {
    Launch {
        name: name.into(),
        binary: Source::Mirror(crate::mirror()).binary(Release::hashicorp(name, version)).await.unwrap(),
        env: [("HOME".into(), Some(home.display().to_string())), ("KUBECONFIG".into(), None)].into(),
        patience: Duration::from_secs(120),
        log: None,
    }
}

#[tokio::test]
async fn protocol_6_validates_plans_and_reads_nested_attributes() {
    let home = tempfile::tempdir().unwrap();
    let chart = home.path().join("chart");
    fs::create_dir_all(chart.join("templates")).unwrap();
    fs::write(chart.join("Chart.yaml"), "apiVersion: v2\nname: demo\nversion: 1.0.0\n").unwrap();
    fs::write(chart.join("templates/map.yaml"), "kind: ConfigMap\ndata: {word: {{ .Values.word }} }\n").unwrap();
    let no_cluster = TcpListener::bind("127.0.0.1:0").unwrap();

    let host = Host::start(&launch("helm", "3.1.2", home.path()).await, None, home.path()).await.unwrap();
    let config = json!({"kubernetes": {"host": format!("http://{}", no_cluster.local_addr().unwrap())}});
    host.configure(&Value::from_json(&config, &host.catalogue().config.root).unwrap()).await.unwrap();
    let arguments = json!({"name": "demo", "chart": chart, "set": [{"name": "word", "value": "purlin"}]});

    let template = host.catalogue().schema(Kind::DataSource, "helm_template").unwrap();
    let rendered = host.look_up(&template, &Value::from_json(&arguments, &template.root).unwrap()).await.unwrap();
    assert!(rendered.get("manifest").as_str().unwrap().contains("word: purlin"));

    let release = host.catalogue().schema(Kind::Resource, "helm_release").unwrap();
    assert_eq!(release.field("set").unwrap().style, Style::NestedAttribute);
    assert!(release.field("set_wo").unwrap().write_only);
    let mut config = Value::from_json(&arguments, &release.root).unwrap();
    let plan = host.plan(&release, &State::default(), &config).await.unwrap();
    assert_eq!(plan.planned.value.get("set").elements()[0].get("value"), &"purlin".into());
    assert_eq!(plan.planned.value.get("id"), &Value::Unknown);

    config.insert("name", "x".repeat(60).as_str().into());
    let report = host.validate(Kind::Resource, &release, &config).await.unwrap();
    assert_eq!(report.errors[0].path, [Step::Key("name".into())]);
}

#[tokio::test]
async fn a_cached_schema_serves_a_later_process() {
    let home = tempfile::tempdir().unwrap();
    let launch = launch("random", "3.9.0", home.path()).await;
    assert!(Catalogue::cached(home.path(), &launch.binary).is_none());
    drop(Host::start(&launch, None, home.path()).await.unwrap());

    let cached = Arc::new(Catalogue::cached(home.path(), &launch.binary).unwrap());
    let host = Host::start(&launch, Some(cached.clone()), home.path()).await.unwrap();
    assert!(Arc::ptr_eq(host.catalogue(), &cached));
    let schema = cached.schema(Kind::Resource, "random_integer").unwrap();
    let imported = host.import(&schema, "9007199254740993,1,9223372036854775807").await.unwrap().unwrap();
    assert_eq!(imported.value.get("result"), &Value::Number(9_007_199_254_740_993.into()));
}

#[tokio::test]
async fn a_program_that_is_no_provider_is_named() {
    let home = tempfile::tempdir().unwrap();
    for (program, expected) in
        [("false", "exited with code 1 before it was ready"), ("echo", "is not a Terraform provider")]
    {
        let launch = Launch { binary: program.into(), ..launch("random", "3.9.0", home.path()).await };
        let Err(Error::Lost(message)) = Host::start(&launch, None, home.path()).await else { panic!("it started") };
        assert!(message.contains(expected), "{message}");
    }
}
