//! Which package a request means.

use parking_lot::Mutex;
use purlin_model::{Diagnostic, PackageSpec, Result};
use purlin_wire::convert::{decode_checksums, decode_parameterization, non_empty};
use purlin_wire::proto::RegisterPackageRequest;

pub(super) struct Packages {
    installed: Vec<PackageSpec>,
    /// A package's reference is its index here.
    registered: Mutex<Vec<PackageSpec>>,
}

impl Packages {
    pub(super) fn new(installed: Vec<PackageSpec>) -> Self {
        Self { installed, registered: Mutex::default() }
    }

    /// The reference for a package. Equal requests get the same one.
    pub(super) fn register(&self, request: RegisterPackageRequest) -> Result<String> {
        if let Some(extension) = request.extension {
            return Err(Diagnostic::error(format!(
                "purlin does not support extension packages such as `{}`",
                extension.name
            )));
        }
        let package = PackageSpec {
            name: request.name,
            version: version(&request.version),
            download_url: non_empty(request.download_url),
            checksums: decode_checksums(request.checksums),
            parameterization: request.parameterization.map(decode_parameterization),
        };
        let mut registered = self.registered.lock();
        let index = registered.iter().position(|known| *known == package).unwrap_or_else(|| {
            registered.push(package);
            registered.len() - 1
        });
        Ok(index.to_string())
    }

    /// The package that `reference` names; or else `described`; or else, if that says nothing, the installed SDK's.
    pub(super) fn resolve(&self, reference: &str, described: PackageSpec) -> Result<Option<PackageSpec>> {
        if !reference.is_empty() {
            let registered = self.registered.lock();
            let package = reference.parse().ok().and_then(|index: usize| registered.get(index).cloned());
            let unknown =
                || Diagnostic::error(format!("the program uses package `{}` before registering it", described.name));
            package.map(Some).ok_or_else(unknown)
        } else if described == PackageSpec::named(&described.name) {
            Ok(self.installed.iter().find(|package| package.package_name() == described.name).cloned())
        } else {
            Ok(Some(described))
        }
    }
}

pub(super) fn version(text: &str) -> Option<String> {
    non_empty(text.trim_start_matches('v').to_owned())
}
