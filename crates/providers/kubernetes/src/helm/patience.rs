//! How long to wait for a release.

use std::time::Duration;

use purlin_model::{Diagnostic, Result};

const PATIENCE: (&str, u64) = ("PURLIN_HELM_PATIENCE", 5 * 60);
const LIMIT: (&str, u64) = ("PURLIN_HELM_LIMIT", 30 * 60);
/// Keeps Helm's own clock from running out before purlin's.
const MARGIN: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Patience {
    /// The release's `timeout`, which Helm applies to each hook and to the wait.
    timeout: Option<Duration>,
    /// The resource's `customTimeouts`.
    custom: Option<Duration>,
    /// With neither of those, how long nothing may advance.
    stall: Duration,
    /// With neither of those, how long it may take in all.
    limit: Duration,
}

/// Which limit was reached, and how long it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lapse {
    Timeout(Duration),
    Custom(Duration),
    Stall(Duration),
    Limit(Duration),
}

impl Patience {
    pub(super) fn new(
        timeout: Option<u64>,
        custom: Option<Duration>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let seconds = |(name, default): (&str, u64)| match variable(name).map(|text| text.parse::<u32>()) {
            None => Ok(Duration::from_secs(default)),
            Some(Ok(seconds @ 1..)) => Ok(Duration::from_secs(seconds.into())),
            Some(_) => Err(Diagnostic::error(format!("{name} must be a whole number of seconds, above zero"))),
        };
        let timeout = timeout.filter(|seconds| *seconds > 0).map(Duration::from_secs);
        Ok(Self { timeout, custom, stall: seconds(PATIENCE)?, limit: seconds(LIMIT)? })
    }

    /// Helm's `--timeout` while purlin watches the release.
    pub(super) fn for_helm(&self) -> Duration {
        self.timeout.unwrap_or_else(|| self.custom.unwrap_or(self.limit).saturating_add(MARGIN))
    }

    /// For a wait whose progress cannot be seen.
    pub(super) fn blind(&self) -> Duration {
        self.timeout.into_iter().chain(self.custom).min().unwrap_or(self.stall)
    }

    /// Whether purlin has to stop Helm. `idle` is the time since anything advanced.
    pub(super) fn lapse(&self, elapsed: Duration, idle: Duration) -> Option<Lapse> {
        match (self.timeout, self.custom) {
            (_, Some(custom)) => (elapsed >= custom).then_some(Lapse::Custom(custom)),
            (Some(_), None) => None,
            (None, None) if elapsed >= self.limit => Some(Lapse::Limit(self.limit)),
            (None, None) => (idle >= self.stall).then_some(Lapse::Stall(self.stall)),
        }
    }

    /// Whether Helm, which failed after `elapsed` with these words, stopped at the release's `timeout`.
    pub(super) fn lapse_in(&self, elapsed: Duration, said: &str) -> Option<Lapse> {
        let is_about_time = said.contains("deadline") || said.contains("timed out");
        self.timeout.filter(|timeout| is_about_time && elapsed >= *timeout / 2).map(Lapse::Timeout)
    }

    /// The terms of the wait, for someone who is watching it.
    pub(super) fn terms(&self) -> String {
        match self.timeout.or(self.custom) {
            Some(_) => format!("waiting up to {}", words(self.blind())),
            None => format!("waiting while it advances, up to {}", words(self.limit)),
        }
    }
}

impl Lapse {
    pub(super) fn explain(self, id: &str) -> Diagnostic {
        let (what, setting) = match self {
            Self::Timeout(time) => {
                (format!("was not ready after {}", words(time)), "raise the release's `timeout`".into())
            }
            Self::Custom(time) => {
                (format!("was not ready after {}", words(time)), "raise the resource's `customTimeouts`".into())
            }
            Self::Stall(time) => (
                format!("made no progress for {}", words(time)),
                format!("set the release's `timeout` or {}, in seconds", PATIENCE.0),
            ),
            Self::Limit(time) => (
                format!("was still advancing after {}, but not ready", words(time)),
                format!("set the release's `timeout` or {}, in seconds", LIMIT.0),
            ),
        };
        let unset = if matches!(self, Self::Timeout(_)) { ", or unset it to wait while there is progress" } else { "" };
        Diagnostic::error(format!("the release `{id}` {what}"))
            .with_help(format!("if it needs longer, {setting}{unset}"))
    }
}

pub(super) fn words(time: Duration) -> String {
    match time.as_secs() {
        seconds if seconds >= 120 && seconds % 60 == 0 => format!("{} minutes", seconds / 60),
        seconds => format!("{seconds} s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minutes(count: u64) -> Duration {
        Duration::from_secs(count * 60)
    }

    #[test]
    fn with_no_timeout_a_release_may_take_as_long_as_it_advances_up_to_the_limit() {
        let patience = Patience::new(Some(0), None, |_| None).unwrap();
        assert_eq!(patience.lapse(minutes(7), minutes(4)), None);
        assert_eq!(patience.lapse(minutes(7), minutes(5)), Some(Lapse::Stall(minutes(5))));
        assert_eq!(patience.lapse(minutes(30), minutes(0)), Some(Lapse::Limit(minutes(30))));
        assert!(patience.for_helm() > minutes(30));
        assert_eq!(patience.terms(), "waiting while it advances, up to 30 minutes");
    }

    #[test]
    fn an_explicit_timeout_is_kept_whatever_the_progress() {
        let own = Patience::new(Some(3600), None, |_| None).unwrap();
        assert_eq!((own.lapse(minutes(59), minutes(59)), own.for_helm()), (None, minutes(60)));
        assert_eq!(own.lapse_in(minutes(60), "context deadline exceeded"), Some(Lapse::Timeout(minutes(60))));
        assert_eq!(own.lapse_in(minutes(1), "calling a webhook: context deadline exceeded"), None);
        let custom = Patience::new(None, Some(minutes(10)), |_| None).unwrap();
        assert_eq!(custom.lapse(minutes(9), minutes(9)), None);
        assert_eq!(custom.lapse(minutes(10), minutes(0)), Some(Lapse::Custom(minutes(10))));
    }

    #[test]
    fn a_variable_that_is_no_time_is_refused() {
        for text in ["5m", "0", "-1"] {
            assert!(Patience::new(None, None, |_| Some(text.to_owned())).unwrap_err().message.contains(PATIENCE.0));
        }
    }
}
