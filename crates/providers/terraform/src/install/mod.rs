//! Finds a provider's binary: in a mirror, or in a registry with its checksum verified and pinned.

mod lock;
mod registry;
mod versions;

use std::fmt;
use std::path::{Path, PathBuf};

use purlin_model::Diagnostic;

pub use registry::Registry;

pub(crate) const HASHICORP: &str = "hashicorp";
/// The registries that a mirror has a folder for.
const MIRRORED: [&str; 2] = ["registry.opentofu.org", "registry.terraform.io"];

/// One release of a provider.
#[derive(Clone, Copy, Debug)]
pub struct Release {
    pub namespace: &'static str,
    pub name: &'static str,
    pub version: &'static str,
}

impl Release {
    pub const fn hashicorp(name: &'static str, version: &'static str) -> Self {
        Self { namespace: HASHICORP, name, version }
    }

    /// `NAMESPACE/NAME`. As in Terraform, HashiCorp's namespace goes without saying.
    fn short_address(self) -> String {
        if self.namespace == HASHICORP { self.name.to_owned() } else { format!("{}/{}", self.namespace, self.name) }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "terraform-provider-{} {}", self.name, self.version)
    }
}

/// Where providers come from.
#[derive(Clone, Debug)]
pub enum Source {
    /// A folder in Terraform's unpacked mirror layout. Nothing is downloaded.
    Mirror(PathBuf),
    Registry(Registry),
}

impl Source {
    /// The path of the release's binary, downloaded first if need be.
    pub async fn binary(&self, release: Release) -> Result<PathBuf, Diagnostic> {
        match self {
            Self::Mirror(mirror) => in_mirror(mirror, release),
            Self::Registry(registry) => registry.binary(release).await,
        }
    }
}

fn in_mirror(mirror: &Path, release: Release) -> Result<PathBuf, Diagnostic> {
    let Release { namespace, name, version } = release;
    let (os, arch) = platform();
    let folders = MIRRORED.map(|host| mirror.join(format!("{host}/{namespace}/{name}/{version}/{os}_{arch}")));
    folders.iter().find_map(|folder| binary_in(folder, release)).ok_or_else(|| {
        Diagnostic::error(format!("the provider mirror has no {release}")).with_help(format!(
            "unpack it into {}, or unset PURLIN_PROVIDER_MIRROR to download it",
            folders[0].display()
        ))
    })
}

fn binary_in(folder: &Path, release: Release) -> Option<PathBuf> {
    let entries = std::fs::read_dir(std::path::absolute(folder).ok()?).ok()?;
    entries.flatten().map(|entry| entry.path()).filter(|path| is_binary(path, release)).min()
}

fn is_binary(path: &Path, release: Release) -> bool {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    file.starts_with(&format!("terraform-provider-{}", release.name))
}

/// This machine, in Go's words.
fn platform() -> (&'static str, &'static str) {
    use std::env::consts::{ARCH, OS};
    let arch = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    (if OS == "macos" { "darwin" } else { OS }, arch)
}
