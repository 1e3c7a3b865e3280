//! `check`.

use std::time::Duration;

use jiff::SignedDuration;
use parking_lot::Mutex;
use purlin_fleet::{InstanceSpec, Probe, SshKey, Step};
use purlin_model::Diagnostic;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Session, explain};
use crate::failure::Result;
use crate::ui;

pub(super) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse::<SignedDuration>().ok().filter(|duration| duration.is_positive());
    duration.map(SignedDuration::unsigned_abs).ok_or("a duration is like 90s or 5m")
}

pub(super) async fn run(session: &Session<'_>, interrupted: &CancellationToken) -> Result {
    let (mut spec, key) = session.spec().await?;
    let probe = if session.args.sandbox { None } else { Some(probe(session, &mut spec, key).await?) };
    ui::note(format!("Creating a machine of type {} from {}...", spec.instance_type, spec.image));

    let summary = Mutex::new(json!({"instance": null, "tags": null, "ssh": null, "destroyed": false}));
    let report = |step: Step| describe(&step, &mut summary.lock());
    let limits = &session.config.limits;
    let outcome =
        purlin_fleet::check(&session.set, &spec, probe.as_ref(), limits, interrupted.cancelled(), report).await;
    if session.args.json {
        let mut summary = summary.into_inner();
        summary["passed"] = outcome.is_ok().into();
        ui::json(&summary)?;
    } else if outcome.is_ok() {
        ui::show("The check passed.");
    }
    outcome.map_err(explain)
}

/// Logs in with the config's key, or else with one that is made for this machine alone.
async fn probe(session: &Session<'_>, spec: &mut InstanceSpec, key: Option<SshKey>) -> Result<Probe> {
    let key = match key {
        Some(key) => key,
        None if session.config.deploy_public_key => {
            let key = SshKey::generate().map_err(explain)?;
            spec.public_key = Some(key.public_key().to_owned());
            key
        }
        None => {
            let message = "there is no key to log in with: DeployPublicKey is false, and DispatchPrivateKey is missing";
            return Err(Diagnostic::error(message).into());
        }
    };
    Probe::new(&session.config, key).await.map_err(explain)
}

fn describe(step: &Step, summary: &mut Value) {
    let (key, value, line) = match step {
        Step::Created(instance) => ("instance", json!(instance), format!("Created {}.", instance.name)),
        Step::TagsVerified => ("tags", json!("verified"), "It is listed, with its tags.".to_owned()),
        Step::NotReady(reason) => ("ssh", json!("unanswered"), format!("It is not ready yet: {reason}")),
        Step::Probed(address) => {
            ("ssh", json!("verified"), format!("It answers over SSH at {address}, with its instance secret."))
        }
        Step::ProbeSkipped => (
            "ssh",
            json!("skipped"),
            "Skipped the SSH probe and the instance secret: the sandbox has no SSH.".to_owned(),
        ),
        Step::Destroyed => ("destroyed", json!(true), "Destroyed it.".to_owned()),
        _ => return,
    };
    summary[key] = value;
    ui::note(line);
}
