//! A provider's process: starting it, calling it, and noticing when it crashes or freezes.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use prost::Message;
use purlin_process::{Child, Command, Lines, describe_exit};
use tokio::net::UnixStream;
use tokio::process::ChildStderr;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::error::Error;
use super::grpc::{Connection, frame};
use super::proto::Empty;

const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
/// A provider counts as frozen once it has ignored this many health checks in a row.
const MISSED_CHECKS: u32 = 4;
/// A broken call usually means a crash, whose exit status arrives a moment later and says more.
const WAIT_FOR_CAUSE: Duration = Duration::from_secs(2);

/// How to start a provider.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The provider's short name, such as `aws`.
    pub name: String,
    pub binary: PathBuf,
    /// Variables to set, or with `None` to remove, on top of purlin's own.
    pub env: BTreeMap<String, Option<String>>,
    /// How long the provider may leave health checks unanswered.
    pub patience: Duration,
    /// A file for the provider's logs. They hold secrets, so without one they are turned off.
    pub log: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protocol {
    Five = 5,
    Six = 6,
}

impl Protocol {
    pub(super) fn from_number(number: u32) -> Option<Self> {
        [Self::Five, Self::Six].into_iter().find(|protocol| *protocol as u32 == number)
    }
}

/// A running provider. Dropping it kills the provider.
pub(super) struct Process {
    pub(super) protocol: Protocol,
    name: String,
    connection: Connection,
    /// Why the provider is gone, once it is.
    fate: watch::Receiver<Option<String>>,
    _supervisor: AbortOnDropHandle<()>,
}

impl Process {
    pub(super) async fn start(launch: &Launch) -> Result<Self, Error> {
        let name = format!("terraform-provider-{}", launch.name);
        let failed = |why: String| Error::Lost(format!("{} {why}", launch.binary.display()));
        // A socket's path is limited to about 100 bytes, which a user's TMPDIR can exceed.
        let sockets = tempfile::tempdir_in("/tmp").or_else(|_| tempfile::tempdir());
        let sockets = sockets.map_err(|error| failed(format!("has no folder for its socket: {error}")))?;
        let log = launch.log.as_ref().map(open_log).transpose();
        let log = log.map_err(|error| failed(format!("cannot write its log: {error}")))?;
        let mut child = purlin_process::spawn(command(launch).env("PLUGIN_UNIX_SOCKET_DIR", sockets.path()))
            .map_err(|error| failed(format!("could not be started: {error}")))?;
        let crash = AbortOnDropHandle::new(tokio::spawn(drain(child.stderr.take(), log)));

        // The first start of a large binary reads it from disk, so it gets longer than a health check.
        let (protocol, connection) = match timeout(launch.patience * 4, connect(&mut child)).await {
            Ok(Ok(connected)) => connected,
            Ok(Err(why)) => return Err(failed(why)),
            Err(_) => return Err(failed(format!("was not ready after {} s", (launch.patience * 4).as_secs()))),
        };
        let (announce, fate) = watch::channel(None);
        let (probe, patience) = (connection.clone(), launch.patience);
        let supervisor = tokio::spawn(async move {
            announce.send_replace(Some(supervise(child, probe, patience, crash).await));
        });
        Ok(Self { protocol, name, connection, fate, _supervisor: AbortOnDropHandle::new(supervisor) })
    }

    /// Makes the call that protocol 5 names `names[0]`, and protocol 6 `names[1]`.
    pub(super) async fn call<Reply: Message + Default>(
        &self,
        names: [&'static str; 2],
        request: impl Message,
    ) -> Result<Reply, Error> {
        let method = names[usize::from(self.protocol == Protocol::Six)];
        let path = format!("tfplugin{}.Provider/{method}", self.protocol as u32);
        let why = tokio::select! {
            biased;
            reply = self.connection.call(&path, frame(&request)) => match reply {
                Ok(reply) => return Ok(reply),
                Err(fault) => timeout(WAIT_FOR_CAUSE, self.end()).await.unwrap_or_else(|_| format!("failed ({fault})")),
            },
            why = self.end() => why,
        };
        Err(Error::Lost(format!("{} {why} during {method}", self.name)))
    }

    async fn end(&self) -> String {
        let fate = self.fate.clone().wait_for(Option::is_some).await.ok().and_then(|fate| fate.clone());
        fate.unwrap_or_else(|| "was stopped".to_owned())
    }
}

fn command(launch: &Launch) -> Command {
    let mut command = purlin_process::command(&launch.binary);
    command.env("TF_PLUGIN_MAGIC_COOKIE", MAGIC_COOKIE).env("PLUGIN_PROTOCOL_VERSIONS", "5,6");
    command.env_remove("PLUGIN_CLIENT_CERT");
    // With Go's default setting, a provider spends most of its time collecting garbage.
    if std::env::var_os("GOGC").is_none() {
        command.env("GOGC", "400");
    }
    if launch.log.is_none() {
        let own = format!("PROVIDER_{}", launch.name.to_uppercase());
        for logger in ["SDK", "SDK_PROTO", "SDK_FRAMEWORK", "SDK_HELPER_SCHEMA", "SDK_MUX", "AWS_BASE", &own] {
            command.env(format!("TF_LOG_{logger}"), "off");
        }
    }
    for (name, value) in &launch.env {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command
}

fn open_log(path: &PathBuf) -> std::io::Result<fs_err::File> {
    use fs_err::os::unix::fs::OpenOptionsExt;
    fs_err::OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}

/// Reads the handshake line, `1|5|unix|<socket>|grpc|`, and connects.
async fn connect(child: &mut Child) -> Result<(Protocol, Connection), String> {
    let line = match child.stdout.as_mut() {
        Some(stdout) => Lines::new(stdout).next().await,
        None => None,
    };
    let Some(line) = line else {
        return Err(child.wait().await.map_or_else(|error| error.to_string(), describe_exit) + " before it was ready");
    };
    let ["1", version, "unix", socket, "grpc", ..] = line.split('|').collect::<Vec<_>>()[..] else {
        return Err("is not a Terraform provider: its first line is not a handshake".to_owned());
    };
    let protocol = version.parse().ok().and_then(Protocol::from_number);
    let protocol = protocol.ok_or_else(|| format!("speaks plugin protocol {version}, and purlin speaks 5 and 6"))?;
    let socket = UnixStream::connect(socket).await.map_err(|error| format!("refused a connection: {error}"))?;
    Ok((protocol, Connection::open(socket).await.map_err(|fault| format!("refused a connection: {fault}"))?))
}

/// Keeps the provider's error output flowing, and returns the line with which Go announced a crash, if any.
async fn drain(stderr: Option<ChildStderr>, mut log: Option<fs_err::File>) -> Option<String> {
    let mut lines = Lines::new(stderr?);
    let mut crash = None;
    while let Some(line) = lines.next().await {
        if log.as_mut().is_some_and(|file| writeln!(file, "{line}").is_err()) {
            log = None;
        }
        if crash.is_none() && (line.starts_with("panic: ") || line.starts_with("fatal error: ")) {
            crash = Some(line);
        }
    }
    crash
}

/// Watches the provider until it is gone, and says how it went.
async fn supervise(
    mut child: Child,
    connection: Connection,
    patience: Duration,
    crash: AbortOnDropHandle<Option<String>>,
) -> String {
    let _prints = AbortOnDropHandle::new(tokio::spawn(discard_prints(connection.clone())));
    let status = tokio::select! {
        status = child.wait() => status,
        () = freeze(connection, patience) => return format!("stopped answering for {} s and was killed", patience.as_secs()),
    };
    let exit = status.map_or_else(|error| format!("ended ({error})"), describe_exit);
    match crash.await {
        Ok(Some(line)) => format!("crashed ({line})"),
        _ => exit,
    }
}

/// Returns once the provider has stopped answering. A slow call does not count: health checks are served beside it.
async fn freeze(connection: Connection, patience: Duration) {
    let interval = patience / MISSED_CHECKS;
    let mut missed = 0;
    while missed < MISSED_CHECKS {
        let check = connection.call::<Empty>("grpc.health.v1.Health/Check", frame(&Empty {}));
        if timeout(interval, check).await.is_ok() {
            missed = 0;
            sleep(interval).await;
        } else {
            missed += 1;
        }
    }
}

/// What a provider prints after its handshake goes to a stream, and blocks the provider unless that is read.
async fn discard_prints(connection: Connection) {
    _ = connection.drain("plugin.GRPCStdio/StreamStdio", frame(&Empty {})).await;
}
