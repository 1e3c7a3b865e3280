//! What the rules' tests share.

use std::sync::Arc;

use purlin_model::signature::UNKNOWN;
use purlin_model::{Diagnostic, ResourceKind, ResourceState, Severity, Urn};
use serde_json::Value as Json;

use crate::{Preflight, Rule};

/// A resource whose inputs are read as state is, so they may hold Pulumi's unknown string.
pub(crate) fn resource(token: &str, name: &str, inputs: Json) -> ResourceState {
    let urn = Urn::new("dev", "app", None, &token.parse().unwrap(), name);
    ResourceState { inputs: serde_json::from_value(inputs).unwrap(), ..ResourceState::new(urn, ResourceKind::Managed) }
}

/// What `rule` finds in a program. Each string `@name` in it is an unknown output of the resource of that name.
pub(crate) fn findings(rule: &Rule, program: impl IntoIterator<Item = ResourceState>) -> Vec<Diagnostic> {
    let (mut preflight, mut urns, mut found) = (Preflight::default(), Vec::<Urn>::new(), Vec::new());
    for mut state in program {
        for (key, value) in &mut state.inputs {
            value.rewrite(&mut |value| {
                let Some(name) = value.as_str().and_then(|text| text.strip_prefix('@')) else { return value };
                let source = urns.iter().find(|urn| urn.name() == name).unwrap();
                let sources = state.property_dependencies.entry(key.clone()).or_default();
                sources.extend((!sources.contains(source)).then(|| source.clone()));
                purlin_model::signature::lift_string(UNKNOWN.to_owned())
            });
        }
        found.extend(preflight.examine(&state, None));
        urns.push(state.urn.clone());
        preflight.remember(Arc::new(state));
    }
    found.retain(|finding| finding.rule.as_deref() == Some(rule.id));
    found
}

/// Holds a rule to one error for `bad`, and to silence for each of `near_misses` and for an unknown in their place.
#[track_caller]
pub(crate) fn assert_rule<P: IntoIterator<Item = ResourceState>>(
    rule: &Rule,
    program: impl Fn(Json) -> P,
    (bad, message): (Json, &str),
    near_misses: impl IntoIterator<Item = Json>,
) {
    let found = findings(rule, program(bad));
    let errors: Vec<_> =
        found.iter().filter(|found| found.severity == Severity::Error && found.help.is_some()).collect();
    assert_eq!(errors.iter().map(|error| &error.message).collect::<Vec<_>>(), [message], "{found:#?}");
    for good in near_misses.into_iter().chain([UNKNOWN.into()]) {
        assert_eq!(findings(rule, program(good.clone())), [], "{good}");
    }
}
