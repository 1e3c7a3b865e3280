//! Starting from the environment that purlin gives a program.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::ExitCode;
use std::rc::Rc;

use purlin_model::{Config, ConfigValue, Diagnostic, Mode, RunInfo};
use serde::de::DeserializeOwned;

use crate::grpc::Grpc;
use crate::session::Session;
use crate::{Context, Error, Result};

/// The exit status that tells the engine that the error is in its log already.
const LOGGED: u8 = 32;

/// Runs a program. Return its result from `main`.
///
/// Nothing is sent to the engine until `program` has returned, so an error from it changes nothing.
pub fn run(program: impl FnOnce(&Context) -> Result) -> ExitCode {
    let started = block_on(async {
        let (monitor, engine, info) = (variable("PULUMI_MONITOR")?, variable("PULUMI_ENGINE")?, run_info()?);
        let backend = Rc::new(Grpc::new(&monitor, &engine, info.mode)?);
        let outcome = async {
            Session::run(backend.clone(), info, program).await?;
            backend.finish().await
        };
        Ok(if outcome.await.is_ok() { ExitCode::SUCCESS } else { ExitCode::from(LOGGED) })
    });
    started.unwrap_or_else(|error| {
        _ = writeln!(std::io::stderr(), "error: {error}");
        ExitCode::FAILURE
    })
}

pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

fn run_info() -> Result<RunInfo> {
    let secret: BTreeSet<String> = json_variable("PULUMI_CONFIG_SECRET_KEYS")?;
    let config: BTreeMap<String, String> = json_variable("PULUMI_CONFIG")?;
    let config =
        config.into_iter().map(|(key, text)| (key.clone(), ConfigValue { text, secret: secret.contains(&key) }));
    Ok(RunInfo {
        organization: std::env::var("PULUMI_ORGANIZATION").unwrap_or_default(),
        project: variable("PULUMI_PROJECT")?,
        stack: variable("PULUMI_STACK")?,
        config: Config(config.collect()),
        mode: if json_variable("PULUMI_DRY_RUN")? { Mode::Preview } else { Mode::Apply },
        parallel: usize::MAX,
    })
}

fn variable(name: &str) -> Result<String> {
    std::env::var(name).map_err(|_| {
        Error(Diagnostic::error(format!("this program is run by purlin, and `{name}` is not set")))
            .with_help("run `purlin preview` or `purlin up` in the project's folder")
    })
}

fn json_variable<T: DeserializeOwned + Default>(name: &str) -> Result<T> {
    let Some(text) = std::env::var(name).ok().filter(|text| !text.is_empty()) else { return Ok(T::default()) };
    // The parser's own message could quote a secret.
    serde_json::from_str(&text).map_err(|_| Error(Diagnostic::error(format!("`{name}` is not valid JSON of its kind"))))
}
