//! A pseudo-terminal, for prompts, live progress and Ctrl-C.

use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use super::output::Capture;
use super::wait_until;

/// A command whose three streams are its controlling terminal. Dropping it kills the process.
pub struct Terminal {
    child: Child,
    keyboard: File,
    screen: Capture,
    seen: usize,
}

impl Terminal {
    /// Starts `command` on a new terminal.
    pub fn start(mut command: Command, columns: u16) -> Self {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        fcntl_setfd(&ours, FdFlags::CLOEXEC).unwrap();
        grantpt(&ours).unwrap();
        unlockpt(&ours).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(ptsname(&ours, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        tcsetwinsize(&theirs, Winsize { ws_row: 40, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();

        command.env("TERM", "xterm-256color");
        command
            .stdin(theirs.try_clone().unwrap())
            .stdout(theirs.try_clone().unwrap())
            .stderr(theirs.try_clone().unwrap());
        // SAFETY: between fork and exec the closure makes two system calls and allocates nothing.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(move || {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(&theirs)?)
            });
        }
        let child = command.spawn().unwrap();
        let keyboard = File::from(ours);
        Self { child, screen: Capture::of(keyboard.try_clone().unwrap()), keyboard, seen: 0 }
    }

    /// Everything written so far, escape sequences included.
    pub fn raw(&self) -> String {
        self.screen.text()
    }

    /// Everything written so far, as plain text.
    pub fn transcript(&self) -> String {
        console::strip_ansi_codes(&self.raw()).replace('\r', "")
    }

    /// Waits for `text` to appear after whatever was last expected.
    #[track_caller]
    pub fn expect(&mut self, text: &str) {
        let position = || self.transcript().get(self.seen..)?.find(text);
        wait_until(&format!("the terminal shows {text:?}"), || self.screen.is_closed() || position().is_some());
        let Some(position) = position() else { panic!("expected {text:?} in:\n{}", self.transcript()) };
        self.seen += position + text.len();
    }

    /// Types `keys`. Enter is `\r` and Ctrl-C is `\x03`.
    pub fn send(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Types `keys` once echo is off. A prompt for a secret throws away whatever was typed before that.
    pub fn send_hidden(&mut self, keys: &str) {
        wait_until("echo is off", || !tcgetattr(&self.keyboard).unwrap().local_modes.contains(LocalModes::ECHO));
        self.send(keys);
    }

    /// Waits for the command to end.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_until("the command ends", || self.child.try_wait().unwrap().is_some() && self.screen.is_closed());
        self.child.wait().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
