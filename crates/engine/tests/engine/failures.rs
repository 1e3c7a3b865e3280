//! Steps that fail, and runs that are stopped.

use std::time::Duration;

use purlin_engine::{OnError, Verdict};
use purlin_model::*;
use purlin_state::testing::Fault;

use crate::kit::*;

#[test]
fn a_create_that_fails_partway_is_saved_and_finished_by_the_next_run() {
    let mut stack = Stack::new();
    stack.cloud.fail("a", Mishap::Partial);
    stack.up([resource("a")]).failed("the object exists and is in the stack's state");
    stack.up([resource("a")]).did(&["update a"]);
    stack.up([resource("a")]).did(&[]);
}

#[test]
fn an_update_that_fails_partway_is_repeated() {
    let mut stack = Stack::with([resource("a")]);
    stack.cloud.fail("a", Mishap::Partial);
    stack.up([resource("a").set("size", 2)]).failed("failed to update");
    stack.up([resource("a").set("size", 2)]).did(&["update a"]);
}

#[test]
fn a_failure_lets_steps_in_flight_finish_and_starts_no_more() {
    let mut stack = Stack::new();
    stack.cloud.fail("bad", Mishap::Reject);
    stack.up([resource("bad"), resource("beside"), resource("later").after("beside")]).failed("failed to create bad");
    assert_eq!((stack.names(), stack.cloud.ids().len()), (vec!["beside".to_owned()], 1));
}

#[test]
fn going_on_after_a_failure_skips_only_what_depends_on_it() {
    let mut stack = Stack::with([resource("needed"), resource("bad").after("needed"), resource("removed")]);
    stack.cloud.fail("bad", Mishap::Reject);
    let program = [
        resource("bad").set("size", 2),
        resource("user").after("bad"),
        resource("far").after("user"),
        resource("a"),
        resource("b").after("a"),
    ];
    let report = stack.asking(|options| options.on_error = OnError::Continue).up(program);
    report.failed("failed to update bad").wrote(&["create a", "create b", "delete removed"]);
}

#[test]
fn a_preview_reports_every_problem_with_its_line_and_plans_no_deletes() {
    let mut stack = Stack::with([resource("old")]);
    let mut first = resource("a").set("invalid", 1);
    first.registration.position = Some(SourcePosition { file: "main.py".into(), line: 7, column: None });
    let report = stack.preview([first, resource("b").after("a").set("invalid", 1)]);
    assert_eq!(report.said(Severity::Error), ["main.py:7: invalid: no such input", "invalid: no such input"]);
    assert!(report.verdict == Some(Verdict::Failed) && report.ops().is_empty());
}

#[test]
fn a_provider_that_ignores_its_time_limit_is_given_up_on() {
    let program = || [resource("a").with(|options| options.custom_timeouts.create = Some(Duration::from_secs(5)))];
    let mut stack = Stack::new();
    stack.cloud.fail("a", Mishap::Hang);
    stack.up(program()).failed("did not finish within 5 s");
    assert_eq!(stack.state().pending.len(), 1);
    stack.up(program()).did(&["create a"]);
}

#[test]
fn an_interrupt_finishes_the_step_in_flight_and_saves_it() {
    let mut stack = Stack::new();
    stack.interrupt_after = Some(Duration::from_millis(3));
    let report = stack.up([resource("a"), resource("b").after("a")]).wrote(&["create a"]);
    assert_eq!((report.verdict, report.said(Severity::Error)), (Some(Verdict::Cancelled), vec![]));
    assert_eq!((stack.names(), stack.state().pending), (vec!["a".to_owned()], vec![]));
}

#[test]
fn a_wrong_key_stops_the_run_before_any_write() {
    struct Wrong;
    #[async_trait::async_trait]
    impl Crypter for Wrong {
        async fn unlock(&self) -> Result<std::sync::Arc<dyn Cipher>> {
            Err(Diagnostic::error("the passphrase is wrong"))
        }
    }
    let mut stack = Stack::new();
    stack.crypter = std::sync::Arc::new(Wrong);
    stack.up([resource("a"), resource("b")]).failed("the passphrase is wrong").wrote(&[]);
}

#[test]
fn an_outage_of_the_store_at_any_write_stops_new_steps_and_loses_nothing() {
    let program = || [resource("a"), resource("b").within("a"), resource("c").within("b")];
    for write in 0.. {
        let mut stack = Stack::new();
        stack.store.inject(write, Fault::Outage);
        let first = stack.asking(|options| options.on_error = OnError::Continue).up(program());
        stack.up(program()).succeeded();
        assert_eq!((stack.cloud.ids().len(), stack.names().len()), (3, 3), "write {write}");
        if first.verdict == Some(Verdict::Succeeded) {
            assert!(write > 4);
            break;
        }
    }
}
