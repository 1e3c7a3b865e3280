//! The commands that run after a project is deployed.

use std::process::Stdio;

use purlin_model::json::{Secrets, to_plain, to_text};
use purlin_model::{Diagnostic, Properties, Result, SourcePosition, Value};
use purlin_process::{Command, describe_exit, each_line};
use tokio::io::AsyncWriteExt;

/// Linux refuses to start a process with a variable over 128 KiB. A longer output is on standard input only.
const LONGEST_VARIABLE: usize = 64 << 10;
/// How many of the last lines of a failed command's standard error its diagnostic holds.
const ERROR_LINES: usize = 30;

/// An `onSuccess` command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hook {
    /// For `sh -c`. Outputs are never pasted into it, so no value can become part of the command.
    pub command: String,
    pub position: SourcePosition,
}

impl Hook {
    /// Runs the command with the outputs as JSON on its standard input, and each as `PURLIN_OUTPUT_<name>`. `place` sets
    /// its folder and the rest of its environment, and `print` gets each line of its standard output.
    pub async fn run(
        &self,
        outputs: &Properties,
        place: impl FnOnce(&mut Command),
        print: impl Fn(String),
    ) -> Result<()> {
        let mut command = purlin_process::command("sh");
        place(&mut command);
        command.arg("-c").arg(&self.command).stdin(Stdio::piped()).envs(outputs.iter().filter_map(variable));
        let cannot =
            |error| Diagnostic::error("cannot run an `onSuccess` command").caused_by(&error).at(self.position.clone());
        let mut child = purlin_process::spawn(&mut command).map_err(cannot)?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let json = to_plain(&outputs.clone().into(), Secrets::Shown).to_string();
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A command need not read its input.
                let _ = stdin.write_all(json.as_bytes()).await;
            }
        };
        let mut errors = Vec::new();
        let keep = |line| {
            errors.push(line);
            errors.drain(..errors.len().saturating_sub(ERROR_LINES));
        };
        let (status, ..) = tokio::join!(child.wait(), feed, each_line(stdout, print), each_line(stderr, keep));
        let status = status.map_err(cannot)?;
        if status.success() {
            return Ok(());
        }
        let stderr = if errors.is_empty() { " (empty)".to_owned() } else { format!("\n  {}", errors.join("\n  ")) };
        Err(Diagnostic::error("an `onSuccess` command failed")
            .with_detail(format!(
                "command: {}\nresult: {}\nstderr:{stderr}",
                self.command.trim_end(),
                describe_exit(status)
            ))
            .with_help("the project is deployed; the next `purlin all up` runs the command again")
            .at(self.position.clone()))
    }
}

fn variable((name, value): (&String, &Value)) -> Option<(String, String)> {
    let text = to_text(value);
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    (text.len() <= LONGEST_VARIABLE && !text.contains('\0')).then(|| (format!("PURLIN_OUTPUT_{name}"), text))
}
