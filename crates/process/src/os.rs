//! Everything that depends on the operating system.

#[cfg(not(unix))]
pub(crate) use portable::{Group, fatal_signal};
#[cfg(unix)]
pub(crate) use unix::{Group, fatal_signal};

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{ExitStatus, Stdio};

    use rustix::process::{Pid, Signal, kill_process_group};
    use tokio::process::{Child, Command};

    /// Waits for its input to close, then kills its own process group.
    const WATCHDOG: &str = "trap '' HUP INT QUIT TERM TSTP TTIN TTOU; read -r _; kill -s KILL 0";

    /// A process group led by a watchdog whose input is a pipe from this process.
    ///
    /// The kernel closes that pipe however this process ends, which is what makes the guarantee hold after SIGKILL, on
    /// Linux and macOS alike. The watchdog exists before any member does, and is not reaped while this value lives,
    /// so the group's id cannot pass to a stranger.
    #[derive(Debug)]
    pub(crate) struct Group {
        id: Pid,
        _watchdog: Child,
    }

    impl Group {
        pub(crate) fn new() -> io::Result<Self> {
            let watchdog = Command::new("/bin/sh")
                .args(["-c", WATCHDOG, "purlin-watchdog"])
                .env_clear()
                .current_dir("/")
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(0)
                .spawn()
                .map_err(|error| io::Error::other(format!("cannot start /bin/sh to supervise it: {error}")))?;
            let id = watchdog.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
            Ok(Self { id: id.ok_or_else(|| io::Error::other("its watchdog has no process id"))?, _watchdog: watchdog })
        }

        pub(crate) fn adopt(&self, command: &mut Command) {
            command.process_group(self.id.as_raw_nonzero().get());
        }

        /// Whether the interrupt was delivered.
        pub(crate) fn interrupt(&self) -> bool {
            kill_process_group(self.id, Signal::INT).is_ok()
        }

        pub(crate) fn kill(&self) {
            // This fails only if no member is left.
            let _ = kill_process_group(self.id, Signal::KILL);
        }
    }

    impl Drop for Group {
        fn drop(&mut self) {
            self.kill();
        }
    }

    pub(crate) fn fatal_signal(status: ExitStatus) -> Option<i32> {
        status.signal()
    }
}

/// Without process groups, only the child itself is killed, and only when purlin ends in an orderly way.
#[cfg(not(unix))]
mod portable {
    use std::io;
    use std::process::ExitStatus;

    use tokio::process::Command;

    #[derive(Debug)]
    pub(crate) struct Group;

    impl Group {
        pub(crate) fn new() -> io::Result<Self> {
            Ok(Self)
        }

        pub(crate) fn adopt(&self, _: &mut Command) {}

        pub(crate) fn interrupt(&self) -> bool {
            false
        }

        pub(crate) fn kill(&self) {}
    }

    pub(crate) fn fatal_signal(_: ExitStatus) -> Option<i32> {
        None
    }
}
