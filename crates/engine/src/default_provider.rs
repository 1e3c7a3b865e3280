//! How a provider resource's name and inputs describe its package.

use purlin_model::{Config, PackageSpec, Parameterization, Properties, Value};

/// The input in which a provider's state keeps what is about its plugin and not for it.
const INTERNAL: &str = "__internal";
const VERSION: &str = "version";
const DOWNLOAD_URL: &str = "pluginDownloadURL";
const CHECKSUMS: &str = "pluginChecksums";
const PARAMETER: &str = "parameterization";
const BASE_NAME: &str = "name";

/// The name of the provider that serves resources which name none.
pub(crate) fn name(spec: &PackageSpec) -> String {
    let version = spec.package_version().map(|version| version.replacen('-', ".", 1).replace(['.', '+'], "_"));
    let url = spec.download_url.as_deref().map(|url| {
        let path = url.split('/').filter(|segment| !segment.is_empty()).collect::<Vec<_>>().join("/");
        path.replace(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c), "_")
    });
    ["default".to_owned()].into_iter().chain(version).chain(url).collect::<Vec<_>>().join("_")
}

/// A default provider's settings: the stack's config for its package.
pub(crate) fn settings(spec: &PackageSpec, config: &Config) -> Properties {
    config.namespace(spec.package_name())
}

/// Writes the package into a provider's inputs, so that a later run can load it from state alone.
pub(crate) fn describe(spec: &PackageSpec, inputs: &mut Properties) {
    let text = |text: &String| Value::from(text.as_str());
    let checksums = Value::object(spec.checksums.iter().map(|(platform, checksum)| (platform, text(checksum))));
    let parameterization = spec.parameterization.as_ref();
    let internal = [
        (DOWNLOAD_URL, spec.download_url.as_ref().map(text)),
        (CHECKSUMS, (!spec.checksums.is_empty()).then_some(checksums)),
        (PARAMETER, parameterization.map(|parameterization| text(&parameterization.value))),
        (BASE_NAME, parameterization.map(|_| text(&spec.name))),
        (VERSION, parameterization.and(spec.version.as_ref()).map(text)),
    ];
    inputs.insert(INTERNAL.into(), Value::object(internal.into_iter().filter_map(|(key, value)| Some((key, value?)))));
    inputs.extend(spec.package_version().map(|version| (VERSION.into(), version.into())));
}

/// The package that a provider's inputs describe.
pub(crate) fn package(name: &str, inputs: &Properties) -> PackageSpec {
    let text = |value: Option<&Value>| value.and_then(Value::as_str).map(str::to_owned);
    let internal = |key| inputs.get(INTERNAL).and_then(|internal| internal.get(key));
    let checksums = internal(CHECKSUMS).and_then(Value::as_object).into_iter().flatten();
    let version = text(inputs.get(VERSION)).map(|version| version.trim_start_matches('v').to_owned());
    let spec = PackageSpec {
        download_url: text(internal(DOWNLOAD_URL).or(inputs.get(DOWNLOAD_URL))),
        checksums: checksums
            .filter_map(|(platform, checksum)| Some((platform.clone(), text(Some(checksum))?)))
            .collect(),
        ..PackageSpec::named(name)
    };
    let Some(value) = text(internal(PARAMETER)) else { return PackageSpec { version, ..spec } };
    PackageSpec {
        name: text(internal(BASE_NAME)).unwrap_or_else(|| name.to_owned()),
        version: text(internal(VERSION)),
        parameterization: Some(Parameterization { name: name.to_owned(), version: version.unwrap_or_default(), value }),
        ..spec
    }
}

/// A provider's inputs as its package sees them.
pub(crate) fn config(inputs: &Properties) -> Properties {
    inputs.iter().filter(|(key, _)| *key != INTERNAL).map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// Checked config as inputs again. A package that drops the version from its config does not make state forget it.
pub(crate) fn inputs(mut checked: Properties, declared: &Properties) -> Properties {
    checked
        .extend([INTERNAL, VERSION].into_iter().filter_map(|key| Some((key.to_owned(), declared.get(key)?.clone()))));
    checked
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(version: &str, url: Option<&str>) -> PackageSpec {
        PackageSpec { version: Some(version.into()), download_url: url.map(Into::into), ..PackageSpec::named("dns") }
    }

    #[test]
    fn a_default_provider_is_named_for_its_version_and_source() {
        assert_eq!(name(&PackageSpec::named("dns")), "default");
        assert_eq!(name(&spec("3.29.0", None)), "default_3_29_0");
        assert_eq!(name(&spec("1.0.0-rc-1.2+abc", None)), "default_1_0_0_rc-1_2_abc");
        assert_eq!(name(&spec("1.0.0", Some("github://example.com/org/"))), "default_1_0_0_github__example.com_org");
    }

    #[test]
    fn a_package_can_be_loaded_from_its_provider_inputs() {
        let parameterization =
            Some(Parameterization { name: "zone".into(), version: "2.0.0".into(), value: "e30=".into() });
        let checksums = [("linux-amd64".to_owned(), "00ff".to_owned())].into();
        for spec in
            [spec("1.2.3", None), PackageSpec { parameterization, checksums, ..spec("1.2.3", Some("file://x")) }]
        {
            let mut inputs = Properties::new();
            describe(&spec, &mut inputs);
            assert_eq!(package(spec.package_name(), &inputs), spec);
        }
    }
}
