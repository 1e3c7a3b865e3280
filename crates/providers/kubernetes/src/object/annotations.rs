//! The `pulumi.com/` annotations, by which a program steers how one object is handled.

use std::time::Duration;

use purlin_model::{Diagnostic, Properties, PropertyPath, Result, Value, nearest};

use super::subject::{metadata, object_at};
use crate::readiness::Expectation;

const PREFIX: &str = "pulumi.com/";
pub(super) const AUTONAMED: &str = "pulumi.com/autonamed";
pub(crate) const SKIP_AWAIT: &str = "pulumi.com/skipAwait";

const NAMES: [&str; 9] = [
    "autonamed",
    "deletionPropagationPolicy",
    "initialApiVersion",
    "patchFieldManager",
    "patchForce",
    "replaceUnready",
    "skipAwait",
    "timeoutSeconds",
    "waitFor",
];

/// Sets an annotation to `true`, unless the annotations are unknown.
pub(crate) fn switch_on(metadata: &mut Properties, key: &str) {
    if let Some(annotations) = object_at(metadata, "annotations") {
        annotations.insert(key.into(), "true".into());
    }
}

/// One that is unknown counts as unset.
#[derive(Default)]
pub(super) struct Annotations {
    pub(super) autonamed: bool,
    pub(super) field_manager: Option<String>,
    pub(super) force: bool,
    /// As the API spells it.
    pub(super) propagation: Option<&'static str>,
    pub(super) replace_unready: bool,
    pub(super) skip_await: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) wait_for: Option<Vec<Expectation>>,
    /// Values that cannot be used and names that look misspelt. Only `waitFor` has no sensible default, and is an error.
    pub(super) remarks: Vec<Diagnostic>,
}

impl Annotations {
    pub(super) fn of(inputs: &Properties) -> Self {
        let mut read = Self::default();
        for (key, value) in metadata(inputs, "annotations").and_then(Value::as_object).into_iter().flatten() {
            if let Some((name, text)) = key.strip_prefix(PREFIX).zip(value.as_str())
                && let Err(remark) = read.set(name, text)
            {
                read.remarks.push(remark.with_property(PropertyPath::of("metadata").key("annotations").key(key)));
            }
        }
        read
    }

    fn set(&mut self, name: &str, text: &str) -> Result<()> {
        let ignored = |wanted: &str| Diagnostic::warning(format!("`{PREFIX}{name}` is ignored: it must be {wanted}"));
        let flag = || text.parse().map_err(|_| ignored("\"true\" or \"false\""));
        match name {
            "autonamed" => self.autonamed = flag()?,
            "deletionPropagationPolicy" => {
                let policy =
                    ["Background", "Foreground", "Orphan"].into_iter().find(|it| it.eq_ignore_ascii_case(text));
                self.propagation = Some(policy.ok_or_else(|| ignored("background, foreground or orphan"))?);
            }
            "patchFieldManager" => self.field_manager = Some(text.to_owned()).filter(|name| !name.is_empty()),
            "patchForce" => self.force = flag()?,
            "replaceUnready" => self.replace_unready = flag()?,
            "skipAwait" => self.skip_await = flag()?,
            "timeoutSeconds" => {
                let seconds: u32 = text.parse().map_err(|_| ignored("a whole number of seconds"))?;
                self.timeout = Some(Duration::from_secs(seconds.into()));
            }
            "waitFor" => self.wait_for = Some(Expectation::parse_all(text)?),
            _ => {
                if let Some(meant) = nearest(name, NAMES).filter(|meant| *meant != name) {
                    return Err(Diagnostic::warning(format!("`{PREFIX}{name}` has no effect"))
                        .with_help(format!("did you mean `{PREFIX}{meant}`?")));
                }
            }
        }
        Ok(())
    }
}
