//! A chart's values, from files and from the program.

use purlin_model::json::{self, to_plain};
use purlin_model::{Diagnostic, PropertyPath, Result, Value};
use serde_json::{Map, Value as Json};

use super::inputs::{Inputs, read_asset};
use crate::manifest;
use crate::secrets::Secrets;

pub(super) const VALUES: &str = "values";
pub(super) const FILES: &str = "valueYamlFiles";

/// They hold secrets, so they cannot be printed.
#[derive(Default)]
pub(super) struct Values {
    pub(super) merged: Map<String, Json>,
    pub(super) secrets: Secrets,
}

impl Values {
    /// Later files outrank earlier ones, and `values` all of them. A null stays, as it removes a default of the chart.
    pub(super) fn of(inputs: Inputs<'_>) -> Result<Self> {
        let mut values = Self::default();
        let files = inputs.get(FILES);
        for (index, file) in files.and_then(Value::as_array).unwrap_or_default().iter().enumerate() {
            let is_secret = file.is_secret() || files.is_some_and(Value::is_secret);
            let read =
                read_file(file, inputs).map_err(|error| error.with_property(PropertyPath::of(FILES).index(index)));
            read?.into_iter().for_each(|document| values.add(&Value::from(document).secret_if(is_secret)));
        }
        let mut own = inputs.get(VALUES).cloned().unwrap_or_default();
        let mut problems = Vec::new();
        own.rewrite(&mut |value| match value {
            Value::Asset(_) | Value::Archive(_) => read_text(&value, inputs).map(Value::from).unwrap_or_else(|error| {
                problems.push(error.with_property(PropertyPath::of(VALUES)));
                Value::Null
            }),
            other => other,
        });
        Diagnostic::fail_on(problems)?;
        values.add(&own);
        Ok(values)
    }

    fn add(&mut self, values: &Value) {
        self.secrets.add_marked(values);
        if let Json::Object(fields) = to_plain(values, json::Secrets::Shown) {
            merge(&mut self.merged, fields);
        }
    }

    /// JSON, with the characters escaped that YAML forbids or reads as line breaks.
    pub(super) fn to_yaml(&self) -> String {
        let is_special =
            |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
        let mut text = String::new();
        for character in Json::from(self.merged.clone()).to_string().chars() {
            if is_special(character) {
                text += &format!("\\u{:04x}", u32::from(character));
            } else {
                text.push(character);
            }
        }
        text
    }
}

fn read_text(asset: &Value, inputs: Inputs<'_>) -> Result<String> {
    String::from_utf8(read_asset(asset, inputs.folder)?).map_err(|_| Diagnostic::error("this asset is not text"))
}

fn read_file(file: &Value, inputs: Inputs<'_>) -> Result<Vec<Json>> {
    let documents = manifest::documents(&read_text(file, inputs)?, "this file of values")?;
    if documents.iter().all(|document| document.is_object() || document.is_null()) {
        Ok(documents)
    } else {
        Err(Diagnostic::error("a file of values must hold a mapping"))
    }
}

fn merge(base: &mut Map<String, Json>, over: Map<String, Json>) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Json::Object(base)), Json::Object(over)) => merge(base, over),
            (_, value) => _ = base.insert(key, value),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use purlin_model::{Asset, AssetSource, Properties};
    use serde_json::json;

    use super::*;

    fn file(text: &str) -> Value {
        Asset::from(AssetSource::Text(text.to_owned())).into()
    }

    fn values(files: Vec<Value>, own: Value) -> Result<Values> {
        let inputs = Properties::from([(FILES.to_owned(), files.into()), (VALUES.to_owned(), own)]);
        Values::of(Inputs::new(&inputs, Path::new(".")))
    }

    #[test]
    fn maps_merge_and_all_else_is_replaced() {
        let files =
            vec![file("a: {x: 1, z: 1}\nlist: [1, 2]\ngone: 1"), file("# nothing"), file("a: {x: 2}\nlist: [3]")];
        let own = Value::object([("a", json!({"w": 3}).into()), ("gone", Value::Null), ("script", file("echo"))]);
        let expected = json!({"a": {"x": 2, "z": 1, "w": 3}, "list": [3], "gone": null, "script": "echo"});
        assert_eq!(Json::from(values(files, own).unwrap().merged), expected);
    }

    #[test]
    fn all_of_a_secret_file_is_secret_and_a_bad_file_is_named() {
        let read = values(vec![file("password: hunter2").secret(), file("user: admin")], Value::Null).unwrap();
        assert_eq!(read.secrets.hide("admin hunter2"), "admin [secret]");
        let error = values(vec![file("a: 1"), file("- 1")], Value::Null).err().unwrap();
        assert_eq!(error.property, Some(PropertyPath::of(FILES).index(1)));
    }

    #[test]
    fn any_text_survives_being_read_as_yaml() {
        let read = values(Vec::new(), json!({"text": "a\u{85}b\u{7f}\u{2028} é😀\n", "flag": "yes"}).into()).unwrap();
        assert_eq!(manifest::documents(&read.to_yaml(), "it").unwrap(), [Json::from(read.merged)]);
    }
}
