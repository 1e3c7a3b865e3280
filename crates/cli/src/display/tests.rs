//! Reports of runs that are put together by hand.

use std::sync::Arc;
use std::time::Duration;

use purlin_model::json::{Secrets, properties};
use purlin_model::{
    ChangeKind, Config, Diagnostic, Doubt, Mode, Op, PropertyChange, PropertyPath, ReplaceCause, ReplaceOrder,
    Replacement, ResourceKind, ResourceState, Spared, Step, Urn,
};
use serde_json::{Value as Json, json};

use super::changes::Record;
use super::progress::Progress;
use super::{Detail, advice, markdown, pulumi, report};
use crate::ui::{self, Text};

const BRIEF: Detail = Detail { full: false, sames: false, urns: false, secrets: Secrets::Masked, columns: None };
const GROUP: &str = "azure-native:resources:ResourceGroup";
const ACCOUNT: &str = "azure-native:storage:StorageAccount";
const BUCKET: &str = "aws:s3/bucket:Bucket";

fn urn(kind: &str, name: &str) -> Urn {
    format!("urn:pulumi:dev::shop::{kind}::{name}").parse().unwrap()
}

fn root() -> Urn {
    urn("pulumi:pulumi:Stack", "shop-dev")
}

/// A step under `parent`. A side that is null does not exist.
fn step_under(parent: Option<Urn>, op: Op, urn: Urn, old: Json, new: Json) -> Step {
    let state = |inputs: Json| {
        (!inputs.is_null()).then(|| {
            let entry = ResourceState::new(urn.clone(), ResourceKind::Managed);
            Arc::new(ResourceState {
                id: Some("id".into()),
                parent: parent.clone(),
                inputs: properties(inputs),
                ..entry
            })
        })
    };
    Step::new(op, urn.clone(), state(old), state(new))
}

fn step(op: Op, urn: Urn, old: Json, new: Json) -> Step {
    step_under(Some(root()), op, urn, old, new)
}

fn record(steps: impl IntoIterator<Item = Step>) -> Record {
    let stack = step_under(None, Op::Same, root(), json!({}), json!({}));
    Record { steps: [stack].into_iter().chain(steps).map(Arc::new).collect(), ..Record::default() }
}

fn shown(record: &Record) -> String {
    let advice = advice::on(&record.changes());
    let lines = report::tree(record, BRIEF).into_iter().chain(advice.iter().map(ui::describe));
    Text::lines(lines.chain([report::summary(record, Mode::Preview)])).render(false)
}

fn replacement(order: ReplaceOrder) -> [Step; 2] {
    let cause = ReplaceCause::Property { path: PropertyPath::of("location"), upstream: vec![urn(GROUP, "main")] };
    let replacement = Some(Replacement { order, causes: vec![cause] });
    let (old, new) = (json!({"location": "westus"}), json!({"location": "eastus"}));
    [
        Step {
            replacement: replacement.clone(),
            ..step(Op::CreateReplacement, urn(ACCOUNT, "logs"), old.clone(), new)
        },
        Step { replacement, ..step(Op::DeleteReplaced, urn(ACCOUNT, "logs"), old, Json::Null) },
    ]
}

#[test]
fn changes_stand_under_their_parents() {
    let site = urn("my:index:Site", "site");
    let child = |op, name, old, new| {
        step_under(Some(site.clone()), op, urn(&format!("my:index:Site${BUCKET}"), name), old, new)
    };
    insta::assert_snapshot!(shown(&record([
        step(Op::Same, site.clone(), json!({}), json!({})),
        child(Op::Update, "pages", json!({"tags": {"tier": "free"}}), json!({"tags": {"tier": "paid", "team": "web"}})),
        child(Op::Same, "drafts", json!({}), json!({})),
        child(Op::Create, "images", Json::Null, json!({"acl": "private"})),
        step(Op::Create, urn("pulumi:providers:aws", "default"), Json::Null, json!({})),
        step(Op::Create, urn("tls:index:Key", "key"), Json::Null, json!({})),
    ])));
}

#[test]
fn a_type_is_shortened_where_the_terminal_would_break_its_line() {
    let identity = urn("azure-native:managedidentity:UserAssignedIdentity", "the-identity-of-the-shop");
    let steps = [identity, urn(BUCKET, "images")].map(|urn| step(Op::Create, urn, Json::Null, json!({})));
    let at = |columns| {
        let detail = Detail { columns: Some(columns), ..BRIEF };
        let finished = steps.iter().filter_map(|step| Progress::new(detail).success_line(step, None));
        Text::lines(report::tree(&record(steps.clone()), detail).into_iter().chain(finished)).render(false)
    };
    insta::assert_snapshot!(format!("{}\n\n{}", at(80), at(200)));
}

#[test]
fn a_replacement_says_why_in_which_order_and_what_is_lost() {
    insta::assert_snapshot!(shown(&record(replacement(ReplaceOrder::CreateFirst))));
    assert!(shown(&record(replacement(ReplaceOrder::DeleteFirst))).contains("the old one is deleted first"));
}

#[test]
fn a_change_to_the_whole_object_is_not_shown_as_a_nameless_property() {
    let whole = PropertyPath::default();
    let causes = vec![ReplaceCause::Property { path: whole.clone(), upstream: Vec::new() }];
    let replaced = Step {
        changes: vec![PropertyChange { path: whole.clone(), kind: ChangeKind::Update, replaces: true }],
        replacement: Some(Replacement { order: ReplaceOrder::CreateFirst, causes }),
        ..step(Op::CreateReplacement, urn(GROUP, "main"), json!({}), json!({}))
    };
    assert_eq!(
        Text::lines(report::details(&replaced, Detail { full: true, ..BRIEF })).render(false),
        "because its provider cannot make the change in place\nthe new one is created before the old one is deleted"
    );
    let digest = pulumi::digest(&Config::default(), &record([replaced]), &[], Duration::ZERO, BRIEF);
    assert_eq!(digest["steps"][1]["op"], "create-replacement");
    assert_eq!(digest["steps"][1].get("detailedDiff"), None);
    assert_eq!(ui::describe(&Diagnostic::error("no").with_property(whole)).render(false), "error: no");
}

#[test]
fn half_a_replacement_counts_as_a_delete() {
    let [_, delete] = replacement(ReplaceOrder::DeleteFirst);
    assert_eq!(report::summary(&record([delete]), Mode::Apply).render(false), "1 deleted, 1 unchanged");
}

#[test]
fn a_resource_that_is_refreshed_and_then_restored_counts_once() {
    let gone = step(Op::Refresh, urn(GROUP, "main"), json!({}), Json::Null);
    let restored = record([gone.clone(), step(Op::Create, urn(GROUP, "main"), Json::Null, json!({}))]);
    assert_eq!(json!(restored.pulumi_counts()), json!({"create": 1, "same": 1}));
    assert_eq!(json!(record([gone]).pulumi_counts()), json!({"delete": 1, "same": 1}));
}

#[test]
fn what_is_retained_loses_no_data() {
    let delete = step(Op::Delete, urn(BUCKET, "kept"), json!({}), Json::Null);
    insta::assert_snapshot!(shown(&record([Step { spared: Some(Spared::Retained), ..delete }])));
}

#[test]
fn a_preview_admits_what_it_cannot_see() {
    let undeclared = Some(Doubt::Undeclared { unknown: urn(ACCOUNT, "logs") });
    insta::assert_snapshot!(shown(&record([
        Step { doubt: undeclared, ..step(Op::Delete, urn(GROUP, "inner"), json!({}), Json::Null) },
        Step { doubt: Some(Doubt::ProviderUnknown), ..step(Op::Same, urn(GROUP, "other"), json!({}), json!({})) },
    ])));
}

#[test]
fn data_that_may_be_lost_is_not_said_to_be_lost() {
    let doubt = Some(Doubt::Undeclared { unknown: urn(GROUP, "main") });
    let doubted = Step { doubt, ..step(Op::Delete, urn(BUCKET, "inner"), json!({}), Json::Null) };
    insta::assert_snapshot!(shown(&record([doubted])));
}

#[test]
fn every_cause_of_a_replacement_and_every_spared_delete_has_its_sentence() {
    let causes = vec![
        ReplaceCause::Property { path: PropertyPath::of("location"), upstream: Vec::new() },
        ReplaceCause::Provider,
        ReplaceCause::Kind,
        ReplaceCause::Requested,
        ReplaceCause::Tainted,
        ReplaceCause::Trigger,
        ReplaceCause::Import,
        ReplaceCause::Follows(urn(GROUP, "main")),
        ReplaceCause::Resumed,
    ];
    let replacement = Some(Replacement { order: ReplaceOrder::DeleteFirst, causes });
    let spared =
        |name, spared| Step { spared: Some(spared), ..step(Op::Delete, urn(GROUP, name), json!({}), Json::Null) };
    insta::assert_snapshot!(shown(&record([
        Step { replacement, ..step(Op::CreateReplacement, urn(GROUP, "all"), json!({}), json!({})) },
        spared("inner", Spared::DeletedWith(urn(GROUP, "main"))),
        spared("twin", Spared::StillClaimed(urn(GROUP, "main"))),
    ])));
}

#[test]
fn what_an_earlier_run_left_undone_and_what_a_replacement_keeps_is_said() {
    let with_old = |step: Step, edit: fn(&mut ResourceState)| {
        let mut old = ResourceState::clone(step.old.as_ref().unwrap());
        edit(&mut old);
        Step { old: Some(Arc::new(old)), ..step }
    };
    let [create, _] = replacement(ReplaceOrder::CreateFirst);
    let unfinished = step(Op::Update, urn(GROUP, "unfinished"), json!({}), json!({}));
    insta::assert_snapshot!(shown(&record([
        with_old(create, |old| old.retain_on_delete = true),
        with_old(unfinished, |old| old.init_errors.push("timed out".into())),
        step(Op::DeleteReplaced, urn(GROUP, "leftover"), json!({}), Json::Null),
    ])));
}

#[test]
fn a_rename_is_offered_only_for_a_single_match() {
    let inputs = |name: &str, location: &str| json!({"resourceGroupName": format!("{name}1a2b"), "location": location});
    let delete = |name| step(Op::Delete, urn(GROUP, name), inputs(name, "westus"), Json::Null);
    let create = |name, location| step(Op::Create, urn(GROUP, name), Json::Null, inputs(name, location));
    insta::assert_snapshot!(shown(&record([delete("old"), create("new one", "westus")])));
    assert!(!shown(&record([delete("old"), create("new", "eastus")])).contains("renamed"));
    assert!(!shown(&record([delete("old"), create("a", "westus"), create("b", "westus")])).contains("renamed"));
}

#[test]
fn names_and_values_stay_text() {
    let name = "a\u{1b}[2J\n# `b`";
    let record = record([step(Op::Update, urn(GROUP, name), json!({"k": "x"}), json!({"k": "\u{1b}]0;```"}))]);
    insta::assert_snapshot!(shown(&record));
    insta::assert_snapshot!(markdown::render("shop/dev", &record, &[], BRIEF, true));
}
