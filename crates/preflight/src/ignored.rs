//! The `purlin:ignoreRules` setting.

use purlin_model::{Diagnostic, Result, Urn};

use crate::Rule;

/// Rules that are switched off, for the whole stack or for one resource.
#[derive(Clone, Debug, Default)]
pub struct Ignored(Vec<Exemption>);

#[derive(Clone, Debug)]
struct Exemption {
    rule: &'static str,
    /// A resource's name or URN.
    resource: Option<String>,
}

impl Ignored {
    /// Reads a JSON list of entries, or entries with commas between them. An entry is `ID`, or `ID@RESOURCE` with a
    /// resource's name or URN.
    pub fn parse(text: &str) -> Result<Self> {
        let entries: Vec<String> = if text.trim_start().starts_with(['[', '{']) {
            serde_json::from_str(text).map_err(|_| {
                Diagnostic::error("`purlin:ignoreRules` is not a list of rule ids")
                    .with_help("write each entry as `ID`, or as `ID@RESOURCE` for one resource")
            })?
        } else {
            text.split(',').map(str::to_owned).collect()
        };
        let entries = entries.iter().map(|entry| entry.trim()).filter(|entry| !entry.is_empty());
        entries.map(Exemption::parse).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn covers(&self, rule: &Rule, urn: &Urn) -> bool {
        let names = |resource: &str| resource == urn.name() || resource == urn.as_str();
        self.0.iter().any(|exemption| exemption.rule == rule.id && exemption.resource.as_deref().is_none_or(names))
    }
}

impl Exemption {
    fn parse(entry: &str) -> Result<Self> {
        let (id, resource) = entry.split_once('@').map_or((entry, None), |(id, resource)| (id, Some(resource)));
        let rule = crate::rule(id).map_err(|mut error| {
            error.message = format!("`purlin:ignoreRules` names `{id}`, which is not a rule");
            error
        })?;
        Ok(Self { rule: rule.id, resource: resource.map(str::to_owned) })
    }
}
