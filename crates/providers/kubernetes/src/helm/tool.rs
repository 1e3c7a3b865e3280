//! Running the `helm` program.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::sync::Arc;
use std::time::Duration;

use purlin_model::{Diagnostic, Result, nearest};
use purlin_process::{Command, describe_exit};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::scratch::{self, SecretFile};
use crate::cluster::Cluster;
use crate::secrets::Secrets;
use crate::target::Target;

/// The first release with `--labels` and `--dry-run=server`.
const OLDEST: (u32, u32) = (3, 13);
const INSTALL: &str = "install Helm 3.13 or later, or Helm 4: https://helm.sh/docs/intro/install/";

/// These would lead Helm to another cluster than the provider's, or make it print values.
const OVERRIDES: [&str; 10] = [
    "HELM_DEBUG",
    "HELM_KUBEAPISERVER",
    "HELM_KUBEASGROUPS",
    "HELM_KUBEASUSER",
    "HELM_KUBECAFILE",
    "HELM_KUBECONTEXT",
    "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
    "HELM_KUBETLS_SERVER_NAME",
    "HELM_KUBETOKEN",
    "HELM_NAMESPACE",
];

/// The keys of `helmReleaseSettings`, and Helm's variables for them.
const SETTINGS: [(&str, &str); 5] = [
    ("driver", "HELM_DRIVER"),
    ("pluginsPath", "HELM_PLUGINS"),
    ("registryConfigPath", "HELM_REGISTRY_CONFIG"),
    ("repositoryCache", "HELM_REPOSITORY_CACHE"),
    ("repositoryConfigPath", "HELM_REPOSITORY_CONFIG"),
];

/// Helm 4 takes only a plugin as a post-renderer. This one runs its arguments.
const POST_RENDERER_PLUGIN: &str = "\
apiVersion: v1
name: purlin
version: 1.0.0
type: postrenderer/v1
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: /usr/bin/env
";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Major {
    Three,
    Four,
}

impl Major {
    fn of(version: &str) -> Result<Self> {
        let mut numbers = version.trim_start_matches('v').split(['.', '+', '-']).map(|part| part.parse::<u32>().ok());
        match numbers.next().flatten().zip(numbers.next().flatten()) {
            Some(found @ (3, _)) if found >= OLDEST => Ok(Self::Three),
            Some((4, _)) => Ok(Self::Four),
            _ => Err(Diagnostic::error(format!("the `helm` on PATH has the version `{version}`")).with_help(INSTALL)),
        }
    }
}

/// A variable as a child of the provider gets it.
pub(super) fn variable(target: &Target, name: &str) -> Option<String> {
    let setting = SETTINGS.iter().find(|(_, variable)| *variable == name);
    let given = setting.and_then(|(key, _)| target.settings.helm.get(*key)).or(target.host.variables.get(name));
    given.cloned().or_else(|| std::env::var(name).ok()).filter(|value| !value.is_empty())
}

pub(super) struct Tool {
    target: Arc<Target>,
    program: PathBuf,
    pub(super) major: Major,
}

impl Tool {
    pub(super) async fn find(target: Arc<Target>) -> Result<Self> {
        let keys = SETTINGS.map(|(key, _)| key);
        if let Some(key) = target.settings.helm.keys().find(|key| !keys.contains(&key.as_str())) {
            let help = nearest(key, keys).map(|meant| format!("did you mean `{meant}`?"));
            return Err(Diagnostic::error(format!("`helmReleaseSettings` has no `{key}`"))
                .with_help(help.unwrap_or_else(|| format!("it has {}", keys.join(", ")))));
        }
        let program = on_path(&target, "helm")
            .ok_or_else(|| Diagnostic::error("charts need `helm`, which is not on PATH").with_help(INSTALL))?;
        let tool = Self { target, program, major: Major::Three };
        let version = tool.call(["version", "--template={{.Version}}"]).output("tell Helm's version").await;
        Ok(Self { major: Major::of(version.map_err(|error| error.with_help(INSTALL))?.trim())?, ..tool })
    }

    /// A command that knows of no cluster yet.
    pub(super) fn call<S: AsRef<OsStr>>(&self, words: impl IntoIterator<Item = S>) -> Call<'_> {
        let mut command = purlin_process::command(&self.program);
        command.args(words).current_dir(&self.target.host.project_dir).envs(&self.target.host.variables);
        command.envs(SETTINGS.iter().filter_map(|(_, name)| Some((name, variable(&self.target, name)?))));
        OVERRIDES.iter().for_each(|name| _ = command.env_remove(name));
        Call { tool: self, command, input: Vec::new(), secrets: Secrets::default(), files: Vec::new(), plugins: None }
    }
}

fn on_path(target: &Target, program: &str) -> Option<PathBuf> {
    which::which_in(program, variable(target, "PATH"), &target.host.project_dir).ok()
}

/// A program that rewrites rendered manifests, from its input to its output.
pub(super) struct PostRenderer {
    program: PathBuf,
    arguments: Vec<String>,
}

impl PostRenderer {
    pub(super) fn find(target: &Target, command: &str, arguments: Vec<String>) -> Result<Self> {
        let missing = || Diagnostic::error(format!("the post-renderer `{command}` is not a program that can be run"));
        Ok(Self { program: on_path(target, command).ok_or_else(missing)?, arguments })
    }
}

/// One run of `helm`, and the files that it reads. Its methods keep secrets off the command line.
pub(super) struct Call<'a> {
    tool: &'a Tool,
    command: Command,
    input: Vec<u8>,
    secrets: Secrets,
    files: Vec<SecretFile>,
    plugins: Option<TempDir>,
}

impl Call<'_> {
    pub(super) fn flag(&mut self, flag: impl AsRef<OsStr>) -> &mut Self {
        self.command.arg(flag);
        self
    }

    pub(super) fn flag_if(&mut self, wanted: bool, flag: &str) -> &mut Self {
        if wanted { self.flag(flag) } else { self }
    }

    pub(super) fn option(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        let mut word = OsString::from(format!("{name}="));
        word.push(value);
        self.flag(word)
    }

    pub(super) fn option_if(&mut self, name: &str, value: Option<impl AsRef<OsStr>>) -> &mut Self {
        match value {
            Some(value) => self.option(name, value),
            None => self,
        }
    }

    /// A path at which Helm finds `content` during this call.
    pub(super) fn secret_file(&mut self, content: &[u8]) -> Result<PathBuf> {
        let file = SecretFile::new(content)?;
        let path = file.path().to_owned();
        self.files.push(file);
        Ok(path)
    }

    pub(super) fn secret_option(&mut self, name: &str, content: &[u8]) -> Result<&mut Self> {
        let path = self.secret_file(content)?;
        Ok(self.option(name, path))
    }

    pub(super) fn on(&mut self, cluster: &Cluster) -> Result<&mut Self> {
        let client = self.tool.target.settings.client;
        self.option_if("--qps", client.qps.map(|qps| qps.to_string()));
        self.option_if("--burst-limit", client.burst.map(|burst| burst.to_string()));
        self.secret_option("--kubeconfig", cluster.kubeconfig().as_bytes())
    }

    pub(super) fn values(&mut self, values: &super::values::Values) -> &mut Self {
        self.input = values.to_yaml().into_bytes();
        self.hiding(&values.secrets).flag("--values=-")
    }

    /// Keeps these out of any error.
    pub(super) fn hiding(&mut self, secrets: &Secrets) -> &mut Self {
        self.secrets.extend(secrets);
        self
    }

    pub(super) fn post_render(&mut self, renderer: Option<&PostRenderer>) -> Result<&mut Self> {
        let Some(PostRenderer { program, arguments }) = renderer else { return Ok(self) };
        match self.tool.major {
            Major::Three => self.option("--post-renderer", program),
            Major::Four => {
                let plugins = self.plugins.insert(scratch::folder()?).path();
                scratch::write(&plugins.join("purlin/plugin.yaml"), POST_RENDERER_PLUGIN)?;
                self.command.env("HELM_PLUGINS", plugins);
                self.flag("--post-renderer=purlin").option("--post-renderer-args", program)
            }
        };
        arguments.iter().for_each(|argument| _ = self.option("--post-renderer-args", argument));
        Ok(self)
    }

    /// What Helm prints. `action` completes "cannot".
    pub(super) async fn output(&mut self, action: &str) -> Result<String> {
        self.output_unless(action, std::future::pending()).await
    }

    /// When `stop` is ready, Helm is interrupted, and has the time that it gives to record a failure and roll back.
    pub(super) async fn output_unless(&mut self, action: &str, stop: impl Future<Output = Duration>) -> Result<String> {
        let failed = || Diagnostic::error(format!("cannot {action}"));
        let output = self.run(stop).await.map_err(|error| failed().with_detail(format!("cannot run helm: {error}")))?;
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        if output.status.success() {
            return Ok(stdout.into_owned());
        }
        let said = findings(&stdout).chain(complaint(&stderr)).collect::<Vec<_>>().join("\n");
        let said = if said.is_empty() { format!("helm {}", describe_exit(output.status)) } else { said };
        Err(failed().with_detail(self.secrets.hide(&said)))
    }

    async fn run(&mut self, stop: impl Future<Output = Duration>) -> std::io::Result<Output> {
        let mut child = purlin_process::spawn(self.command.stdin(Stdio::piped()))?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let input = &self.input;
        // A Helm that fails early does not read its input.
        let feed = async move {
            if let Some(mut stdin) = stdin {
                let _ = stdin.write_all(input).await;
            }
        };
        let end = async {
            tokio::select! {
                status = child.wait() => status,
                grace = stop => child.stop(grace).await,
            }
        };
        let (status, stdout, stderr, ()) = tokio::join!(end, read_all(stdout), read_all(stderr), feed);
        Ok(Output { status: status?, stdout: stdout?, stderr: stderr? })
    }
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

/// What `lint` and `repo update` say of a failure on their output, with the indented lines that give the reason.
fn findings(stdout: &str) -> impl Iterator<Item = &str> {
    let mut is_within = false;
    stdout.lines().filter(move |line| {
        is_within =
            line.starts_with("[ERROR]") || line.contains("Unable to get") || (is_within && line.starts_with('\t'));
        is_within
    })
}

/// The lines of Helm's error, less its log and its advice about flags.
fn complaint(stderr: &str) -> impl Iterator<Item = &str> {
    const PREFIXES: [&str; 3] = ["Error: ", "INSTALLATION FAILED: ", "UPGRADE FAILED: "];
    let is_noise =
        |line: &&str| line.trim().is_empty() || line.starts_with("level=") || line.starts_with("Use --debug");
    let bare = |line| PREFIXES.iter().fold(line, |line: &str, prefix| line.strip_prefix(prefix).unwrap_or(line));
    stderr.lines().filter(move |line| !is_noise(line)).map(bare)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_versions_whose_flags_are_known_are_run() {
        assert_eq!(Major::of("v3.13.0").unwrap(), Major::Three);
        assert_eq!(Major::of("v3.19+unreleased").unwrap(), Major::Three);
        assert_eq!(Major::of("v4.2.0+conda-forge").unwrap(), Major::Four);
        for version in ["v3.12.3", "v2.17.0", "v5.0.0", "", "helm"] {
            assert!(Major::of(version).unwrap_err().message.contains(version));
        }
    }

    #[test]
    fn a_repository_that_fails_is_told_with_its_reason() {
        let stdout = "Hang tight\n\tnoise\n...Unable to get an update:\n\t401 Unauthorized\nUpdate Complete.\n";
        assert_eq!(findings(stdout).collect::<Vec<_>>(), ["...Unable to get an update:", "\t401 Unauthorized"]);
    }

    #[test]
    fn an_error_is_told_once() {
        let stderr =
            "level=WARN msg=\"upgrade failed\" error=\"no\"\nError: UPGRADE FAILED: no\n\nUse --debug flag to\n";
        assert_eq!(complaint(stderr).collect::<Vec<_>>(), ["no"]);
    }
}
