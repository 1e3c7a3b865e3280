//! The `pulumi.com/waitFor` annotation, whose expressions are those of `kubectl wait --for`.

use jsonpath_rust::JsonPath;
use purlin_model::{Diagnostic, Result};
use serde_json::Value as Json;

use super::{account, condition, text};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expectation {
    Condition {
        name: String,
        status: String,
    },
    /// With no value, anything at the path will do.
    Path {
        written: String,
        query: String,
        value: Option<String>,
    },
}

impl Expectation {
    /// Reads one expression, or a JSON list of them.
    pub(crate) fn parse_all(annotation: &str) -> Result<Vec<Self>> {
        let expressions = serde_json::from_str(annotation).unwrap_or_else(|_| vec![annotation.to_owned()]);
        let parse = |expression: &String| {
            Self::parse(expression.trim()).ok_or_else(|| {
                Diagnostic::error(format!("cannot wait for `{expression}`")).with_help(
                    "write `condition=Ready`, `condition=Synced=False`, `jsonpath={.status.phase}=Running` or \
                     `jsonpath={.status.address}`, or a JSON list of those",
                )
            })
        };
        expressions.iter().map(parse).collect()
    }

    fn parse(expression: &str) -> Option<Self> {
        if let Some(condition) = expression.strip_prefix("condition=") {
            let (name, status) = condition.split_once('=').unwrap_or((condition, "True"));
            return (!name.is_empty()).then(|| Self::Condition { name: name.into(), status: status.into() });
        }
        let rest = expression.strip_prefix("jsonpath=")?.trim_start_matches(['\'', '"']);
        let (path, rest) = rest.strip_prefix('{')?.split_once('}')?;
        let value = match rest.trim_start_matches(['\'', '"']) {
            "" => None,
            rest => Some(rest.strip_prefix('=')?.trim_matches(['\'', '"']).to_owned()),
        };
        let query = standard(path);
        Json::Null.query(&query).ok()?;
        Some(Self::Path { written: path.into(), query, value })
    }

    /// What is missing, if anything is.
    pub(super) fn unmet(&self, object: &Json) -> Option<String> {
        match self {
            Self::Condition { name, status } => {
                let Some(found) = condition(object, name) else { return Some(format!("it has no condition {name}")) };
                let observed = found.get("observedGeneration").or(object["status"].get("observedGeneration"));
                if observed
                    .and_then(Json::as_i64)
                    .is_some_and(|seen| Some(seen) < object["metadata"]["generation"].as_i64())
                {
                    return Some(format!("its condition {name} is about an earlier version of it"));
                }
                let said = format!("{name} is {}, not {status}: {}", text(&found["status"]), account(found));
                (!text(&found["status"]).eq_ignore_ascii_case(status)).then(|| said.trim_end_matches([':', ' ']).into())
            }
            Self::Path { written, query, value } => {
                let found = object.query(query).unwrap_or_default();
                let mut found = found.into_iter().filter(|found| !found.is_null());
                let spelt = |found: &Json| found.as_str().map_or_else(|| found.to_string(), str::to_owned);
                match value {
                    None => found.next().is_none().then(|| format!("it has no {written}")),
                    Some(value) => {
                        (!found.any(|found| spelt(found) == *value)).then(|| format!("{written} is not {value}"))
                    }
                }
            }
        }
    }
}

/// kubectl's path in the syntax of RFC 9535, which wants a key with punctuation in quotes.
fn standard(path: &str) -> String {
    let (mut query, mut key, mut depth) = ("$".to_owned(), String::new(), 0_u32);
    let mut chars = path.trim().trim_start_matches('$').chars().chain(['.']).peekable();
    while let Some(next) = chars.next() {
        match next {
            '[' | ']' if depth > 0 => {
                depth = if next == '[' { depth + 1 } else { depth - 1 };
                query.push(next);
            }
            _ if depth > 0 => query.push(next),
            '\\' => key.extend(chars.next()),
            '.' | '[' => {
                match std::mem::take(&mut key).as_str() {
                    "" => {}
                    "*" => query += "[*]",
                    key => query += &format!("['{key}']"),
                }
                if next == '[' {
                    depth = 1;
                    query.push(next);
                } else if chars.next_if_eq(&'.').is_some() {
                    query += "..";
                }
            }
            _ => key.push(next),
        }
    }
    query
}
