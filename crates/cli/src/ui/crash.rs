//! A panic's message may quote any value, so it is masked like every other message.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::panic;

use super::{mask, screen, text};

/// Takes over the reporting of panics. It waits for no lock, since the thread that panicked may hold one.
pub fn report_panics() {
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|location| format!(" at {location}")).unwrap_or_default();
        let mut report = format!("error: purlin panicked{place}, which is a bug in purlin");
        if let Some(message) = panic.payload_as_str().and_then(mask::try_apply) {
            report.extend(message.lines().map(|line| format!("\n  {}", text::escape(line))));
        }
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            report += &format!("\n{backtrace}");
        }
        screen::interrupt(report);
    }));
}

#[cfg(test)]
mod tests {
    use std::env;
    use std::process::Command;

    use super::*;

    /// A hook is the whole process's, so the test runs itself again to panic there.
    #[test]
    fn a_panic_hides_the_secrets_that_it_quotes() {
        const SECRET: &str = "PURLIN_TEST_SECRET";
        if let Ok(secret) = env::var(SECRET) {
            report_panics();
            mask::learn(&secret);
            panic!("cannot split {secret:?}\x1b[2J");
        }
        let mut again = Command::new(env::current_exe().unwrap());
        again.arg("a_panic_hides_the_secrets_that_it_quotes").env(SECRET, "two\nlines").env_remove("RUST_BACKTRACE");
        let printed = String::from_utf8(again.output().unwrap().stderr).unwrap();
        assert!(printed.starts_with(concat!("error: purlin panicked at ", file!())), "{printed}");
        assert!(printed.ends_with("a bug in purlin\n  cannot split \"[secret]\"\\u{1b}[2J\n"), "{printed}");
    }
}
