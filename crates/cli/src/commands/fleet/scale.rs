//! `scale`.

use purlin_fleet::{Event, Instance, InstanceSpec};
use purlin_model::Diagnostic;
use serde_json::json;

use super::{Session, collect, explain};
use crate::failure::Result;
use crate::ui;
use crate::ui::text::{counted, duration};

/// Emptying a set needs no type, image or key.
async fn spec(session: &Session<'_>, count: usize) -> Result<InstanceSpec> {
    if count == 0 { Ok(InstanceSpec::default()) } else { Ok(session.spec().await?.0) }
}

pub(super) async fn once(session: &Session<'_>, count: usize) -> Result {
    let spec = spec(session, count).await?;
    let scaled = purlin_fleet::scale(&session.set, &spec, count, &session.config.limits, describe);
    let instances = scaled.await.map_err(explain)?;
    describe(Event::Settled(&instances));
    if session.args.json { ui::json(&instances) } else { Ok(()) }
}

/// With `--json`, each change is one line of JSON.
pub(super) async fn watch(session: &Session<'_>, count: usize) -> Result {
    let (spec, limits, as_json) = (spec(session, count).await?, &session.config.limits, session.args.json);
    let emit = move |line: serde_json::Value| {
        if as_json && let Err(failure) = ui::data(&line.to_string()) {
            ui::diagnostic(&failure.into_diagnostic());
        }
    };
    session.set.collect_every(limits.sync_interval, move |outcome| match outcome {
        Ok(collection) => {
            for leftover in &collection.deleted {
                ui::note(format!("Collected {} {}", leftover.kind.name(), leftover.name));
                emit(json!({"event": "collected", "kind": leftover.kind, "name": leftover.name}));
            }
            collect::problems(&collection).for_each(|problem| ui::diagnostic(&Diagnostic::warning(problem)));
        }
        Err(error) => ui::diagnostic(&Diagnostic::warning(format!("cannot look for leftovers: {error}"))),
    });
    let report = |event: Event| {
        match &event {
            Event::Created(instance) => emit(json!({"event": "created", "instance": instance})),
            Event::Destroyed(instance) => emit(json!({"event": "destroyed", "instance": instance})),
            Event::Settled(instances) => emit(json!({"event": "settled", "count": instances.len()})),
            _ => {}
        }
        describe(event);
    };
    Err(explain(purlin_fleet::keep(&session.set, &spec, count, limits, report).await))
}

fn describe(event: Event) {
    match event {
        Event::Created(Instance { name, address: Some(address), .. }) => {
            ui::note(format!("Created {name} at {address}"))
        }
        Event::Created(Instance { name, .. }) => ui::note(format!("Created {name}")),
        Event::Destroyed(Instance { name, .. }) => ui::note(format!("Destroyed {name}")),
        Event::Pausing(error, pause) => {
            ui::diagnostic(
                &Diagnostic::warning(error.to_string()).with_detail(format!("trying again in {}", duration(pause))),
            );
        }
        Event::Waiting(count) => ui::note(format!("Waiting for Azure to provision {}...", counted(count, "machine"))),
        Event::Settled(instances) => ui::note(format!("The set has {}.", counted(instances.len(), "machine"))),
        _ => {}
    }
}
