//! Starting, finding and stopping the parts of one home folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use tokio::process::{Child, Command};

use crate::files::{self, Address, Folder, Identity, POLL, Phase, Process};
use crate::kubernetes::Registry;
use crate::server::RELEASE;
use crate::{Env, Error, Generation, Part};

const START_DEADLINE: Duration = Duration::from_secs(180);
const STOP_DEADLINE: Duration = Duration::from_secs(10);

/// The background process outlives the shell that started it, so it gets none of that shell's credentials.
const INHERITED: [&str; 5] = ["PATH", "HOME", "TMPDIR", "LANG", "LC_ALL"];

/// A command that calls [`serve`](crate::serve) with the two arguments appended to it: a part's name and a folder.
#[derive(Clone, Debug)]
pub struct Launcher {
    pub program: PathBuf,
    pub args: Vec<OsString>,
}

impl Launcher {
    /// This binary's hidden `sandbox serve` command.
    pub fn current() -> Result<Self, Error> {
        Ok(Self { program: std::env::current_exe()?, args: vec!["sandbox".into(), "serve".into()] })
    }
}

/// A part that answers requests.
#[derive(Clone, Debug)]
pub struct Running {
    pub part: Part,
    pub pid: u32,
    /// `http://127.0.0.1:PORT`, or for Kubernetes the URL of the default cluster.
    pub endpoint: String,
    pub generation: Generation,
    pub env: Env,
}

/// What a part is doing.
#[derive(Clone, Debug)]
pub enum Status {
    Running(Running),
    Starting,
    /// The generation is that of the data that the next start will find, if there is any.
    Stopped(Option<Generation>),
}

/// The sandbox of one `PULUMI_HOME`. Any number of processes may use it at once.
#[derive(Clone, Debug)]
pub struct Sandbox {
    root: PathBuf,
    launcher: Launcher,
}

impl Sandbox {
    /// Touches nothing until a part is started.
    pub fn new(home: &Path, launcher: Launcher) -> Self {
        Self { root: home.join("sandbox"), launcher }
    }

    /// The sandbox that a part's background process belongs to.
    pub(crate) fn around(folder: &Folder) -> Result<Self, Error> {
        Ok(Self { root: folder.0.parent().unwrap_or(&folder.0).to_owned(), launcher: Launcher::current()? })
    }

    /// Returns the running part, starting it if need be.
    pub async fn start(&self, part: Part) -> Result<Running, Error> {
        let _control = self.folder(part).control().await?;
        self.start_locked(part).await
    }

    /// Stops the part, and says whether it was running. Its data stays, if it keeps any.
    pub async fn stop(&self, part: Part) -> Result<bool, Error> {
        let _control = self.folder(part).control().await?;
        self.stop_locked(part).await
    }

    /// Discards the part's data. A part that was running is started again, empty.
    pub async fn reset(&self, part: Part) -> Result<(), Error> {
        let folder = self.folder(part);
        let _control = folder.control().await?;
        let was_running = self.stop_locked(part).await?;
        folder.remove_data()?;
        if files::read::<Address>(&folder.address()).is_err() {
            fs_err::remove_file(folder.address())?;
        }
        if part == Part::Kubernetes {
            Registry::of(self).repair()?;
        }
        if was_running {
            self.start_locked(part).await?;
        }
        Ok(())
    }

    /// Looks at the part, without starting it or waiting.
    pub fn status(&self, part: Part) -> Result<Status, Error> {
        let driver = part.driver();
        let folder = self.folder(part);
        if !folder.is_alive()? {
            return Ok(Status::Stopped(self.generation(part)?));
        }
        let Some(Process { pid, phase: Phase::Ready, .. }) = files::read(&folder.process())? else {
            return Ok(Status::Starting);
        };
        let missing = |path| Error::Unreadable { path, reason: "it was removed while the part ran".to_owned() };
        let Address { port } = files::read(&folder.address())?.ok_or_else(|| missing(folder.address()))?;
        let Identity { generation } = files::read(&folder.identity())?.ok_or_else(|| missing(folder.identity()))?;
        let endpoint = driver.endpoint(port);
        Ok(Status::Running(Running { part, pid, env: driver.env(&endpoint, &folder), endpoint, generation }))
    }

    /// The variables of every running part.
    pub fn env(&self) -> Result<Env, Error> {
        let mut env = Env::new();
        for part in Part::ALL {
            if let Status::Running(running) = self.status(part)? {
                env.extend(running.env);
            }
        }
        Ok(env)
    }

    /// That of the part's data, if it has any.
    pub(crate) fn generation(&self, part: Part) -> Result<Option<Generation>, Error> {
        let folder = self.folder(part);
        if !part.driver().keeps_data() && !folder.is_alive()? {
            return Ok(None);
        }
        Ok(files::read::<Identity>(&folder.identity())?.map(|identity| identity.generation))
    }

    pub(crate) fn folder(&self, part: Part) -> Folder {
        Folder(self.root.join(part.name()))
    }

    async fn start_locked(&self, part: Part) -> Result<Running, Error> {
        let folder = self.folder(part);
        if self.is_outdated(part)? {
            self.stop_locked(part).await?;
        }
        let mut child = if folder.is_alive()? { None } else { Some(self.spawn(part)?) };
        let failed = |reason| Error::Start { part, reason, log: folder.log() };
        let began = Instant::now();
        while began.elapsed() < START_DEADLINE {
            let ended = child.as_mut().map_or(Ok(true), |child| child.try_wait().map(|status| status.is_some()))?;
            match self.status(part)? {
                Status::Running(running) => return Ok(running),
                Status::Stopped(_) if ended => return Err(failed(last_words(&folder))),
                Status::Stopped(_) | Status::Starting => tokio::time::sleep(POLL).await,
            }
        }
        self.stop_locked(part).await?;
        Err(failed(format!("it was not ready after {} seconds", START_DEADLINE.as_secs())))
    }

    /// Whether another release of purlin is serving the part, and can be replaced at no loss.
    fn is_outdated(&self, part: Part) -> Result<bool, Error> {
        let folder = self.folder(part);
        Ok(part.driver().keeps_data()
            && folder.is_alive()?
            && files::read::<Process>(&folder.process())?.is_some_and(|process| process.release != RELEASE))
    }

    fn spawn(&self, part: Part) -> Result<Child, Error> {
        part.driver().check()?;
        let folder = self.folder(part);
        files::unless_missing(fs_err::remove_file(folder.process()))?;
        let (log, _) = fs_err::File::create(folder.log())?.into_parts();
        let inherited = std::env::vars_os().filter(|(name, _)| {
            name.to_str().is_some_and(|name| INHERITED.contains(&name) || name.starts_with("PURLIN_SANDBOX_"))
        });
        let child = Command::new(&self.launcher.program)
            .args(&self.launcher.args)
            .arg(part.name())
            .arg(std::path::absolute(&folder.0)?)
            .current_dir(&folder.0)
            .env_clear()
            .envs(inherited)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn();
        child.map_err(|error| {
            let reason = format!("cannot run {}: {error}", self.launcher.program.display());
            Error::Start { part, reason, log: folder.log() }
        })
    }

    async fn stop_locked(&self, part: Part) -> Result<bool, Error> {
        let folder = self.folder(part);
        if !folder.is_alive()? {
            return Ok(false);
        }
        for signal in [Signal::TERM, Signal::KILL] {
            let began = Instant::now();
            let mut signalled = false;
            while began.elapsed() < STOP_DEADLINE {
                if !folder.is_alive()? {
                    return Ok(true);
                }
                signalled = signalled || send(&folder, signal)?;
                tokio::time::sleep(POLL).await;
            }
        }
        Err(Error::Stop { part })
    }
}

/// Signals the part's process group, and says whether it has announced itself yet.
fn send(folder: &Folder, signal: Signal) -> Result<bool, Error> {
    let process = files::read::<Process>(&folder.process())?;
    let pid = process.and_then(|process| i32::try_from(process.pid).ok()).filter(|&pid| pid > 1);
    let Some(pid) = pid.and_then(Pid::from_raw) else { return Ok(false) };
    match rustix::process::kill_process_group(pid, signal) {
        Ok(()) | Err(rustix::io::Errno::SRCH) => Ok(true),
        Err(errno) => Err(std::io::Error::from(errno).into()),
    }
}

/// Why a background process ended before it was ready.
fn last_words(folder: &Folder) -> String {
    match files::read(&folder.process()) {
        Ok(Some(Process { phase: Phase::Failed { reason, hint: Some(hint) }, .. })) => format!("{reason}; {hint}"),
        Ok(Some(Process { phase: Phase::Failed { reason, .. }, .. })) => reason,
        _ => {
            let log = fs_err::read_to_string(folder.log()).unwrap_or_default();
            log.lines().find(|line| !line.trim().is_empty()).unwrap_or("it ended without a message").to_owned()
        }
    }
}
