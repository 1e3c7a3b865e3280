//! Logging in to a machine with OpenSSH's client. The private key goes to an agent through a pipe, never to a file.

use std::net::IpAddr;
use std::process::{Output, Stdio};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use purlin_arm::Secret;
use ring::rand::{SecureRandom, SystemRandom};
use ring::signature::{Ed25519KeyPair, KeyPair};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::set::SECRET_FILE;
use crate::{Config, Error, Instance};

const ED25519: &[u8] = b"ssh-ed25519";
/// How long one login and its commands may take.
const ATTEMPT: Duration = Duration::from_secs(60);

/// Loads the key from standard input, runs the arguments, and ends the agent.
const WITH_KEY: &str = r#"trap 'kill "$SSH_AGENT_PID"' EXIT; ssh-add -q - && "$@""#;

/// A new machine's host key cannot be known. It is the instance secret that proves who answered.
const OPTIONS: [&str; 6] = [
    "BatchMode=yes",
    "ConnectTimeout=10",
    "StrictHostKeyChecking=no",
    "UserKnownHostsFile=/dev/null",
    "IdentityFile=none",
    "LogLevel=ERROR",
];

/// A key that logs in to machines.
#[derive(Clone, Debug)]
pub struct SshKey {
    private: Secret,
    public: String,
}

impl SshKey {
    /// Reads a private key with no passphrase, from its text or a `file://` URL. This needs OpenSSH on `PATH`.
    pub async fn load(source: &Secret) -> Result<Self, Error> {
        let invalid = |reason: String| Error::Invalid(format!("cannot use DispatchPrivateKey: {reason}"));
        let private = match source.expose().trim().strip_prefix("file://") {
            Some(path) => {
                tokio::fs::read_to_string(path).await.map_err(|error| invalid(format!("{path}: {error}")))?.into()
            }
            None => source.clone(),
        };
        let listed = with_key(&private, &["ssh-add", "-L"]).await.map_err(|error| invalid(error.to_string()))?;
        let words = String::from_utf8_lossy(&listed.stdout).split_whitespace().take(2).collect::<Vec<_>>().join(" ");
        if !listed.status.success() {
            return Err(invalid(format!("it must be a private key with no passphrase ({})", last_line(&listed))));
        }
        Ok(Self { private, public: words })
    }

    /// Makes an Ed25519 key that exists only in this process.
    pub fn generate() -> Result<Self, Error> {
        let seed = random::<32>()?;
        let pair = Ed25519KeyPair::from_seed_unchecked(&seed).map_err(|error| Error::Check(error.to_string()))?;
        let point = pair.public_key().as_ref();
        let public = strings(&[ED25519, point]);
        // OpenSSH's private key format: two equal check words, the key, a comment, and padding to eight bytes.
        let mut secret = [&[0; 8][..], &public, &strings(&[&[&seed, point].concat(), b""])].concat();
        secret.extend((1..8).take(secret.len().next_multiple_of(8) - secret.len()));
        let header = [&b"openssh-key-v1\0"[..], &strings(&[b"none", b"none", b""]), &1u32.to_be_bytes()].concat();
        let file = STANDARD.encode([header, strings(&[&public, &secret])].concat());
        let label = "OPENSSH PRIVATE KEY";
        Ok(Self {
            private: format!("-----BEGIN {label}-----\n{file}\n-----END {label}-----").into(),
            public: format!("ssh-ed25519 {}", STANDARD.encode(public)),
        })
    }

    /// The public half, as a line of `authorized_keys`.
    pub fn public_key(&self) -> &str {
        &self.public
    }
}

/// Each part after its length, as SSH encodes strings.
fn strings(parts: &[&[u8]]) -> Vec<u8> {
    parts.iter().flat_map(|part| (part.len() as u32).to_be_bytes().into_iter().chain(part.iter().copied())).collect()
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::Check("the system gives no random numbers".to_owned()))?;
    Ok(bytes)
}

/// How to ask a machine over SSH whether it is the one we made, and has booted.
#[derive(Clone, Debug)]
pub struct Probe {
    key: SshKey,
    user: String,
    port: u16,
    command: String,
}

pub(crate) enum Answer {
    Ready,
    NotReady(String),
}

impl Probe {
    /// A probe with the config's user, port and boot probe. It fails now, not after a machine is made, if OpenSSH
    /// is missing.
    pub async fn new(config: &Config, key: SshKey) -> Result<Self, Error> {
        let version = with_key(&key.private, &["ssh", "-V"]).await?;
        if !version.status.success() {
            return Err(Error::Invalid(format!("cannot run ssh: {}", last_line(&version))));
        }
        let boot_probe = shlex::try_quote(&config.boot_probe)
            .map_err(|_| Error::Invalid("BootProbeCommand must not hold a NUL character".to_owned()))?;
        let command =
            format!("{{ cat {SECRET_FILE} 2>/dev/null || sudo -n cat {SECRET_FILE}; }} && sh -c {boot_probe} >&2");
        Ok(Self { key, user: config.admin_user.clone(), port: config.ssh_port, command })
    }

    pub(crate) async fn ask(&self, instance: &Instance, address: IpAddr) -> Result<Answer, Error> {
        let (port, host) = (self.port.to_string(), address.to_string());
        let mut words = vec!["ssh", "-F", "/dev/null", "-p", &port, "-l", &self.user];
        words.extend(OPTIONS.into_iter().flat_map(|option| ["-o", option]));
        words.extend([host.as_str(), &self.command]);
        let Ok(output) = tokio::time::timeout(ATTEMPT, with_key(&self.key.private, &words)).await else {
            return Ok(Answer::NotReady("the probe hung".to_owned()));
        };
        let output = output?;
        // A login script may print something first.
        match String::from_utf8_lossy(&output.stdout).rsplit('\n').next().unwrap_or_default() {
            "" => Ok(Answer::NotReady(last_line(&output))),
            secret if !instance.has_secret(secret) => Err(Error::Check(format!(
                "the host at {address} does not have the instance secret of {}",
                instance.name
            ))),
            _ if output.status.success() => Ok(Answer::Ready),
            _ => Ok(Answer::NotReady(format!("the boot probe failed: {}", last_line(&output)))),
        }
    }
}

/// Runs a command with an agent of its own that holds `key`. If this is dropped, the agent ends within seconds.
async fn with_key(key: &Secret, command: &[&str]) -> Result<Output, Error> {
    let run = async {
        let folder = tempfile::tempdir()?;
        let mut child = Command::new("ssh-agent")
            .arg("-a")
            .arg(folder.path().join("agent"))
            .args(["sh", "-c", WITH_KEY, "sh"])
            .args(command)
            .envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        if let Some(mut input) = child.stdin.take() {
            // If the agent failed to start, its own message says more than a broken pipe.
            let _ = input.write_all(format!("{}\n", key.expose().trim()).as_bytes()).await;
        }
        child.wait_with_output().await
    };
    run.await.map_err(|error| Error::Invalid(format!("cannot run ssh-agent, which comes with OpenSSH: {error}")))
}

fn last_line(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    text.lines()
        .rfind(|line| !line.trim().is_empty())
        .map_or_else(|| output.status.to_string(), |line| line.trim().to_owned())
}
