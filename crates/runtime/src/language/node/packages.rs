//! Installing what `package.json` lists.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, Events, Result, SourcePosition};
use serde::Deserialize;

use crate::language::Install;
use crate::language::stamp::{Inventory, Stamp};
use crate::language::tool::{self, Tool};
use crate::launcher::Site;

const MANIFEST: &str = "package.json";

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Manager {
    #[default]
    Auto,
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

/// Each manager's command and lock file.
const MANAGERS: [(Manager, &str, &str); 4] = [
    (Manager::Pnpm, "pnpm", "pnpm-lock.yaml"),
    (Manager::Yarn, "yarn", "yarn.lock"),
    (Manager::Bun, "bun", "bun.lock"),
    (Manager::Npm, "npm", "package-lock.json"),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    version: String,
    package_manager: String,
    dependencies: BTreeMap<String, String>,
    dev_dependencies: BTreeMap<String, String>,
}

impl Manifest {
    fn read(file: &Path) -> Result<Self> {
        let unreadable = Diagnostic::error(format!("cannot read `{}`", file.display()));
        let text = std::fs::read_to_string(file).map_err(|error| unreadable.clone().caused_by(&error))?;
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            let position =
                error.line().try_into().ok().map(|line| SourcePosition { file: file.into(), line, column: None });
            unreadable.caused_by(&error).at(position)
        })
    }

    /// Development dependencies may be left out on purpose, so only their versions are checked.
    fn inventory(&self, directory: &Path) -> Inventory {
        let needed = self.dependencies.iter().map(|dependency| (dependency, true));
        let unmet = needed.chain(self.dev_dependencies.iter().map(|dependency| (dependency, false))).find(
            |((name, range), needed)| match locate(directory, name).map(|folder| Self::read(&folder.join(MANIFEST))) {
                Some(installed) => installed.is_ok_and(|installed| admits(range, &installed.version) == Some(false)),
                None => *needed,
            },
        );
        unmet.map_or(Inventory::Sufficient, |((name, range), _)| Inventory::Lacks(format!("{name}@{range}")))
    }
}

/// `None` for a range that is more than one plain comparison, which is left to the package manager.
fn admits(range: &str, version: &str) -> Option<bool> {
    let exact = if range.starts_with(|c: char| c.is_ascii_digit()) { "=" } else { "" };
    Some(format!("{exact}{range}").parse::<semver::Comparator>().ok()?.matches(&version.parse().ok()?))
}

/// The folder that Node would load a package from.
pub(super) fn locate(directory: &Path, name: &str) -> Option<PathBuf> {
    let mut folders = directory.ancestors().map(|folder| folder.join("node_modules").join(name));
    folders.find(|folder| folder.join(MANIFEST).is_file())?.canonicalize().ok()
}

pub(super) async fn install(site: &Site, chosen: Manager, install: Install, events: &Events) -> Result<()> {
    let Some(file) = site.find_upwards(MANIFEST) else { return Ok(()) };
    let manifest = Manifest::read(&file)?;
    let package = file.parent().unwrap_or(&site.directory);

    // The nearest lock file says which manager is in use, and where a workspace keeps its packages.
    let candidates = || MANAGERS.iter().filter(|(manager, ..)| chosen == Manager::Auto || chosen == *manager);
    let locked = package
        .ancestors()
        .find_map(|folder| Some((candidates().find(|(.., lock)| folder.join(lock).is_file())?, folder)));
    let declared = || candidates().find(|(_, name, _)| manifest.package_manager.split('@').next() == Some(name));
    let unlocked = || declared().or(candidates().next_back()).map(|manager| (manager, package));
    let Some(((_, name, lock), workspace)) = locked.or_else(unlocked) else { return Ok(()) };

    let own = package.join("node_modules");
    let shared = workspace.join("node_modules");
    let folder = if own.exists() || !shared.exists() { own } else { shared };
    let found = if locate(package, "@pulumi/pulumi").is_none() && !folder.exists() {
        Inventory::Absent
    } else {
        manifest.inventory(package)
    };
    let stamp = Stamp::new(&folder, vec![file.clone(), workspace.join(lock)]);
    if !stamp.wants_install(install, &found, workspace, events) {
        return Ok(());
    }
    let manager = tool::find(name, "install it, or choose another with the `packagemanager` option in Pulumi.yaml")?;
    tool::announce(events, format!("Installing {MANIFEST} with {name}"));
    let installer = Tool::new(manager, package, "cannot install the program's Node.js packages")
        .args(["install"])
        .args((*name == "npm").then_some(["--no-audit", "--no-fund"]).into_iter().flatten())
        .showing(&["added ", "changed ", "Packages: ", "+ ", "[1/", "[2/", "[3/", "[4/", "Done in "]);
    stamp.record(async { installer.run(events).await.map(drop) }).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_ranges_are_decided_and_others_left_to_the_manager() {
        for (range, expected) in
            [("^3.0.0", true), ("3.248.0", true), ("3.1.0", false), ("~3.247.0", false), ("3", true)]
        {
            assert_eq!(admits(range, "3.248.0"), Some(expected), "{range}");
        }
        for range in ["latest", "file:../sdk", "workspace:*", ">=2 <3", "^2 || ^3"] {
            assert_eq!(admits(range, "3.248.0"), None, "{range}");
        }
    }
}
