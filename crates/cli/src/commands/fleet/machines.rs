//! `create`, `ls`, `tag` and `rm`.

use futures::future::join_all;
use purlin_fleet::{Error, Instance, InstanceSet, Tags};
use purlin_model::Diagnostic;
use serde_json::json;

use super::{Session, explain};
use crate::failure::Result;
use crate::ui::{self, Table};

pub(super) fn parse_tag(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("a tag is KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub(super) async fn create(session: &Session<'_>, tags: &[(String, String)]) -> Result {
    let (mut spec, _) = session.spec().await?;
    spec.tags.extend(tags.iter().cloned());
    ui::note(format!("Creating a machine of type {}...", spec.instance_type));
    let instance = session.set.create(&spec).await.map_err(explain)?;
    if session.args.json { ui::json(&instance) } else { show(session, &[instance]) }
}

pub(super) async fn list(session: &Session<'_>) -> Result {
    let mut instances = session.set.list().await.map_err(explain)?;
    instances.sort_by_key(|instance| instance.created_at);
    show(session, &instances)
}

fn show(session: &Session<'_>, instances: &[Instance]) -> Result {
    if session.args.json {
        return ui::json(&instances);
    }
    if instances.is_empty() {
        ui::note(format!("Set '{}' has no machines.", session.args.set_id));
        return Ok(());
    }
    let mut table = Table::new(["NAME", "TYPE", "STATE", "ADDRESS", "CREATED", "TAGS"]);
    for instance in instances {
        table.row([
            instance.name.clone(),
            format!("{}{}", instance.instance_type, if instance.spot { " (spot)" } else { "" }),
            instance.state.name().to_owned(),
            instance.address.map_or_else(|| "-".to_owned(), |address| address.to_string()),
            instance.created_at.map_or_else(|| "-".to_owned(), |time| format!("{time:.0}")),
            describe(&instance.tags),
        ]);
    }
    ui::show(table);
    Ok(())
}

fn describe(tags: &Tags) -> String {
    let pairs: Vec<_> = tags.iter().map(|(key, value)| format!("{key}={value}")).collect();
    if pairs.is_empty() { "-".to_owned() } else { pairs.join(", ") }
}

pub(super) async fn tag(session: &Session<'_>, name: &str, given: &[(String, String)]) -> Result {
    let mut tags = session.config.resource_tags.clone();
    tags.extend(given.iter().cloned());
    session.set.set_tags(name, &tags).await.map_err(explain)?;
    if session.args.json {
        return ui::json(&json!({"name": name, "tags": tags}));
    }
    ui::note(format!("The tags of {name} are now: {}", describe(&tags)));
    Ok(())
}

/// One wrong name destroys nothing.
pub(super) async fn remove(session: &Session<'_>, names: &[String]) -> Result {
    let listed = session.set.list().await.map_err(explain)?;
    if let Some(unknown) = names.iter().find(|name| listed.iter().all(|instance| instance.name != **name)) {
        return Err(explain(Error::NotFound(unknown.clone())));
    }
    let destroy = async |name: &String| {
        let outcome = session.set.destroy(name).await;
        outcome.inspect(|()| ui::note(format!("Destroyed {name}")))
    };
    let (mut destroyed, mut problems) = (Vec::new(), Vec::new());
    for (name, outcome) in names.iter().zip(join_all(names.iter().map(destroy)).await) {
        match outcome {
            Ok(()) => destroyed.push(name),
            Err(error) => problems.push(Diagnostic::error(format!("cannot destroy {name}: {error}"))),
        }
    }
    if session.args.json {
        ui::json(&json!({"destroyed": destroyed}))?;
    }
    Ok(Diagnostic::fail_on(problems)?)
}
