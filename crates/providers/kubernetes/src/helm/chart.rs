//! A chart on this machine, as a folder or a package.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use glob::{MatchOptions, Pattern};
use purlin_model::{Diagnostic, Result};
use ring::digest::{Context, SHA256};
use serde::Deserialize;

const METADATA: &str = "Chart.yaml";

/// By path within the chart.
type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Debug)]
pub(super) struct Chart {
    pub(super) path: PathBuf,
    pub(super) name: String,
    pub(super) version: String,
    /// Changes with the name or content of any file.
    pub(super) checksum: String,
    /// The dependencies that `charts/` lacks.
    pub(super) missing: Vec<String>,
    /// Whether a template may call `lookup`.
    pub(super) looks_up: bool,
    /// Whether it may ask which version of Kubernetes it is for, or which kinds are served.
    pub(super) asks_capabilities: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: String,
    version: String,
    kube_version: Option<String>,
    dependencies: Option<Vec<Dependency>>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
}

impl Metadata {
    fn parse(content: &[u8]) -> Result<Self, String> {
        let options = serde_saphyr::options! {
            duplicate_keys: serde_saphyr::options::DuplicateKeyPolicy::LastWins,
            with_snippet: false,
        };
        serde_saphyr::from_str_with_options(&String::from_utf8_lossy(content), options)
            .map_err(|error| error.to_string())
    }
}

impl Chart {
    pub(super) async fn load(path: PathBuf) -> Result<Self> {
        let loaded = tokio::task::spawn_blocking(move || Self::read(path)).await;
        loaded.map_err(|error| Diagnostic::error("cannot read the chart").caused_by(&error))?
    }

    /// Whether what it renders depends on the cluster.
    pub(super) fn needs_cluster(&self) -> bool {
        self.looks_up || self.asks_capabilities
    }

    fn read(path: PathBuf) -> Result<Self> {
        let unreadable = || Diagnostic::error(format!("cannot read the chart {}", path.display()));
        if path.is_dir() && !path.join(METADATA).exists() {
            return Err(unreadable().with_detail(format!("it has no {METADATA}")));
        }
        let files = if path.is_dir() { of_folder(&path) } else { fs_err::File::open(&path).and_then(of_package) };
        let files = files.map_err(|error| unreadable().caused_by(&error))?;
        let metadata = Metadata::parse(files.get(METADATA).map_or(&[][..], Vec::as_slice))
            .map_err(|error| unreadable().with_detail(format!("{METADATA}: {error}")))?;

        let vendored = vendored(&files);
        let dependencies = metadata.dependencies.into_iter().flatten().map(|dependency| dependency.name);
        Ok(Self {
            path,
            name: metadata.name,
            version: metadata.version,
            checksum: checksum(&files),
            missing: dependencies.filter(|name| !vendored.contains(name)).collect(),
            looks_up: mentions(&files, "lookup "),
            asks_capabilities: metadata.kube_version.is_some() || mentions(&files, ".Capabilities"),
        })
    }
}

/// The names of the charts in `charts/`. Helm goes by what each calls itself, and not by its file or folder.
fn vendored(files: &Files) -> Vec<String> {
    let name = |(path, content): (&String, &Vec<u8>)| {
        let metadata = match path.split('/').collect::<Vec<_>>()[..] {
            ["charts", _, METADATA] => Metadata::parse(content),
            ["charts", file] if file.ends_with(".tgz") => {
                Metadata::parse(of_package(content.as_slice()).ok()?.get(METADATA)?)
            }
            _ => return None,
        };
        Some(metadata.ok()?.name)
    };
    files.iter().filter_map(name).collect()
}

fn of_package(package: impl Read) -> io::Result<Files> {
    let mut files = Files::new();
    for entry in tar::Archive::new(GzDecoder::new(package)).entries()? {
        let mut entry = entry?;
        let name = entry.path()?.iter().skip(1).collect::<PathBuf>().to_string_lossy().into_owned();
        entry.read_to_end(files.entry(name).or_default())?;
    }
    Ok(files)
}

fn of_folder(root: &Path) -> io::Result<Files> {
    let rules = std::fs::read_to_string(root.join(".helmignore")).unwrap_or_default();
    let (mut files, mut folders) = (Files::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        for entry in fs_err::read_dir(root.join(&folder))? {
            let name = folder.join(entry?.file_name());
            let path = root.join(&name);
            match path.is_dir() {
                is_folder if is_ignored(&rules, &name, is_folder) => {}
                true => folders.push(name),
                false if path.is_file() => _ = files.insert(name.to_string_lossy().into_owned(), fs_err::read(path)?),
                false => {}
            }
        }
    }
    Ok(files)
}

/// A `.helmignore` that has an exception ignores nothing here: an upgrade too many is better than one too few.
fn is_ignored(rules: &str, name: &Path, is_folder: bool) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let base = name.file_name().map_or(name, Path::new);
    let matches = |rule: &str| {
        let bare = rule.trim_end_matches('/');
        let subject = if bare.contains('/') { name } else { base };
        let pattern = Pattern::new(bare.trim_start_matches('/'));
        (is_folder || bare == rule) && pattern.is_ok_and(|pattern| pattern.matches_path_with(subject, options))
    };
    let rules = || rules.lines().map(str::trim).filter(|rule| !rule.is_empty() && !rule.starts_with('#'));
    base == Path::new(".git") || (rules().any(matches) && !rules().any(|rule| rule.starts_with('!')))
}

/// Whether a template of the chart or of a dependency has this text.
fn mentions(files: &Files, text: &str) -> bool {
    files.iter().any(|(name, content)| {
        if name.contains("charts/") && name.ends_with(".tgz") {
            return of_package(content.as_slice()).is_ok_and(|files| mentions(&files, text));
        }
        name.contains("templates/") && String::from_utf8_lossy(content).contains(text)
    })
}

/// Of what is rendered alone: a dependency that is packed again, and the time in a lock file, change nothing.
fn checksum(files: &Files) -> String {
    let mut hash = Context::new(&SHA256);
    for (name, content) in files.iter().filter(|(name, _)| !name.ends_with("Chart.lock")) {
        let packed = name.ends_with(".tgz").then(|| of_package(content.as_slice()).ok()).flatten();
        let unpacked = packed.as_ref().map(checksum);
        let content = unpacked.as_ref().map_or(content.as_slice(), String::as_bytes);
        hash.update(format!("{name}\0{}\0", content.len()).as_bytes());
        hash.update(content);
    }
    hex::encode(hash.finish())
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::write::GzEncoder;

    use super::*;
    use crate::helm::scratch::write;

    #[test]
    fn the_checksum_follows_what_helm_reads() {
        let folder = tempfile::tempdir().unwrap();
        let after = |name: &str, content: &str| {
            write(&folder.path().join(name), content).unwrap();
            Chart::read(folder.path().to_owned()).unwrap()
        };
        after(METADATA, "name: store\nversion: 1.10\ndependencies: [{name: db}]");
        let first = after(".helmignore", "# Scraps\n*.bak\n/notes/\n");
        assert_eq!(
            (first.version.as_str(), &first.missing[..], first.looks_up),
            ("1.10", &["db".to_owned()][..], false)
        );
        for ignored in ["templates/a.bak", "notes/a", ".git/HEAD", "Chart.lock"] {
            assert_eq!(after(ignored, "1").checksum, first.checksum, "{ignored}");
        }
        let whole = after("charts/db/Chart.yaml", "name: db\nversion: 1.0.0");
        let second = after("charts/db/templates/notes", r#"{{ lookup "v1" "Secret" "" "" }}"#);
        assert!(whole.checksum != first.checksum && !whole.looks_up);
        assert!(second.checksum != whole.checksum && second.missing.is_empty() && second.looks_up);
    }

    #[test]
    fn a_dependency_is_known_by_the_name_that_it_gives_itself() {
        let folder = tempfile::tempdir().unwrap();
        let put = |name: &str, content: &[u8]| write(&folder.path().join(name), content).unwrap();
        put(METADATA, b"name: store\nversion: 1.0.0\ndependencies: [{name: db}, {name: cache}, {name: queue}]");
        put("charts/db-ha/Chart.yaml", b"name: db-ha\nversion: 1.0.0");
        put("charts/db-ha/charts/db/Chart.yaml", b"name: db\nversion: 1.0.0");
        put("charts/fork/Chart.yaml", b"name: cache\nversion: 1.0.0");
        put("queue/Chart.yaml", b"name: queue\nversion: 1.0.0");
        let mut package = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        package.append_path_with_name(folder.path().join("queue/Chart.yaml"), "queue/Chart.yaml").unwrap();
        put("charts/pinned.tgz", &package.into_inner().unwrap().finish().unwrap());
        assert_eq!(Chart::read(folder.path().to_owned()).unwrap().missing, ["db"]);
    }
}
