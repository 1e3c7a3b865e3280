//! The background process of a part.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::files::{self, Address, Folder, Identity, POLL, Phase, Process};
use crate::part::Serving;
use crate::{Error, Generation, Part, Sandbox};

pub(crate) const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Below the ports that Linux and macOS give to outgoing connections, so a stopped part's port stays free.
const PORTS: Range<u16> = 20_000..32_000;

/// Runs `part` in `folder` until it is told to stop or its folder is removed.
///
/// This is the whole job of the command that a [`Launcher`](crate::Launcher) names.
pub async fn serve(part: Part, folder: &Path) -> Result<(), Error> {
    let folder = Folder(folder.to_owned());
    // A session of its own keeps it from the terminal's signals. This fails only for a group leader, run by hand.
    let _ = rustix::process::setsid();
    let mut terminated = signal(SignalKind::terminate())?;
    let Some(_alive) = claim(&folder).await? else { return Ok(()) };
    let announce = |phase| {
        files::write(&folder.process(), Process { pid: std::process::id(), release: RELEASE.to_owned(), phase })
    };

    announce(Phase::Starting)?;
    let serving = match prepare(part, &folder).await {
        Ok(serving) => serving,
        Err(error) => {
            announce(Phase::Failed { reason: error.to_string(), hint: error.hint() })?;
            return Err(error);
        }
    };
    announce(Phase::Ready)?;
    tokio::select! {
        outcome = serving => outcome,
        _ = terminated.recv() => Ok(()),
        () = removed(folder.alive_lock()) => Ok(()),
    }
}

/// Takes the lock that marks the part alive, unless another process has it. A status check holds it for an instant.
async fn claim(folder: &Folder) -> io::Result<Option<File>> {
    for _ in 0..100 {
        if let Some(lock) = files::try_lock(&folder.alive_lock())? {
            return Ok(Some(lock));
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(None)
}

async fn prepare(part: Part, folder: &Folder) -> Result<Serving, Error> {
    let driver = part.driver();
    let has_data = driver.keeps_data() && files::read::<Identity>(&folder.identity())?.is_some();
    let listener = match files::read::<Address>(&folder.address())? {
        Some(Address { port }) => match bind(port).await? {
            Some(listener) => listener,
            None if has_data => return Err(Error::PortTaken { part, port }),
            None => bind_any().await?,
        },
        None => bind_any().await?,
    };
    files::write(&folder.address(), Address { port: listener.local_addr()?.port() })?;
    if !has_data {
        folder.remove_data()?;
        fs_err::create_dir_all(folder.data())?;
        files::write(&folder.identity(), Identity { generation: Generation::new() })?;
    }
    driver.start(listener, &folder.data(), &Sandbox::around(folder)?).await
}

pub(crate) async fn bind(port: u16) -> io::Result<Option<TcpListener>> {
    match TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
        Ok(listener) => Ok(Some(listener)),
        Err(error) if error.kind() == ErrorKind::AddrInUse => Ok(None),
        Err(error) => Err(error),
    }
}

async fn bind_any() -> io::Result<TcpListener> {
    for _ in 0..100 {
        if let Some(listener) = bind(free_port(|_| true)?).await? {
            return Ok(listener);
        }
    }
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await
}

/// An acceptable port on which nothing listens at present.
pub(crate) fn free_port(is_acceptable: impl Fn(u16) -> bool) -> io::Result<u16> {
    let mut candidates = std::iter::repeat_with(|| fastrand::u16(PORTS)).take(1000);
    let free = candidates
        .find(|port| is_acceptable(*port) && std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok());
    free.ok_or_else(|| io::Error::other(format!("no port from {} to {} is free", PORTS.start, PORTS.end)))
}

/// The port that the part will try first when it starts.
pub(crate) fn reserve_port(folder: &Folder) -> Result<u16, Error> {
    if let Some(Address { port }) = files::read(&folder.address())? {
        return Ok(port);
    }
    let port = free_port(|_| true)?;
    files::write(&folder.address(), Address { port })?;
    Ok(port)
}

async fn removed(path: PathBuf) {
    while path.exists() {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
