//! Child processes that never outlive purlin.
//!
//! A child started with [`spawn`] runs in a process group of its own, so the terminal's Ctrl-C does not reach it and
//! purlin decides when it stops. The whole group, grandchildren included, ends when the child exits, when its
//! [`Child`] is dropped, or when purlin dies, even by SIGKILL.

mod gathering;
mod lines;
mod os;

use std::ffi::OsStr;
use std::io;
use std::process::{ExitStatus, Output, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
pub use tokio::process::Command;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

pub use crate::gathering::after_ready_tasks;
pub use crate::lines::{Lines, each_line};
use crate::os::Group;

/// A command with no input whose output is piped: the right start for a child that must not touch the terminal.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Starts `command` as a supervised child. Must be called inside a Tokio runtime.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    let group = Group::new()?;
    group.adopt(command);
    let mut process = command.kill_on_drop(true).spawn()?;
    Ok(Child {
        stdin: process.stdin.take(),
        stdout: process.stdout.take(),
        stderr: process.stderr.take(),
        process,
        group,
    })
}

/// Runs `command` to its end as a supervised child, and collects what it piped.
pub async fn output(command: &mut Command) -> io::Result<Output> {
    spawn(command)?.wait_with_output().await
}

/// A running child and everything that it starts. Dropping it kills them all.
#[derive(Debug)]
pub struct Child {
    /// The child's input, if it was piped.
    pub stdin: Option<ChildStdin>,
    /// The child's output, if it was piped.
    pub stdout: Option<ChildStdout>,
    /// The child's error output, if it was piped.
    pub stderr: Option<ChildStderr>,
    process: tokio::process::Child,
    group: Group,
}

impl Child {
    /// The child's process id, until it has been waited for.
    pub fn id(&self) -> Option<u32> {
        self.process.id()
    }

    /// Waits for the child to exit, then kills what it left behind, so that its pipes reach their end. Cancel safe.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        drop(self.stdin.take());
        let status = self.process.wait().await?;
        self.group.kill();
        Ok(status)
    }

    /// The child's exit status, if it has exited.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.process.try_wait()
    }

    /// Waits for the child to exit, and collects what it piped.
    pub async fn wait_with_output(mut self) -> io::Result<Output> {
        let (stdout, stderr) = (self.stdout.take(), self.stderr.take());
        let (status, stdout, stderr) = tokio::try_join!(self.wait(), read_all(stdout), read_all(stderr))?;
        Ok(Output { status, stdout, stderr })
    }

    /// Interrupts the child as Ctrl-C would, and kills it if it is still running after `grace`.
    pub async fn stop(&mut self, grace: Duration) -> io::Result<ExitStatus> {
        if self.group.interrupt()
            && let Ok(status) = tokio::time::timeout(grace, self.wait()).await
        {
            return status;
        }
        self.kill().await
    }

    /// Kills the child and everything that it started.
    pub async fn kill(&mut self) -> io::Result<ExitStatus> {
        self.group.kill();
        self.process.start_kill()?;
        self.wait().await
    }
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

/// How a process ended, as the rest of a sentence about it: "exited with code 3", "was killed by signal 9".
pub fn describe_exit(status: ExitStatus) -> String {
    match (status.code(), os::fatal_signal(status)) {
        (Some(code), _) => format!("exited with code {code}"),
        (None, Some(signal)) => format!("was killed by signal {signal}"),
        (None, None) => format!("ended ({status})"),
    }
}
