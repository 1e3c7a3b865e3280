//! Putting bindings into a program's Cargo package.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use fs_err as fs;
use purlin_model::{Diagnostic, Result};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};

use crate::module::Module;
use crate::names::{self, INDEX};
use crate::package::{Bindings, NOTICE};
use crate::sdk_source;

const SDK: &str = "purlin-sdk";
const FOLDER: &str = "sdks";
const MANIFEST: &str = "Cargo.toml";

/// A Rust program, whose bindings live in `sdks/<package>`.
pub struct CargoProject {
    folder: PathBuf,
    manifest: DocumentMut,
}

impl CargoProject {
    /// Opens the Cargo package in `folder`, which must depend on the SDK.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let unreadable = |error: &dyn std::error::Error| {
            Diagnostic::error(format!("cannot read {}", path.display())).caused_by(error)
        };
        let text = fs::read_to_string(&path).map_err(|error| unreadable(&error))?;
        let project = Self {
            folder: folder.to_owned(),
            manifest: text.parse().map_err(|error: toml_edit::TomlError| unreadable(&error))?,
        };
        if project.dependency(SDK).is_none() {
            let line = format!("{SDK} = {{ path = \"{}\" }}", Self::location(SDK));
            return Err(Diagnostic::error(format!("{} does not depend on `{SDK}`", path.display()))
                .with_help(format!("add `{line}` to its `[dependencies]`, and purlin puts the SDK there")));
        }
        Ok(project)
    }

    /// Where a package's bindings are, relative to the program.
    pub fn location(package: &str) -> String {
        format!("{FOLDER}/{package}")
    }

    /// The modules of a package that the program has enabled.
    pub fn enabled(&self, package: &str) -> BTreeSet<String> {
        let features = self.dependency(package).and_then(|it| it.get("features")?.as_array());
        features.into_iter().flatten().filter_map(|feature| feature.as_str()).map(str::to_owned).collect()
    }

    /// The modules of a package that have been generated before, which other bindings may rely on.
    pub fn generated(&self, package: &str) -> BTreeSet<String> {
        let entries =
            fs::read_dir(self.folder.join(Self::location(package)).join("src")).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".rs")?.to_owned()));
        names.filter(|name| name != "lib").collect()
    }

    /// Writes the crate. A file that has not changed is left alone, so that Cargo does not rebuild it.
    pub fn write(&self, bindings: &Bindings) -> Result<()> {
        let modules = bindings.modules.iter().map(|(name, module)| (format!("src/{name}.rs"), module.source.as_str()));
        let sources = modules.chain([("src/lib.rs".to_owned(), bindings.root.as_str())]);
        self.write_crate(&bindings.package, &self.crate_manifest(bindings), sources)?;
        let source = self.folder.join(Self::location(&bindings.package)).join("src");
        let stale = self.generated(&bindings.package).into_iter().filter(|name| !bindings.modules.contains_key(name));
        stale.map(|name| source.join(format!("{name}.rs"))).try_for_each(fs::remove_file).map_err(unwritable)
    }

    /// Writes this purlin's SDK beside the bindings, if that is where the program looks for it.
    pub fn write_sdk(&self) -> Result<()> {
        if self.dependency(SDK).and_then(|sdk| sdk.get("path")?.as_str()) != Some(&Self::location(SDK)) {
            return Ok(());
        }
        sdk_source::CRATES.iter().try_for_each(|carried| {
            let manifest = carried.standalone_manifest();
            let manifest = manifest.map_err(|error| Diagnostic::error("cannot write the SDK").caused_by(&error))?;
            self.write_crate(
                carried.name,
                &manifest,
                carried.files.iter().map(|(path, text)| (path.to_string(), *text)),
            )
        })
    }

    fn write_crate<'a>(
        &self,
        name: &str,
        manifest: &DocumentMut,
        sources: impl Iterator<Item = (String, &'a str)>,
    ) -> Result<()> {
        let folder = self.folder.join(Self::location(name));
        match fs::read_to_string(folder.join(MANIFEST)) {
            Ok(manifest) if manifest.contains(NOTICE) => {}
            Err(error) if error.kind() == ErrorKind::NotFound && !folder.join("src").exists() => {}
            _ => {
                return Err(Diagnostic::error(format!(
                    "{} holds something that purlin did not generate",
                    folder.display()
                ))
                .with_help("move it away, and run the command again"));
            }
        }
        let mut files = BTreeMap::from([
            (MANIFEST.to_owned(), format!("# {NOTICE}\n\n{manifest}")),
            ("rustfmt.toml".to_owned(), "disable_all_formatting = true\n".to_owned()),
        ]);
        files.extend(sources.map(|(path, source)| (path, format!("// {NOTICE}\n\n{source}"))));
        files.iter().try_for_each(|(name, content)| update(&folder.join(name), content))
    }

    /// Makes the program depend on a package's bindings, with `modules` enabled besides those that are already.
    pub fn depend_on(&mut self, package: &str, modules: &BTreeSet<String>) -> Result<()> {
        let mut features = self.enabled(package);
        features.extend(modules.iter().map(|module| names::module(module)).filter(|module| module != INDEX));
        let location = Self::location(package);
        let dependency = &mut self.manifest["dependencies"][package];
        if dependency.is_none() {
            *dependency = value(InlineTable::from_iter([("path", location)]));
        } else if dependency.get("path").and_then(Item::as_str) != Some(&location) {
            return Err(Diagnostic::error(format!("{MANIFEST} already depends on another `{package}`"))
                .with_help(format!("remove that line, or give it `path = \"{location}\"`")));
        }
        if !features.is_empty() {
            dependency["features"] = value(Array::from_iter(features));
        }
        dependency.as_inline_table_mut().into_iter().for_each(InlineTable::fmt);
        update(&self.folder.join(MANIFEST), &self.manifest.to_string())
    }

    fn dependency(&self, name: &str) -> Option<&Item> {
        self.manifest.get("dependencies")?.get(name)
    }

    fn crate_manifest(&self, bindings: &Bindings) -> DocumentMut {
        let mut manifest = DocumentMut::new();
        let package = [("name", bindings.package.as_str()), ("version", "0.0.0"), ("edition", "2024")];
        manifest["package"] = Table::from_iter(package).into();
        manifest["package"]["publish"] = value(false);
        manifest["lib"] = Table::from_iter([("doctest", false), ("test", false)]).into();
        manifest["dependencies"] = Table::from_iter([(SDK, self.sdk_from_bindings())]).into();
        for package in bindings.requirements().keys() {
            manifest["dependencies"][package] = value(InlineTable::from_iter([("path", format!("../{package}"))]));
        }
        let features =
            bindings.modules.iter().map(|(name, module)| (if name == INDEX { "default" } else { name }, needs(module)));
        manifest["features"] = Table::from_iter(features).into();
        manifest
    }

    /// The program's own dependency on the SDK, as seen from a folder of bindings. Both must get the same crate.
    fn sdk_from_bindings(&self) -> toml_edit::Value {
        let mut dependency =
            self.dependency(SDK).cloned().unwrap_or_default().into_value().unwrap_or_else(|_| "*".into());
        if let Some(table) = dependency.as_inline_table_mut() {
            if let Some(path) = table.get("path").and_then(|path| path.as_str()) {
                table.insert("path", Path::new("../..").join(path).to_string_lossy().as_ref().into());
            }
            table.fmt();
        }
        dependency.decorated(" ", "")
    }
}

/// The features that a module's own feature turns on.
fn needs(module: &Module) -> Array {
    let foreign = module.foreign.iter().filter(|(_, module)| module != INDEX);
    module.siblings.iter().cloned().chain(foreign.map(|(package, module)| format!("{package}/{module}"))).collect()
}

fn update(path: &Path, content: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == content.as_bytes()) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content)).map_err(unwritable)
}

fn unwritable(error: std::io::Error) -> Diagnostic {
    Diagnostic::error("cannot write the bindings").caused_by(&error)
}
