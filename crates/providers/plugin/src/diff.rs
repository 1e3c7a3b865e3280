//! Reading a plugin's diff, which comes in three generations of detail.

use purlin_model::{ChangeKind, Diff, Properties, PropertyChange, PropertyPath, ReplaceOrder, diff};
use purlin_wire::proto::diff_response::Changes;
use purlin_wire::proto::property_diff::Kind;
use purlin_wire::proto::{DiffResponse, PropertyDiff};

pub(crate) fn decode(answer: &DiffResponse, old: &Properties, new: &Properties) -> Diff {
    let order = if answer.delete_before_replace { ReplaceOrder::DeleteFirst } else { ReplaceOrder::CreateFirst };
    let of_inputs = || diff::between(old, new);
    let mut changes = match answer.changes() {
        Changes::DiffNone => return Diff { changes: Vec::new(), order },
        Changes::DiffUnknown if diff::same_properties(old, new) => return Diff { changes: Vec::new(), order },
        Changes::DiffSome if !answer.detailed_diff.is_empty() => answer.detailed_diff.iter().map(detailed).collect(),
        Changes::DiffSome if !answer.diffs.is_empty() => {
            answer.diffs.iter().flat_map(|name| under(name, of_inputs())).collect()
        }
        Changes::DiffSome | Changes::DiffUnknown => of_inputs(),
    };
    for replaced in answer.replaces.iter().map(|name| path(name)) {
        if changes.iter().any(|change| change.replaces && change.path.overlaps(&replaced)) {
            continue;
        }
        let mut affected = changes.iter_mut().filter(|change| change.path.overlaps(&replaced)).peekable();
        match affected.peek() {
            Some(_) => affected.for_each(|change| change.replaces = true),
            None => changes.push(PropertyChange { replaces: true, ..update(replaced) }),
        }
    }
    if changes.is_empty() {
        changes.push(update(PropertyPath::default()));
    }
    Diff { changes, order }
}

fn path(text: &str) -> PropertyPath {
    text.parse().unwrap_or_else(|_| PropertyPath::of(text))
}

fn update(path: PropertyPath) -> PropertyChange {
    PropertyChange { path, kind: ChangeKind::Update, replaces: false }
}

/// The changes within a property that the plugin says has changed.
fn under(name: &str, mut changes: Vec<PropertyChange>) -> Vec<PropertyChange> {
    let property = path(name);
    changes.retain(|change| property.covers(&change.path));
    if changes.is_empty() { vec![update(property)] } else { changes }
}

fn detailed((name, difference): (&String, &PropertyDiff)) -> PropertyChange {
    let (kind, replaces) = match difference.kind() {
        Kind::Add => (ChangeKind::Add, false),
        Kind::AddReplace => (ChangeKind::Add, true),
        Kind::Delete => (ChangeKind::Delete, false),
        Kind::DeleteReplace => (ChangeKind::Delete, true),
        Kind::Update => (ChangeKind::Update, false),
        Kind::UpdateReplace => (ChangeKind::Update, true),
    };
    PropertyChange { path: path(name), kind, replaces }
}

#[cfg(test)]
mod tests {
    use purlin_model::Value;

    use super::*;

    /// Each changed path, with `!` if it replaces.
    fn changes(answer: DiffResponse, tag: Value) -> Vec<String> {
        let inputs = |tag| Properties::from([("tags".into(), Value::object([("a", tag)])), ("zone".into(), 1.into())]);
        let changes = decode(&answer, &inputs("old".into()), &inputs(tag)).changes;
        changes.iter().map(|change| format!("{}{}", change.path, if change.replaces { "!" } else { "" })).collect()
    }

    fn some() -> DiffResponse {
        DiffResponse { changes: Changes::DiffSome.into(), ..DiffResponse::default() }
    }

    #[test]
    fn a_plugin_that_does_not_know_leaves_it_to_the_inputs() {
        let replacing = || DiffResponse { replaces: vec!["tags".into()], ..DiffResponse::default() };
        assert_eq!(changes(replacing(), Value::from("old").secret()), [""; 0]);
        assert_eq!(changes(replacing(), "new".into()), ["tags.a!"]);
        assert_eq!(changes(DiffResponse::default(), Value::Unknown), ["tags.a"]);
    }

    #[test]
    fn a_plugin_that_knows_is_believed() {
        assert_eq!(changes(DiffResponse { changes: Changes::DiffNone.into(), ..some() }, "new".into()), [""; 0]);
        assert_eq!(changes(some(), "old".into()), [PropertyPath::default().to_string()]);
        assert_eq!(changes(DiffResponse { diffs: vec!["zone".into()], ..some() }, "new".into()), ["zone"]);
        assert_eq!(
            changes(DiffResponse { replaces: vec!["zone".into()], ..some() }, "new".into()),
            ["tags.a", "zone!"]
        );
        let of = |kind: Kind| PropertyDiff { kind: kind.into() };
        let detailed_diff = [("tags.a".into(), of(Kind::Update)), ("tags.b".into(), of(Kind::AddReplace))].into();
        let answer = DiffResponse { detailed_diff, replaces: vec!["tags".into()], ..some() };
        assert_eq!(changes(answer, "new".into()), ["tags.a", "tags.b!"]);
    }
}
