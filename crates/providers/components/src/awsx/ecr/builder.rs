//! Builds and pushes with docker, podman or buildah.

use std::path::PathBuf;
use std::process::Stdio;

use purlin_model::{Diagnostic, Result, Value};
use purlin_process::{Command, describe_exit};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

const TOOLS: [&str; 3] = ["docker", "podman", "buildah"];
/// How much of a failed command's output is shown.
const LAST_LINES: usize = 30;

/// One image to build.
pub(super) struct Build<'a> {
    /// `repository:tag`.
    pub(super) name: String,
    pub(super) context: PathBuf,
    pub(super) dockerfile: PathBuf,
    pub(super) platform: Option<&'a str>,
    pub(super) target: Option<&'a str>,
    pub(super) cache_from: Vec<&'a str>,
    pub(super) arguments: Vec<(String, Value)>,
}

/// A tool that works on this machine, and a private folder for the files of one build.
pub(super) struct Builder {
    tool: &'static str,
    scratch: TempDir,
}

impl Builder {
    pub(super) async fn find(chosen: Option<&str>) -> Result<Self> {
        let mut candidates = TOOLS.into_iter().filter(|tool| chosen.is_none_or(|chosen| chosen == *tool));
        let tool = loop {
            let Some(tool) = candidates.next() else {
                let wanted = chosen.map_or("docker, podman or buildah".to_owned(), |chosen| format!("`{chosen}`"));
                return Err(Diagnostic::error(format!("building an image needs {wanted}, installed and working"))
                    .with_help("`docker info` must succeed, or the same for podman or buildah; PURLIN_IMAGE_BUILDER chooses one"));
            };
            // Docker's client is often installed with no engine behind it.
            if purlin_process::output(purlin_process::command(tool).arg("info"))
                .await
                .is_ok_and(|run| run.status.success())
            {
                break tool;
            }
        };
        let scratch = tempfile::tempdir()
            .map_err(|error| Diagnostic::error("cannot make a temporary folder").caused_by(&error))?;
        Ok(Self { tool, scratch })
    }

    pub(super) fn is_docker(&self) -> bool {
        self.tool == "docker"
    }

    /// Returns the image's local id.
    pub(super) async fn build(&self, build: &Build<'_>) -> Result<String> {
        let mut command = self.command("build");
        command.args(["--tag", &build.name, "--file"]).arg(&build.dockerfile).arg("--iidfile").arg(self.file("id"));
        let caches = build.cache_from.iter().filter(|_| self.is_docker()).map(|image| ("--cache-from", Some(*image)));
        for (flag, value) in [("--platform", build.platform), ("--target", build.target)].into_iter().chain(caches) {
            command.args(value.map(|value| format!("{flag}={value}")));
        }
        let mut secrets = Vec::new();
        for (name, value) in &build.arguments {
            let text = value.as_str().unwrap_or_default();
            // Any user can read a command line, so a secret goes by the environment.
            if value.is_secret() {
                command.arg(format!("--build-arg={name}")).env(name, text);
                secrets.push(text);
            } else {
                command.arg(format!("--build-arg={name}={text}"));
            }
        }
        self.run("build", command.arg(&build.context), None, &secrets).await?;
        self.digest_in(&std::fs::read_to_string(self.file("id")).unwrap_or_default())
    }

    /// Pushes `name`, logging in to its registry first if there is a `login`, and returns the manifest's digest.
    pub(super) async fn push(&self, name: &str, login: Option<(&str, &str)>) -> Result<String> {
        let command = |verb| {
            let mut command = self.command(verb);
            // Docker keeps logins in its own store, and knows that a registry on loopback has no certificate.
            if !self.is_docker() {
                command.args(login.map(|_| format!("--authfile={}", self.file("auth.json").display())));
                command.args(is_on_loopback(name).then_some("--tls-verify=false"));
            }
            command
        };
        if let Some((user, password)) = login {
            let arguments = ["--username", user, "--password-stdin", registry_of(name)];
            self.run("login", command("login").args(arguments), Some(password), &[password]).await?;
        }
        if self.is_docker() {
            return self.digest_in(&self.run("push", command("push").arg(name), None, &[]).await?);
        }
        self.run("push", command("push").arg("--digestfile").arg(self.file("digest")).arg(name), None, &[]).await?;
        self.digest_in(&std::fs::read_to_string(self.file("digest")).unwrap_or_default())
    }

    fn command(&self, verb: &str) -> Command {
        let mut command = purlin_process::command(self.tool);
        command.arg(verb);
        command
    }

    fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn digest_in(&self, text: &str) -> Result<String> {
        let digest = text.split_whitespace().rfind(|word| word.starts_with("sha256:"));
        digest
            .map(str::to_owned)
            .ok_or_else(|| Diagnostic::error(format!("{} did not give the image's digest", self.tool)))
    }

    /// Returns what the command printed.
    async fn run(&self, verb: &str, command: &mut Command, input: Option<&str>, secrets: &[&str]) -> Result<String> {
        let run = async {
            let mut child = purlin_process::spawn(command.stdin(Stdio::piped()))?;
            if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
                // A tool that ends without reading says why in its own output.
                let _ = stdin.write_all(input.as_bytes()).await;
            }
            child.wait_with_output().await
        };
        let output =
            run.await.map_err(|error| Diagnostic::error(format!("cannot run {}", self.tool)).caused_by(&error))?;
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() {
            return Ok(printed);
        }
        let printed = hidden(printed, secrets);
        let lines: Vec<_> = printed.lines().collect();
        Err(Diagnostic::error(format!("`{} {verb}` {}", self.tool, describe_exit(output.status)))
            .with_detail(lines[lines.len().saturating_sub(LAST_LINES)..].join("\n")))
    }
}

/// The longest go first, or one that holds another would be left half shown.
fn hidden(text: String, secrets: &[&str]) -> String {
    let mut secrets: Vec<_> = secrets.iter().copied().filter(|secret| !secret.is_empty()).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.into_iter().fold(text, |text, secret| text.replace(secret, "[secret]"))
}

/// The host, and any port, of a repository or an image.
pub(super) fn registry_of(name: &str) -> &str {
    name.split('/').next().unwrap_or(name)
}

pub(super) fn is_on_loopback(name: &str) -> bool {
    let registry = registry_of(name);
    name.contains('/')
        && (registry.split(':').next() == Some("localhost")
            || registry.parse::<std::net::SocketAddr>().is_ok_and(|address| address.ip().is_loopback()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_secret_that_holds_another_is_hidden_whole() {
        assert_eq!(
            super::hidden("as bot with bot:hunter2".into(), &["", "bot", "bot:hunter2"]),
            "as [secret] with [secret]"
        );
    }
}
