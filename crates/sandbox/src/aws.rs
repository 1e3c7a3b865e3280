//! The AWS part: moto, behind a thin layer of ours that runs in moto's own interpreter.

use std::io::{BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use async_trait::async_trait;
use purlin_process::{Lines, describe_exit};
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, UnixStream};

use crate::files::Folder;
use crate::kubernetes::Link;
use crate::part::{Driver, Env, Serving};
use crate::{Error, Part, Sandbox};

const PROGRAM: &str = "moto_server";
const LAYER: [(&str, &str); 4] = [
    ("purlin_moto.py", include_str!("aws/purlin_moto.py")),
    ("moto_gaps.py", include_str!("aws/moto_gaps.py")),
    ("eks_extras.py", include_str!("aws/eks_extras.py")),
    ("eks_planes.py", include_str!("aws/eks_planes.py")),
];

pub(crate) struct Moto;

#[async_trait]
impl Driver for Moto {
    fn keeps_data(&self) -> bool {
        false
    }

    fn check(&self) -> Result<(), Error> {
        interpreter().map(drop)
    }

    fn env(&self, endpoint: &str, _: &Folder) -> Env {
        let variables = [
            ("AWS_ENDPOINT_URL", endpoint),
            ("AWS_ACCESS_KEY_ID", "sandbox"),
            ("AWS_SECRET_ACCESS_KEY", "sandbox"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_DEFAULT_REGION", "us-east-1"),
        ];
        variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    }

    async fn start(&self, listener: TcpListener, data: &Path, sandbox: &Sandbox) -> Result<Serving, Error> {
        for (name, source) in LAYER {
            fs_err::write(data.join(name), source)?;
        }
        // The bound socket is handed over as standard input, so the port is never free for another program to take.
        let socket = listener.into_std()?;
        socket.set_nonblocking(false)?;
        // Its standard output is a socket, on which it asks about clusters and is answered.
        let (ours, theirs) = UnixStream::pair()?;
        let theirs = theirs.into_std()?;
        theirs.set_nonblocking(false)?;
        let mut moto = purlin_process::spawn(
            purlin_process::command(interpreter()?)
                .arg("-B")
                .arg(data.join(LAYER[0].0))
                .stdin(OwnedFd::from(socket))
                .stdout(OwnedFd::from(theirs))
                .stderr(Stdio::inherit()),
        )?;

        let (requests, replies) = ours.into_split();
        let mut requests = Lines::new(requests);
        let is_ready = requests.next().await.is_some();
        let clusters = Link::new(sandbox, Part::Aws);
        let ended = async move {
            let (status, ()) = tokio::join!(moto.wait(), serve_clusters(requests, replies, clusters));
            let how = status.map_or_else(|error| error.to_string(), describe_exit);
            Error::Io(std::io::Error::other(format!("moto {how}")))
        };
        if is_ready { Ok(Box::pin(async { Err(ended.await) })) } else { Err(ended.await) }
    }
}

/// What `eks_planes.py` reports.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum ClusterEvent {
    Created { arn: String, name: String },
    Deleted { arn: String },
}

/// Answers each line of JSON with another, until moto ends.
async fn serve_clusters(mut requests: Lines<OwnedReadHalf>, mut replies: OwnedWriteHalf, clusters: Link) {
    while let Some(line) = requests.next().await {
        let reply = match serde_json::from_str(&line) {
            Ok(ClusterEvent::Created { arn, name }) => {
                let entrance = clusters.entrance(&arn, &name);
                clusters.open().await;
                entrance.map(|entrance| json!(entrance))
            }
            Ok(ClusterEvent::Deleted { arn }) => clusters.remove(&arn).map(|()| json!({})),
            Err(_) => continue,
        };
        let reply = reply.unwrap_or_else(|error| json!({"error": error.to_string()}));
        let _ = replies.write_all(format!("{reply}\n").as_bytes()).await;
    }
}

/// The Python that moto is installed for: the one that its script names, or else the one beside the script.
fn interpreter() -> Result<PathBuf, Error> {
    let script = which::which(PROGRAM).ok().and_then(|script| script.canonicalize().ok());
    let script = script.ok_or_else(|| Error::MissingProgram {
        part: Part::Aws,
        program: PROGRAM.to_owned(),
        install: "pipx install 'moto[server]==5.2.7'".to_owned(),
    })?;
    let mut first_line = String::new();
    BufReader::new(fs_err::File::open(&script)?).read_line(&mut first_line)?;
    let named =
        first_line.strip_prefix("#!").and_then(|line| line.split_whitespace().find(|word| word.contains("python")));
    Ok(named.map_or_else(|| script.with_file_name("python3"), PathBuf::from))
}
