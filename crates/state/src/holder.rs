//! Who holds a lock, and whether that process still runs.

use std::fmt;

use jiff::Timestamp;
use rustix::{io::Errno, process::Pid};
use serde::{Deserialize, Serialize};

/// The process that holds a stack's lock, as Pulumi's lock files describe one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Holder {
    /// Its id on its host.
    pub pid: i32,
    /// Who started it.
    pub username: String,
    /// Where it runs.
    pub hostname: String,
    /// When it took the lock.
    pub timestamp: Timestamp,
}

impl Holder {
    pub(crate) fn this_process() -> Self {
        Self {
            pid: rustix::process::getpid().as_raw_nonzero().get(),
            username: user_name(),
            hostname: host_name(),
            timestamp: Timestamp::now(),
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{} (pid {}) at {:.0}", self.username, self.hostname, self.pid, self.timestamp)
    }
}

/// The name of the user who runs this process.
pub fn user_name() -> String {
    let uid = rustix::process::getuid().as_raw().to_string();
    let from_accounts = std::fs::read_to_string("/etc/passwd").ok().and_then(|accounts| {
        let account = accounts.lines().find(|line| line.split(':').nth(2) == Some(&uid))?;
        account.split(':').next().map(str::to_owned)
    });
    from_accounts.or_else(|| std::env::var("USER").ok()).filter(|name| !name.is_empty()).unwrap_or(uid)
}

/// The name of this machine.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// What it takes to tell that a process id still means the same process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// Equal for two processes that see the same process ids. Containers on one host differ in it.
    table: String,
    /// When the process started, where the system tells.
    started: Option<String>,
}

impl Identity {
    pub(crate) fn of_this_process() -> Self {
        let read = |path| std::fs::read_to_string(path).unwrap_or_default();
        let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        let table =
            format!("{} {} {}", host_name(), read("/proc/sys/kernel/random/boot_id").trim(), namespace.display());
        Self { table: table.trim().to_owned(), started: Status::of("self").map(|status| status.started) }
    }

    /// Whether the process is certainly gone. Nothing is certain about one on another host.
    pub(crate) fn has_ended(&self, pid: i32) -> bool {
        let Some(id) = Pid::from_raw(pid.max(0)).filter(|_| self.table == Self::of_this_process().table) else {
            return false;
        };
        rustix::process::test_kill_process(id) == Err(Errno::SRCH)
            || Status::of(&pid.to_string()).is_some_and(|now| now.zombie || Some(now.started) != self.started)
    }
}

/// What Linux says about a process. Other systems say nothing, and the lease's own expiry covers for them.
struct Status {
    zombie: bool,
    started: String,
}

impl Status {
    fn of(process: &str) -> Option<Self> {
        let line = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        // The command's name comes second, in brackets, and may hold anything.
        let mut fields = line.rsplit_once(") ")?.1.split(' ');
        Some(Self { zombie: fields.next()? == "Z", started: fields.nth(18)?.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_process_of_this_host_is_known_to_have_ended() {
        let mut child = std::process::Command::new("true").spawn().unwrap();
        child.wait().unwrap();
        let ended = i32::try_from(child.id()).unwrap();
        let here = Identity::of_this_process();

        assert!(!here.has_ended(Holder::this_process().pid));
        assert!(here.has_ended(ended));
        assert!(!Identity { table: "elsewhere".into(), ..here.clone() }.has_ended(ended));
        assert!(!here.has_ended(-1));
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_reused_id_is_another_process() {
        let earlier = Identity { started: Some("1".into()), ..Identity::of_this_process() };
        assert!(earlier.has_ended(Holder::this_process().pid));
    }
}
