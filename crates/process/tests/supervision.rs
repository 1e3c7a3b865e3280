#![cfg(unix)]
#![allow(clippy::unwrap_used)]

use std::process::Stdio;
use std::time::Duration;

use purlin_process::{Child, Command, Lines, command, describe_exit, output, spawn};
use tokio::process::ChildStdout;
use tokio::time::timeout;

const DEADLINE: Duration = Duration::from_secs(60);

/// Starts a script and waits for its first line.
async fn started(script: &str) -> (Child, Lines<ChildStdout>) {
    let mut child = spawn(command("sh").args(["-c", script])).unwrap();
    let mut lines = Lines::new(child.stdout.take().unwrap());
    assert_eq!(lines.next().await.unwrap(), "ready");
    (child, lines)
}

/// A pipe closes only when every process that inherited it has ended.
async fn assert_all_writers_end(mut lines: Lines<ChildStdout>) {
    timeout(DEADLINE, async { while lines.next().await.is_some() {} }).await.expect("a process is still running");
}

#[tokio::test]
async fn output_is_collected_although_a_grandchild_holds_the_pipe() {
    let script = "sleep 600 & echo out; echo err >&2; exit 3";
    let output = timeout(DEADLINE, output(command("sh").args(["-c", script]))).await.unwrap().unwrap();
    assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"out\n"[..], &b"err\n"[..]));
    assert_eq!(describe_exit(output.status), "exited with code 3");
}

#[tokio::test]
async fn dropping_a_child_ends_its_descendants() {
    let (child, lines) = started("sleep 600 & echo ready; wait").await;
    drop(child);
    assert_all_writers_end(lines).await;
}

#[tokio::test]
async fn stop_lets_a_child_clean_up() {
    // Not a shell's `trap`, which does nothing if the tests were started with SIGINT ignored, as a background job is.
    let program = "import signal, sys, time
signal.signal(signal.SIGINT, lambda *_: sys.exit(7))
print('ready', flush=True)
while True: time.sleep(1)";
    let (mut child, _lines) = started(&format!("exec python3 -c \"{program}\"")).await;
    assert_eq!(child.stop(DEADLINE).await.unwrap().code(), Some(7));
    assert_eq!(child.kill().await.unwrap().code(), Some(7));
}

#[tokio::test]
async fn stop_kills_a_child_that_ignores_the_interrupt() {
    let (mut child, lines) = started("trap '' INT; echo ready; sleep 600").await;
    let status = child.stop(Duration::from_millis(50)).await.unwrap();
    assert_eq!(describe_exit(status), "was killed by signal 9");
    assert_all_writers_end(lines).await;
}

#[tokio::test]
async fn a_child_is_outside_the_terminals_process_group() {
    let (child, _lines) = started("echo ready; sleep 600").await;
    let id = rustix::process::Pid::from_raw(child.id().unwrap().try_into().unwrap());
    assert_ne!(rustix::process::getpgid(id).unwrap(), rustix::process::getpgrp());
}

#[tokio::test]
async fn a_missing_program_is_not_found() {
    assert_eq!(spawn(&mut command("no-such-program")).unwrap_err().kind(), std::io::ErrorKind::NotFound);
}

#[tokio::test]
async fn lines_survive_bad_bytes_and_a_missing_last_newline() {
    let mut lines = Lines::new(&b"a\xff\r\n\nb"[..]);
    for expected in [Some("a\u{fffd}"), Some(""), Some("b"), None] {
        assert_eq!(lines.next().await.as_deref(), expected);
    }
}

/// The test runs itself as the parent, and kills that.
#[tokio::test]
async fn nothing_outlives_a_parent_killed_by_sigkill() {
    const AS_PARENT: &str = "PURLIN_TEST_AS_PARENT";
    if std::env::var_os(AS_PARENT).is_some() {
        let mut script = command("sh");
        script.args(["-c", "sleep 600 & echo ready; wait"]).stdout(Stdio::inherit());
        spawn(&mut script).unwrap().wait().await.unwrap();
        return;
    }
    let mut parent = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "nothing_outlives_a_parent_killed_by_sigkill"])
        .env(AS_PARENT, "1")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = Lines::new(parent.stdout.take().unwrap());
    while !lines.next().await.unwrap().ends_with("ready") {}
    parent.kill().await.unwrap();
    assert_all_writers_end(lines).await;
}
