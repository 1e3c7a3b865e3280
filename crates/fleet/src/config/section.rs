//! Reading one mapping of a config, and noting every problem without quoting a value.

use std::cell::RefCell;
use std::time::Duration;

use jiff::SignedDuration;
use serde_json::Value;

#[derive(Clone)]
pub(super) struct Section<'a> {
    value: &'a Value,
    path: String,
    problems: &'a RefCell<Vec<String>>,
}

impl<'a> Section<'a> {
    pub(super) fn root(value: &'a Value, problems: &'a RefCell<Vec<String>>) -> Self {
        Self { value, path: String::new(), problems }
    }

    fn path_of(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    fn complain(&self, key: &str, problem: &str) {
        self.problems.borrow_mut().push(format!("{} {problem}", self.path_of(key)));
    }

    /// Keys ignore case, and an empty string is no value.
    fn get(&self, key: &str) -> Option<&'a Value> {
        let (_, value) = self.value.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?;
        Some(value).filter(|value| !value.is_null() && *value != "")
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub(super) fn section(&self, key: &str) -> Self {
        let value = self.read(key, "a mapping", |value| value.is_object().then_some(value));
        Self { value: value.unwrap_or(&Value::Null), path: self.path_of(key), problems: self.problems }
    }

    /// The entries of a mapping, or the items of a list by their `Name`, less the config reference's `SAMPLE`.
    pub(super) fn entries(&self, key: &str) -> Vec<(String, Self)> {
        let entries = self.read(key, "a mapping", |value| match value {
            Value::Object(entries) => {
                Some(entries.iter().map(|(name, value)| (name.as_str(), value)).collect::<Vec<_>>())
            }
            Value::Array(items) => items.iter().map(|item| Some((item["Name"].as_str()?, item))).collect(),
            _ => None,
        });
        let entry = |(name, value): (&str, &'a Value)| {
            (name.to_owned(), Self { value, path: format!("{}.{name}", self.path_of(key)), problems: self.problems })
        };
        entries.into_iter().flatten().filter(|(name, _)| *name != "SAMPLE").map(entry).collect()
    }

    fn read<T>(&self, key: &str, expected: &str, parse: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        let parsed = parse(self.get(key)?);
        if parsed.is_none() {
            self.complain(key, &format!("must be {expected}"));
        }
        parsed
    }

    /// The section itself as text.
    pub(super) fn own_text(&self) -> String {
        scalar(self.value).unwrap_or_else(|| {
            self.problems.borrow_mut().push(format!("{} must be text", self.path));
            String::new()
        })
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        self.read(key, "text", scalar)
    }

    pub(super) fn required(&self, key: &str) -> String {
        if !self.has(key) {
            self.complain(key, "is missing");
        }
        self.text(key).unwrap_or_default()
    }

    /// Two keys that make sense only together.
    pub(super) fn pair(&self, first: &str, second: &str) -> Option<(String, String)> {
        for (set, unset) in [(first, second), (second, first)] {
            if self.has(set) && !self.has(unset) {
                self.complain(unset, &format!("is missing, and {set} needs it"));
            }
        }
        self.text(first).zip(self.text(second))
    }

    pub(super) fn flag(&self, key: &str) -> Option<bool> {
        self.read(key, "true or false", Value::as_bool)
    }

    pub(super) fn number<T: std::str::FromStr>(&self, key: &str, expected: &str) -> Option<T> {
        self.read(key, expected, |value| scalar(value)?.parse().ok())
    }

    /// A duration of at most a year, in Go's notation.
    pub(super) fn duration(&self, key: &str) -> Option<Duration> {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        self.read(key, "a duration such as 20s or 1m30s", |value| match scalar(value)?.as_str() {
            "0" => Some(Duration::ZERO),
            text => Duration::try_from(text.parse::<SignedDuration>().ok()?).ok().filter(|duration| *duration <= YEAR),
        })
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null => Some(String::new()),
        Value::Array(_) | Value::Object(_) => None,
    }
}
