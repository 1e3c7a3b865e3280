//! `gc`.

use purlin_fleet::{Collection, Leftover};
use purlin_model::Diagnostic;
use serde_json::json;

use super::{Session, explain};
use crate::failure::Result;
use crate::ui::{self, Table};

pub(super) async fn preview(session: &Session<'_>) -> Result {
    let leftovers = session.set.leftovers().await.map_err(explain)?;
    show(session, leftovers.iter().map(|it| (if it.verdict.is_due() { "delete" } else { "keep" }, it)).collect())
}

pub(super) async fn run(session: &Session<'_>) -> Result {
    let collection = session.set.collect().await.map_err(explain)?;
    let deleted = collection.deleted.iter().map(|leftover| ("deleted", leftover));
    let failed = collection.failed.iter().map(|(leftover, _)| ("failed", leftover));
    show(session, deleted.chain(failed).chain(collection.kept.iter().map(|leftover| ("kept", leftover))).collect())?;
    Ok(Diagnostic::fail_on(problems(&collection).map(Diagnostic::error))?)
}

pub(super) fn problems(collection: &Collection) -> impl Iterator<Item = String> {
    let failed = collection.failed.iter();
    failed.map(|(leftover, error)| format!("cannot delete {} {}: {error}", leftover.kind.name(), leftover.name))
}

fn show(session: &Session<'_>, rows: Vec<(&str, &Leftover)>) -> Result {
    if session.args.json {
        let row = |(action, it): (&str, &Leftover)| json!({"action": action, "kind": it.kind, "name": it.name, "reason": it.verdict.to_string()});
        return ui::json(&rows.into_iter().map(row).collect::<Vec<_>>());
    }
    if rows.is_empty() {
        ui::note(format!("Set '{}' has left nothing behind.", session.args.set_id));
        return Ok(());
    }
    let mut table = Table::new(["ACTION", "KIND", "NAME", "REASON"]);
    for (action, leftover) in rows {
        table.row([action, leftover.kind.name(), &leftover.name, &leftover.verdict.to_string()]);
    }
    ui::show(table);
    Ok(())
}
