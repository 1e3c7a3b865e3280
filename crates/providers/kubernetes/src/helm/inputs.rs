//! Checking and reading the inputs of releases and charts.

use std::path::Path;

use purlin_model::{Diagnostic, Properties, PropertyPath, Result, Value, nearest};

/// What an input may be.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Flag,
    Count,
    Text,
    Asset,
    Map,
    List(&'static Shape),
    Fields(&'static [(&'static str, Shape)]),
}

impl Shape {
    /// Refuses every misfit at once. Nulls and unknowns fit anything.
    pub(super) fn check(self, inputs: &Properties) -> Result<()> {
        Diagnostic::fail_on(self.misfits(&inputs.clone().into(), &PropertyPath::default()))
    }

    fn misfits(self, value: &Value, path: &PropertyPath) -> Vec<Diagnostic> {
        let expected = match (self, value.unmarked()) {
            (_, Value::Null | Value::Unknown)
            | (Self::Flag, Value::Bool(_))
            | (Self::Text, Value::String(_))
            | (Self::Asset, Value::Asset(_))
            | (Self::Map, Value::Object(_)) => return Vec::new(),
            (Self::Count, _) if value.as_i64().is_some_and(|count| u32::try_from(count).is_ok()) => return Vec::new(),
            (Self::List(shape), Value::Array(items)) => {
                return items
                    .iter()
                    .enumerate()
                    .flat_map(|(index, item)| shape.misfits(item, &path.index(index)))
                    .collect();
            }
            (Self::Fields(known), Value::Object(fields)) => {
                let check = |(key, field): (&String, &Value)| match known.iter().find(|(name, _)| name == key) {
                    Some((_, shape)) => shape.misfits(field, &path.key(key)),
                    None if field.is_null() || key.starts_with("__") => Vec::new(),
                    None => vec![stranger(key, known).with_property(path.key(key))],
                };
                return fields.iter().flat_map(check).collect();
            }
            (Self::Flag, _) => "a boolean",
            (Self::Count, _) => "a whole number, zero or more",
            (Self::Text, _) => "a string",
            (Self::Asset, _) => "an asset",
            (Self::Map | Self::Fields(_), _) => "an object",
            (Self::List(_), _) => "a list",
        };
        vec![Diagnostic::error(format!("expected {expected}, found {}", value.kind_name())).with_property(path.clone())]
    }
}

fn stranger(key: &str, known: &[(&str, Shape)]) -> Diagnostic {
    let problem = Diagnostic::error(format!("there is no input `{key}`"));
    match nearest(key, known.iter().map(|(name, _)| *name)) {
        Some(meant) => problem.with_help(format!("did you mean `{meant}`?")),
        None => problem.with_help("a chart's own settings go under `values`"),
    }
}

/// Inputs whose shape is checked. One that is null, empty or unknown counts as unset.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    fields: Option<&'a Properties>,
    /// Where relative paths start.
    pub(super) folder: &'a Path,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(fields: &'a Properties, folder: &'a Path) -> Self {
        Self { fields: Some(fields), folder }
    }

    pub(super) fn get(self, key: &str) -> Option<&'a Value> {
        self.fields?.get(key).filter(|value| !value.is_null())
    }

    pub(super) fn within(self, key: &str) -> Self {
        Self { fields: self.get(key).and_then(Value::as_object), ..self }
    }

    pub(super) fn flag(self, key: &str) -> bool {
        self.get(key).and_then(Value::as_bool) == Some(true)
    }

    pub(super) fn count(self, key: &str) -> Option<u64> {
        self.get(key)?.as_i64()?.try_into().ok()
    }

    pub(super) fn text(self, key: &str) -> Option<&'a str> {
        self.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn texts(self, key: &str) -> Vec<String> {
        let items = self.get(key).and_then(Value::as_array).unwrap_or_default();
        items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// The content of a file that is given as a path or as an asset.
    pub(super) fn file(self, key: &str) -> Result<Option<Vec<u8>>> {
        let read = match (self.get(key), self.text(key)) {
            (_, Some(path)) => fs_err::read(self.folder.join(path))
                .map_err(|error| Diagnostic::error(format!("cannot read the file of `{key}`")).caused_by(&error)),
            (Some(asset), None) if asset.as_str().is_none() => read_asset(asset, self.folder),
            _ => return Ok(None),
        };
        read.map(Some)
    }

    pub(super) fn are_known(self, keys: &[&str]) -> bool {
        !keys.iter().filter_map(|key| self.get(key)).any(Value::contains_unknown)
    }
}

pub(super) fn read_asset(value: &Value, folder: &Path) -> Result<Vec<u8>> {
    let mut value = value.clone();
    purlin_assets::anchor(&mut value, folder);
    match value.unmarked() {
        Value::Asset(asset) => purlin_assets::read(asset),
        other => Err(Diagnostic::error(format!("expected an asset, found {}", other.kind_name()))),
    }
}

#[cfg(test)]
mod tests {
    use purlin_model::json::properties;
    use serde_json::json;

    use super::*;

    #[test]
    fn every_misfit_is_named_and_no_value_is_quoted() {
        const SHAPE: Shape = Shape::Fields(&[
            ("timeout", Shape::Count),
            ("atomic", Shape::Flag),
            ("run", Shape::Fields(&[("args", Shape::List(&Shape::Text))])),
        ]);
        assert!(SHAPE.check(&properties(json!({"timeout": 0, "atomic": null, "later": null}))).is_ok());
        let inputs = json!({"timeout": -1, "atomic": "hunter2", "run": {"args": ["a", 1]}, "timeOut": 1});
        let error = SHAPE.check(&properties(inputs)).unwrap_err();
        assert!(!error.to_string().contains("hunter2") && error.to_string().contains("did you mean `timeout`"));
        let paths: Vec<_> =
            error.flatten().iter().map(|problem| problem.property.clone().unwrap().to_string()).collect();
        assert_eq!(paths, ["atomic", "run.args[1]", "timeOut", "timeout"]);
    }
}
