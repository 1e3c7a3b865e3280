use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Error;

pub(crate) const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The value of a `{placeholder}` in a URL template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// One name. A slash in it is escaped.
    Name(String),
    /// The id of another resource, such as a scope. `/` is the tenant.
    Scope(String),
}

/// The path of an object or an action, with every parameter filled in. Comparison ignores case, as Azure does.
#[derive(Clone, Debug, Eq)]
pub struct ResourcePath {
    segments: Vec<String>,
}

impl ResourcePath {
    /// Reads an id such as `/subscriptions/…/resourceGroups/demo`.
    pub fn from_id(id: &str) -> Result<Self, Error> {
        let invalid = || Error::invalid(format!("`{id}` is not an Azure resource id"));
        let rest = id.strip_prefix('/').ok_or_else(invalid)?;
        let segments = split(rest.strip_suffix('/').unwrap_or(rest));
        if segments.iter().all(|segment| is_usable(segment)) { Ok(Self { segments }) } else { Err(invalid()) }
    }

    /// Fills in a template such as `/subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}`.
    pub fn expand(template: &str, mut lookup: impl FnMut(&str) -> Option<Parameter>) -> Result<Self, Error> {
        let mut segments = Vec::new();
        for part in template.split('/').filter(|part| !part.is_empty()) {
            let Some(name) = placeholder(part) else {
                if !is_usable(part) || part.contains(['{', '}']) {
                    return Err(Error::invalid(format!("cannot fill in `{part}` of the URL {template}")));
                }
                segments.push(part.to_owned());
                continue;
            };
            let values = match lookup(name).ok_or_else(|| Error::invalid(format!("`{name}` has no value")))? {
                Parameter::Name(value) => vec![value],
                Parameter::Scope(scope) if scope == "/" => Vec::new(),
                Parameter::Scope(scope) => split(scope.trim_matches('/')),
            };
            match values.iter().find(|value| !is_usable(value)) {
                Some(bad) if bad.trim().is_empty() => return Err(Error::invalid(format!("`{name}` is empty"))),
                Some(bad) => return Err(Error::invalid(format!("`{bad}` is not a valid `{name}`"))),
                None => segments.extend(values),
            }
        }
        Ok(Self { segments })
    }

    /// This path with one more segment.
    pub fn join(&self, segment: &str) -> Result<Self, Error> {
        if !is_usable(segment) {
            return Err(Error::invalid(format!("`{segment}` is not a valid name under {self}")));
        }
        Ok(Self { segments: self.segments.iter().cloned().chain([segment.to_owned()]).collect() })
    }

    pub fn segments(&self) -> &[String] {
        &self.segments
    }

    /// The subscription that the path lies in.
    pub fn subscription_id(&self) -> Option<&str> {
        match self.segments.as_slice() {
            [first, id, ..] if first.eq_ignore_ascii_case("subscriptions") => Some(id),
            _ => None,
        }
    }

    pub(crate) fn encoded(&self) -> String {
        self.segments.iter().flat_map(|s| ["/".to_owned(), utf8_percent_encode(s, ESCAPED).to_string()]).collect()
    }
}

fn split(path: &str) -> Vec<String> {
    path.split('/').map(str::to_owned).collect()
}

fn placeholder(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}').filter(|name| !name.contains('{'))
}

/// An empty or dotted segment would address the parent, so deleting a nameless child could delete its whole group.
fn is_usable(segment: &str) -> bool {
    let unfilled = placeholder(segment).is_some_and(|name| name.chars().all(|c| c.is_ascii_alphabetic()));
    !matches!(segment.trim(), "" | "." | "..") && !unfilled
}

impl PartialEq for ResourcePath {
    fn eq(&self, other: &Self) -> bool {
        self.segments.iter().map(|s| s.to_lowercase()).eq(other.segments.iter().map(|s| s.to_lowercase()))
    }
}

/// Shows the path as an id, unescaped.
impl fmt::Display for ResourcePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.segments.iter().try_for_each(|segment| write!(f, "/{segment}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group(name: Option<&str>) -> Result<String, String> {
        ResourcePath::expand("/resourceGroups/{group}/x", |_| name.map(|name| Parameter::Name(name.into())))
            .map(|path| path.encoded())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn a_parameter_that_names_nothing_is_refused() {
        assert_eq!(group(None).unwrap_err(), "`group` has no value");
        assert_eq!(group(Some("")).unwrap_err(), "`group` is empty");
        assert_eq!(group(Some(" ")).unwrap_err(), "`group` is empty");
        assert_eq!(group(Some("..")).unwrap_err(), "`..` is not a valid `group`");
        assert!(group(Some("{resourceGroupName}")).is_err());
        for id in ["", "/", "a/b", "/a//b", "/a/../b", "/resourceGroups/{resourceGroupName}"] {
            assert!(ResourcePath::from_id(id).is_err(), "{id}");
        }
    }

    #[test]
    fn a_name_stays_one_segment() {
        assert_eq!(group(Some("a/b?c#d é")).unwrap(), "/resourceGroups/a%2Fb%3Fc%23d%20%C3%A9/x");
    }

    #[test]
    fn a_scope_spans_segments() {
        let under = |scope: &str| ResourcePath::expand("/{scope}/roles", |_| Some(Parameter::Scope(scope.into())));
        assert_eq!(under("/subscriptions/s/").unwrap().to_string(), "/subscriptions/s/roles");
        assert_eq!(under("/").unwrap().to_string(), "/roles");
        assert!(under("").is_err() && under("/subscriptions//resourceGroups/g").is_err());
    }
}
