//! Why a change happens, and what a preview cannot be sure of.

use purlin_model::json::Secrets;
use purlin_model::{Doubt, Op, ReplaceCause, ReplaceOrder, Spared, Step, Urn};

use super::changes::Action;
use super::{diff, values};

/// The sentences that explain a step.
pub fn of(step: &Step) -> Vec<String> {
    let mut reasons = Vec::new();
    match (&step.replacement, Action::of(step)) {
        (Some(replacement), Action::Replace) => {
            reasons.extend(replacement.causes.iter().map(|cause| format!("because {}", because(step, cause))));
            reasons.dedup();
            let order = match replacement.order {
                _ if step.old.as_ref().is_some_and(|old| old.retain_on_delete) => "the old one is left in the cloud",
                ReplaceOrder::CreateFirst => "the new one is created before the old one is deleted",
                ReplaceOrder::DeleteFirst => "the old one is deleted first, so there is a time with neither",
            };
            reasons.push(order.to_owned());
        }
        (_, Action::Update) if step.old.as_ref().is_some_and(|old| !old.init_errors.is_empty()) => {
            reasons.push("because its last create or update did not finish".to_owned());
        }
        (_, Action::Delete) if step.op == Op::DeleteReplaced => reasons.push("the one that was replaced".to_owned()),
        _ => {}
    }
    reasons.extend(step.doubt.as_ref().filter(|_| step.old.is_some()).map(|doubt| match doubt {
        Doubt::Undeclared { unknown } => format!("the program may declare it once {} is known", name(unknown)),
        Doubt::ProviderUnknown => "its provider's settings are not known yet, so it could not be asked".to_owned(),
    }));
    reasons.extend(step.spared.as_ref().map(|spared| match spared {
        Spared::Retained => "it leaves the state, and is left in the cloud (retainOnDelete)".to_owned(),
        Spared::DeletedWith(urn) => format!("it goes with {}", name(urn)),
        Spared::StillClaimed(urn) => format!("it leaves the state only, since {} is the same object", name(urn)),
    }));
    reasons
}

fn because(step: &Step, cause: &ReplaceCause) -> String {
    match cause {
        ReplaceCause::Property { path, .. } if path.root_key().is_none() => {
            "its provider cannot make the change in place".to_owned()
        }
        ReplaceCause::Property { path, upstream } => {
            let path = match (&step.old, &step.new) {
                (Some(old), Some(new)) => diff::up_to_secret(path, [&old.inputs, &new.inputs], Secrets::Masked),
                _ => path.clone(),
            };
            let source = if upstream.is_empty() { String::new() } else { format!(", and follows {}", names(upstream)) };
            format!("{} cannot change in place{source}", values::name(&path.to_string()))
        }
        ReplaceCause::Provider => "its provider changed".to_owned(),
        ReplaceCause::Kind => "it changed between a component, a managed resource and one that is only read".to_owned(),
        ReplaceCause::Requested => "--replace names it".to_owned(),
        ReplaceCause::Tainted => "it is tainted".to_owned(),
        ReplaceCause::Trigger => "its replacementTrigger changed".to_owned(),
        ReplaceCause::Import => "its import option names another object".to_owned(),
        ReplaceCause::Follows(urn) => format!("{} is replaced", name(urn)),
        ReplaceCause::Resumed => "an earlier run deleted it and did not get to create it again".to_owned(),
    }
}

/// A resource in a sentence: `logs (StorageAccount)`.
pub fn name(urn: &Urn) -> String {
    format!("{} ({})", values::name(urn.name()), urn.token().name())
}

fn names(urns: &[Urn]) -> String {
    urns.iter().map(name).collect::<Vec<_>>().join(", ")
}
