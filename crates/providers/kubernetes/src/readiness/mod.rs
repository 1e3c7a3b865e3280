//! When an object is ready or gone, and waiting for that.

mod companions;
mod pods;
mod rules;
#[cfg(test)]
mod tests;
mod wait;
mod wait_for;

use std::time::Duration;

use serde_json::Value as Json;

pub(crate) use self::pods::{selects, troubled_pod};
pub(crate) use self::rules::judge;
pub(crate) use self::wait::{Unready, Wait};
pub(crate) use self::wait_for::Expectation;
use crate::manifest::items;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Ready,
    /// With what is missing.
    Waiting(String),
    /// It will never be ready.
    Failed(String),
}

/// What counts as ready.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Goal {
    /// The rule of its kind. A kind that has none is ready at once.
    #[default]
    OfKind,
    /// The rule of its kind, or else the conditions that controllers set by convention.
    Conventional,
    /// All of these.
    Expected(Vec<Expectation>),
}

impl Goal {
    fn judge(&self, object: &Json) -> Verdict {
        match self {
            Self::OfKind => judge(object),
            Self::Conventional => rules::of_kind(object).unwrap_or_else(|| rules::conventional(object)),
            Self::Expected(all) => {
                all.iter().find_map(|expectation| expectation.unmet(object)).map_or(Verdict::Ready, Verdict::Waiting)
            }
        }
    }
}

/// How long a kind is waited for, unless the program says.
pub(crate) fn default_limit(group: &str, kind: &str) -> Duration {
    Duration::from_mins(match (group, kind) {
        ("", "ResourceQuota" | "Secret") => 1,
        ("", "PersistentVolume") => 5,
        _ => 10,
    })
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

fn condition<'a>(object: &'a Json, name: &str) -> Option<&'a Json> {
    items(&object["status"]["conditions"]).find(|condition| text(&condition["type"]).eq_ignore_ascii_case(name))
}

/// The condition, if it has this status.
fn condition_at<'a>(object: &'a Json, name: &str, status: &str) -> Option<&'a Json> {
    condition(object, name).filter(|condition| condition["status"] == status)
}

/// The reason and the message of a condition, an event or a container's state, on one line.
fn account(of: &Json) -> String {
    let parts = [&of["reason"], &of["message"]].map(|part| text(part).split_whitespace().collect::<Vec<_>>().join(" "));
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}
