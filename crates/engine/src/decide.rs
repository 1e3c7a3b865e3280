//! Deciding one resource's step from what is known about it. Nothing here has an effect.

use std::collections::BTreeMap;

use purlin_model::{
    Diagnostic, Diff, PropertyChange, ReplaceCause, ReplaceOrder, Replacement, ResourceState, Result, Segment, Status,
    Urn, Value, diff,
};

/// What a decision rests on, for a resource that state already has.
pub(crate) struct Facts<'a> {
    pub old: &'a ResourceState,
    /// The resource as declared, with checked inputs.
    pub new: &'a ResourceState,
    pub diff: Diff,
    /// Reasons to replace it that lie outside the two states.
    pub outside_causes: Vec<ReplaceCause>,
    /// The order that the program or the stack's naming asks for, over the provider's.
    pub order: Option<ReplaceOrder>,
    /// The resources that it depends on and that this run has changed.
    pub changed_upstream: &'a [Urn],
}

#[derive(Debug, PartialEq)]
pub(crate) enum Decision {
    Same,
    Update(Vec<PropertyChange>),
    Replace(Vec<PropertyChange>, Replacement),
}

/// Whether the old object can be compared with the new declaration at all.
pub(crate) fn is_comparable(old: &ResourceState, new: &ResourceState) -> bool {
    old.kind == new.kind && old.status != Status::PendingReplacement
}

pub(crate) fn decide(facts: Facts<'_>) -> Result<Decision> {
    let Facts { old, new, mut diff, outside_causes, order, changed_upstream } = facts;
    apply_replace_on_changes(old, new, &mut diff.changes);

    let by_property = diff.changes.iter().filter(|change| change.replaces).map(|change| {
        let sources = change.path.root_key().and_then(|key| new.property_dependencies.get(key)).into_iter().flatten();
        let upstream = sources.filter(|urn| changed_upstream.contains(urn)).cloned().collect();
        ReplaceCause::Property { path: change.path.clone(), upstream }
    });
    let causes: Vec<_> = by_property.chain(causes_in_state(old, new)).chain(outside_causes).collect();

    if causes.is_empty() {
        let is_settled = diff.changes.is_empty() && old.init_errors.is_empty();
        return Ok(if is_settled { Decision::Same } else { Decision::Update(diff.changes) });
    }
    if old.status == Status::PendingReplacement {
        return Ok(Decision::Replace(diff.changes, Replacement { order: ReplaceOrder::DeleteFirst, causes }));
    }
    ensure_replaceable(old, new, &causes)?;
    Ok(Decision::Replace(diff.changes, Replacement { order: order.unwrap_or(diff.order), causes }))
}

/// A provider may report a change only at the top, so a deeper pattern is held against the inputs themselves.
pub(crate) fn apply_replace_on_changes(old: &ResourceState, new: &ResourceState, changes: &mut [PropertyChange]) {
    for pattern in &new.replace_on_changes {
        for change in changes.iter_mut().filter(|change| pattern.overlaps(&change.path)) {
            let rest = pattern.segments().get(change.path.segments().len()..).unwrap_or_default();
            change.replaces |=
                rest.is_empty() || differs_at(rest, change.path.find(&old.inputs), change.path.find(&new.inputs));
        }
    }
}

fn differs_at(pattern: &[Segment], old: Option<&Value>, new: Option<&Value>) -> bool {
    let Some((first, rest)) = pattern.split_first().filter(|_| !new.is_some_and(Value::is_unknown)) else {
        return !diff::same(old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null));
    };
    let [old, new] = [old, new].map(|value| value.map(children).unwrap_or_default());
    let mut matching = old.keys().chain(new.keys()).filter(|segment| *first == Segment::Wildcard || *segment == first);
    matching.any(|segment| differs_at(rest, old.get(segment).copied(), new.get(segment).copied()))
}

fn children(value: &Value) -> BTreeMap<Segment, &Value> {
    let fields = value.as_object().into_iter().flatten().map(|(key, field)| (Segment::Key(key.clone()), field));
    fields.chain((0..).map(Segment::Index).zip(value.as_array().unwrap_or_default())).collect()
}

fn causes_in_state(old: &ResourceState, new: &ResourceState) -> impl Iterator<Item = ReplaceCause> {
    let (before, now) = (&old.replacement_trigger, &new.replacement_trigger);
    let triggered = !before.is_null() && !now.is_null() && !diff::same(before, now);
    let causes = [
        (old.kind != new.kind).then_some(ReplaceCause::Kind),
        old.tainted.then_some(ReplaceCause::Tainted),
        triggered.then_some(ReplaceCause::Trigger),
    ];
    causes.into_iter().flatten()
}

/// Protection holds only while both the state and the program ask for it, so one run can unprotect and replace.
pub(crate) fn ensure_replaceable(old: &ResourceState, new: &ResourceState, causes: &[ReplaceCause]) -> Result<()> {
    if !(old.protect && new.protect) {
        return Ok(());
    }
    let refusal = Diagnostic::error("this resource is protected, and the update would replace it")
        .with_help("undo the change, or set `protect` to false to allow the replacement");
    Err(match causes.first() {
        Some(ReplaceCause::Property { path, .. }) => refusal.with_property(path.clone()),
        _ => refusal,
    })
}
