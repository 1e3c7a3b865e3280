//! Says what a Terraform plan changes, in terms of the program's inputs.

use purlin_model::{ChangeKind, Properties, PropertyChange, PropertyPath, Segment, diff};

use super::mapping::Mapping;
use super::table::Holds;
use crate::host::{Plan, Value};

impl Mapping {
    /// The plan decides whether anything changes, and the inputs only say where. `prior` is what it started from.
    pub(super) fn changes(
        &self,
        prior: &Value,
        plan: &Plan,
        old: &Properties,
        new: &Properties,
    ) -> Vec<PropertyChange> {
        let planned = &plan.planned.value;
        if prior == planned {
            return Vec::new();
        }
        let edits = diff::between(old, new);
        let causes: Vec<_> = plan.replaces.iter().map(|steps| self.path(steps)).collect();
        let mut changes = Vec::new();
        for (member, field) in self.fields() {
            let (before, after) = (prior.get(&member.key), planned.get(&member.key));
            let root = PropertyPath::of(&member.name);
            let causes_here: Vec<_> = causes.iter().filter(|cause| root.covers(cause)).collect();
            let mut here: Vec<_> = edits.iter().filter(|edit| root.covers(&edit.path)).cloned().collect();
            // What the provider works out anew follows from the changes that are shown.
            let follows = !field.settable || *after == Value::Unknown || !causes.is_empty();
            if before == after || (here.is_empty() && causes_here.is_empty() && (follows || alike(before, after))) {
                continue;
            }
            if here.is_empty() {
                here.push(PropertyChange { path: root, kind: kind(before, after), replaces: false });
            }
            here.iter_mut()
                .for_each(|change| change.replaces = causes_here.iter().any(|cause| cause.overlaps(&change.path)));
            if !causes_here.is_empty() && !here.iter().any(|change| change.replaces) {
                here.iter_mut().for_each(|change| change.replaces = true);
            }
            changes.extend(here);
        }
        // AWS repeats `tags` in `tagsAll`, beside the provider's default tags.
        if changes.iter().any(|change| change.path.root_key() == Some("tags")) {
            changes.retain(|change| change.path.root_key() != Some("tagsAll"));
        }
        let replaces = !causes.is_empty();
        if changes.is_empty() || replaces != changes.iter().any(|change| change.replaces) {
            changes.push(PropertyChange { path: PropertyPath::default(), kind: ChangeKind::Update, replaces });
        }
        changes
    }

    /// Gives `config` the object's present values at the ignored paths, so that drift there is left alone as well.
    /// That covers properties and the keys of maps; deeper down, the old inputs stand.
    pub(super) fn ignore(&self, paths: &[PropertyPath], prior: &Value, config: &mut Value) {
        let copyable =
            self.fields().filter(|(member, field)| field.settable && !field.write_only && member.holds != Holds::File);
        for (member, field) in copyable {
            let present = prior.get(&member.key);
            for path in paths.iter().filter(|path| path.overlaps(&PropertyPath::of(&member.name))) {
                let mut wanted = config.get(&member.key).clone();
                match (path.segments(), present) {
                    _ if field.computed && wanted.is_null() => {}
                    ([_], _) if !alike(present, &wanted) => wanted = present.clone(),
                    ([_, Segment::Key(key)], Value::Map(entries)) if field.ty.fields().is_none() => {
                        entries.get(key).into_iter().for_each(|entry| wanted.insert(key, entry.clone()));
                    }
                    _ => {}
                }
                config.insert(&member.key, wanted);
            }
        }
    }
}

fn kind(before: &Value, after: &Value) -> ChangeKind {
    match (is_blank(before), is_blank(after)) {
        _ if matches!(before, Value::Bool(_) | Value::Number(_)) => ChangeKind::Update,
        (true, _) => ChangeKind::Add,
        (_, true) => ChangeKind::Delete,
        _ => ChangeKind::Update,
    }
}

/// Whether a value is null, or one of the zero values that the older plugin SDK cannot tell from null.
pub(super) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::List(elements) => elements.is_empty(),
        Value::Map(entries) => entries.is_empty(),
        _ => false,
    }
}

/// Whether two values differ at most in having a null where the other has a zero value.
pub(super) fn alike(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b)),
        (Value::Map(a), Value::Map(b)) => a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| alike(a, b)),
        _ => a == b || (is_blank(a) && is_blank(b)),
    }
}
