use std::sync::Arc;

use parking_lot::Mutex;
use purlin_model::{Properties, SourcePosition, Value};
use purlin_workspace::{Graph, Hook, Outcome, Schedule, Turn};
use tokio::sync::Barrier;

fn schedule(projects: usize, needs: &[(usize, usize)], parallel: usize) -> Schedule {
    let mut graph = Graph::new((0..projects).map(|id| format!("p{id}")).collect());
    needs.iter().for_each(|(project, needed)| graph.add(*project, *needed).unwrap());
    Schedule { graph, parallel, stop: Default::default() }
}

#[tokio::test]
async fn independent_projects_overlap_and_a_failure_blocks_only_those_after_it() {
    let together = Barrier::new(2);
    let work = async |turn: Arc<Turn<()>>| {
        if turn.project < 2 {
            together.wait().await;
        }
        (turn.project != 0).then_some(())
    };
    let finished = schedule(5, &[(2, 0), (3, 2), (4, 1)], 2).run(work).await;
    let done = || Outcome::Done(Arc::new(()));
    assert_eq!(finished.outcomes, [Outcome::Failed, done(), Outcome::Blocked(0), Outcome::Blocked(2), done()]);
}

#[tokio::test]
async fn a_project_that_waits_gives_up_its_slot_and_the_edge_is_kept() {
    let work = async |turn: Arc<Turn<usize>>| match turn.project {
        0 => tokio::try_join!(turn.wait_for(1), turn.wait_for(2)).ok().map(|(one, two)| *one + *two),
        1 => turn.wait_for(2).await.ok().map(|two| *two + 1),
        _ => Some(10),
    };
    let finished = schedule(3, &[], 1).run(work).await;
    assert_eq!(finished.outcomes[0], Outcome::Done(21.into()));
    assert_eq!(finished.graph.order(), [2, 1, 0]);
    assert_eq!(finished.graph.reversed().order(), [0, 1, 2]);
}

#[tokio::test]
async fn a_cycle_of_references_is_named_and_does_not_hang() {
    let errors = Mutex::new(Vec::new());
    let work = async |turn: Arc<Turn<()>>| {
        turn.wait_for(turn.project + 1).await.map(drop).map_err(|error| errors.lock().push(error.message.clone())).ok()
    };
    let finished = schedule(3, &[(2, 0)], 1).run(work).await;
    assert_eq!(errors.lock()[0], "projects need each other: p1 -> p2 -> p0 -> p1");
    assert_eq!(finished.outcomes, [Outcome::Blocked(1), Outcome::Failed, Outcome::Blocked(0)]);
}

#[tokio::test]
async fn nothing_starts_after_a_stop() {
    let schedule = schedule(2, &[], 1);
    let stop = schedule.stop.clone();
    let finished = schedule
        .run(async |_| {
            stop.cancel();
            Some(())
        })
        .await;
    assert_eq!(finished.outcomes, [Outcome::Done(Arc::new(())), Outcome::NotStarted]);
}

async fn run_hook(command: &str, outputs: &Properties) -> Result<Vec<String>, String> {
    let hook = Hook {
        command: command.into(),
        position: SourcePosition { file: "Purlin.yaml".into(), line: 3, column: None },
    };
    let lines = Mutex::new(Vec::new());
    hook.run(outputs, |_| {}, |line| lines.lock().push(line)).await.map_err(|error| error.to_string())?;
    Ok(lines.into_inner())
}

#[tokio::test]
async fn a_hook_gets_outputs_as_text_and_says_how_it_failed() {
    let mut outputs = Properties::from([
        ("host-name".into(), Value::from("a; echo $(id)").secret()),
        ("ports".into(), Value::from_iter([80])),
    ]);
    let printed = run_hook(r#"echo "$PURLIN_OUTPUT_host_name $PURLIN_OUTPUT_ports"; cat"#, &outputs).await.unwrap();
    assert_eq!(printed, ["a; echo $(id) [80]", r#"{"host-name":"a; echo $(id)","ports":[80]}"#]);

    outputs.insert("large".into(), "x".repeat(1 << 20).into());
    insta::assert_snapshot!(run_hook("echo no route >&2; exit 3", &outputs).await.unwrap_err(), @r"
    Purlin.yaml:3: an `onSuccess` command failed
    command: echo no route >&2; exit 3
    result: exited with code 3
    stderr:
      no route
    help: the project is deployed; the next `purlin all up` runs the command again
    ");
}

#[tokio::test]
async fn the_nearest_result_hides_those_before_it_and_a_reference_counts_as_a_need() {
    // 0, 1 and 2 fit. 1 needs 0; 3 needs 1; 4 needs 0 and 3, and turns out to refer to 2.
    let seen = Mutex::new(Vec::new());
    let work = async |turn: Arc<Turn<bool>>| {
        if turn.project == 4 {
            for referred in [3, 2] {
                turn.wait_for(referred).await.unwrap();
                let nearest = turn.nearest(|fits| *fits).await.unwrap();
                seen.lock().push(Vec::from_iter(nearest.into_iter().map(|(name, _)| name)).join(" "));
            }
        }
        Some(turn.project < 3)
    };
    schedule(5, &[(1, 0), (3, 1), (4, 0), (4, 3)], 1).run(work).await;
    assert_eq!(*seen.lock(), ["p1", "p1 p2"]);
}
