//! The source of the Rust SDK, so that a program builds with nothing but the binary that made it.

use toml_edit::{DocumentMut, InlineTable, Item, Table, TomlError, Value, value};

const WORKSPACE: &str = include_str!("../../../Cargo.toml");

pub(crate) const CRATES: &[Crate] = include!(concat!(env!("OUT_DIR"), "/sdk_source.rs"));

pub(crate) struct Crate {
    pub(crate) name: &'static str,
    manifest: &'static str,
    /// Each source file's path and text.
    pub(crate) files: &'static [(&'static str, &'static str)],
}

impl Crate {
    /// Its manifest for a folder beside the others', with what it inherits from the workspace written out.
    pub(crate) fn standalone_manifest(&self) -> Result<DocumentMut, TomlError> {
        let (own, workspace): (DocumentMut, DocumentMut) = (self.manifest.parse()?, WORKSPACE.parse()?);
        let mut manifest = DocumentMut::new();
        for section in ["package", "dependencies"] {
            let entries =
                own[section].as_table().into_iter().flatten().map(|(key, entry)| match entry.get("workspace") {
                    Some(_) => (key, inherit(key, entry, &workspace["workspace"][section][key])),
                    None => (key, entry.clone()),
                });
            manifest[section] = Table::from_iter(entries).into();
        }
        manifest["lib"] = Table::from_iter([("doctest", false), ("test", false)]).into();
        Ok(manifest)
    }
}

fn inherit(key: &str, own: &Item, shared: &Item) -> Item {
    if shared.get("path").is_some() {
        return value(InlineTable::from_iter([("path", format!("../{key}"))]));
    }
    let features = |item: &Item| item.get("features").and_then(Item::as_array).cloned().unwrap_or_default();
    if features(own).is_empty() {
        return shared.clone();
    }
    let mut merged = match shared.as_str() {
        Some(version) => InlineTable::from_iter([("version", version)]),
        None => shared.as_inline_table().cloned().unwrap_or_default(),
    };
    merged.insert("features", Value::from_iter(features(shared).into_iter().chain(features(own))));
    value(merged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_crates_need_nothing_else_of_the_workspace() {
        for carried in CRATES {
            let manifest = carried.standalone_manifest().unwrap();
            assert!(!manifest.to_string().contains("workspace"), "{manifest}");
            assert_eq!(manifest["package"]["name"].as_str(), Some(carried.name));
            assert!(carried.files.iter().any(|(path, _)| *path == "src/lib.rs"));
            for (name, dependency) in manifest["dependencies"].as_table().unwrap() {
                let is_carried = CRATES.iter().any(|other| other.name == name);
                assert_eq!(dependency.get("path").is_some(), is_carried, "{name}");
            }
        }
    }

    #[test]
    fn a_crates_own_features_are_added_to_the_workspaces() {
        let items: DocumentMut = r#"
            own = { workspace = true, features = ["b"] }
            short = "1"
            long = { version = "1", features = ["a"] }"#
            .parse()
            .unwrap();
        let merged = |shared| inherit("x", &items["own"], &items[shared]).to_string().replace(' ', "");
        assert_eq!(merged("short"), r#"{version="1",features=["b"]}"#);
        assert_eq!(merged("long"), r#"{version="1",features=["a","b"]}"#);
    }
}
