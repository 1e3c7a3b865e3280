//! Times, for people and for scripts.

use jiff::Timestamp;

use crate::ui::text::counted;

/// The form that the Automation APIs parse.
pub(super) fn exact(time: Timestamp) -> String {
    format!("{time:.3}")
}

/// How long ago, roughly.
pub(super) fn ago(time: Timestamp) -> String {
    const UNITS: [(&str, usize); 4] = [("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1)];
    let seconds = usize::try_from(Timestamp::now().duration_since(time).as_secs()).unwrap_or(0);
    match UNITS.into_iter().find(|(_, length)| seconds >= *length) {
        Some((unit, length)) => format!("{} ago", counted(seconds / length, unit)),
        None => "just now".to_owned(),
    }
}
