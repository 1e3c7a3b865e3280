//! Microsoft's own clients against the provider and the simulator. The cases are in `cases.py` of the program.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::harness::{Lab, tool};
use crate::sandbox::Azure;

/// The body of each PUT since the last call, by its path.
fn take_bodies(azure: &Azure) -> BTreeMap<String, Value> {
    let puts = azure.requests().into_iter().filter(|request| request.method == "PUT");
    azure.clear_requests();
    // One of the clients leaves a scope's own slash after the template's.
    puts.map(|put| (put.path.to_lowercase().replace("//", "/"), with_floats(put.body))).collect()
}

/// JSON has one kind of number, which Python may write as `1` or `1.0`.
fn with_floats(json: Value) -> Value {
    match json {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.into_iter().map(with_floats).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, field)| (key, with_floats(field))).collect(),
        other => other,
    }
}

#[test]
fn purlin_sends_what_microsofts_clients_send_and_both_read_the_same_values() {
    let lab = Lab::copy_of("crates/cli/tests/programs/microsoft-clients").python("current");
    let azure = Azure::start(&lab);
    lab.ok("up --sandbox --yes --skip-preview");
    let ours = take_bodies(&azure);
    let checked_by_purlin = lab.ok("stack output --json --stack sandbox").json()["checked"].take();
    lab.ok("destroy --sandbox --yes --skip-preview");
    azure.clear_requests();

    let mut clients = lab.program(tool("microsoft-clients/bin/python"));
    let checked_by_clients = lab.execute(clients.arg("clients.py").envs(lab.sandbox_variables())).succeeded().json();
    let theirs = take_bodies(&azure);

    assert_eq!(checked_by_purlin, checked_by_clients);
    assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(theirs.keys()));
    let differing = ours.iter().filter(|(path, body)| theirs[*path] != **body);
    let differing: String =
        differing.map(|(path, body)| format!("{path}\n  purlin: {body}\n  client: {}\n", theirs[path])).collect();
    assert!(differing.is_empty(), "{differing}");
    assert_eq!(azure.objects(), [Value::Null; 0]);

    let mut types: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for path in ours.keys() {
        let below = path.rsplit_once("/providers/").map_or("microsoft.resources/resourcegroups/_", |(_, below)| below);
        let (provider, rest) = below.split_once('/').unwrap();
        types.entry(provider).or_default().insert(rest.split('/').step_by(2).collect::<Vec<_>>());
    }
    assert!(types.len() == 14 && types.values().all(|types| types.len() >= 2), "{types:#?}");
}
