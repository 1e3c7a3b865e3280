//! What the rules' tests share.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use purlin_model::signature::UNKNOWN;
use purlin_model::{Diagnostic, ResourceKind, ResourceState, Severity, Urn};
use serde_json::Value as Json;

use crate::{Preflight, Rule};

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/findings.txt");

/// Every finding of the rules' tests, in full.
pub(crate) fn snapshot() -> BTreeSet<String> {
    std::fs::read_to_string(SNAPSHOT).unwrap().split("\n\n").map(|finding| finding.trim().to_owned()).collect()
}

/// With `PURLIN_RECORD_FINDINGS` set, a finding that the snapshot lacks is added to it.
#[track_caller]
fn assert_in_snapshot(finding: String) {
    static FILE: Mutex<()> = Mutex::new(());
    let _held = FILE.lock().unwrap_or_else(PoisonError::into_inner);
    let mut recorded = snapshot();
    if recorded.insert(finding.clone()) {
        assert!(std::env::var_os("PURLIN_RECORD_FINDINGS").is_some(), "findings.txt does not have:\n{finding}");
        std::fs::write(SNAPSHOT, Vec::from_iter(recorded).join("\n\n").trim().to_owned() + "\n").unwrap();
    }
}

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
    assert_error(rule, program(bad), message);
    for good in near_misses.into_iter().chain([UNKNOWN.into()]) {
        assert_eq!(findings(rule, program(good.clone())), [], "{good}");
    }
}

#[track_caller]
pub(crate) fn assert_error(rule: &Rule, program: impl IntoIterator<Item = ResourceState>, message: &str) {
    assert_finding(rule, &findings(rule, program), Severity::Error, message);
}

#[track_caller]
pub(crate) fn assert_warning(rule: &Rule, program: impl IntoIterator<Item = ResourceState>, message: &str) {
    assert_finding(rule, &findings(rule, program), Severity::Warning, message);
}

/// Holds `found` to one finding that is as grave as `severity`, and all that it says to the [`snapshot`].
#[track_caller]
pub(crate) fn assert_finding(rule: &Rule, found: &[Diagnostic], severity: Severity, message: &str) {
    let grave: Vec<_> = found.iter().filter(|found| found.severity >= severity).collect();
    let [finding] = grave[..] else { panic!("expected one finding: {found:#?}") };
    assert_eq!((finding.severity, finding.message.as_str()), (severity, message));
    let mut shown = format!("{}[{}]: {message}\n", format!("{severity:?}").to_lowercase(), rule.id);
    shown.extend(finding.property.iter().map(|property| format!("  property: {property}\n")));
    shown.extend(finding.detail.iter().map(|detail| format!("  {detail}\n")));
    shown += &format!("  help: {}", finding.help.as_ref().expect("a finding says what to do"));
    assert_in_snapshot(shown);
}
