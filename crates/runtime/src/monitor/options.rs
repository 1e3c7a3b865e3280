//! Resource options in the form that transforms exchange. A registration's options are read through that form too.

use std::collections::BTreeMap;

use purlin_model::{Diagnostic, HookPoint, PackageSpec, ResourceOptions, Result, TypeToken};
use purlin_wire::convert::{self, non_empty, parse_all, parse_optional, text_or_empty, texts};
use purlin_wire::proto::{TransformInvokeOptions, TransformResourceOptions};
use purlin_wire::{Accepts, decode_value, encode_value};

use super::packages;

/// All but the parent, the package and the transforms.
pub(super) fn decode(options: TransformResourceOptions) -> Result<ResourceOptions> {
    let hooks = convert::decode_hooks(options.hooks);
    if hooks.contains_key(&HookPoint::OnError) {
        return Err(Diagnostic::error("purlin does not support `onError` hooks"));
    }
    let providers = options.providers.into_iter().map(|(package, provider)| Ok((package, provider.parse()?)));
    Ok(ResourceOptions {
        depends_on: parse_all(&options.depends_on)?,
        provider: parse_optional(&options.provider)?,
        providers: providers.collect::<Result<_>>()?,
        protect: options.protect,
        retain_on_delete: options.retain_on_delete,
        delete_before_replace: options.delete_before_replace,
        deleted_with: parse_optional(&options.deleted_with)?,
        replace_with: parse_all(&options.replace_with)?,
        aliases: options.aliases.into_iter().map(convert::decode_alias).collect::<Result<_>>()?,
        ignore_changes: parse_all(&options.ignore_changes)?,
        replace_on_changes: parse_all(&options.replace_on_changes)?,
        hide_diffs: parse_all(&options.hide_diff)?,
        replacement_trigger: decode_value(options.replacement_trigger.unwrap_or_default())?,
        additional_secret_outputs: options.additional_secret_outputs,
        import: non_empty(options.import),
        custom_timeouts: convert::decode_timeouts(options.custom_timeouts)?,
        hooks,
        ..ResourceOptions::default()
    })
}

/// All but the parent and the transforms. `accepts` says in which form the replacement trigger travels.
pub fn encode(options: &ResourceOptions, accepts: Accepts) -> TransformResourceOptions {
    let package = encode_package(options.package.as_ref());
    let trigger = Some(&options.replacement_trigger).filter(|trigger| !trigger.is_null());
    TransformResourceOptions {
        depends_on: texts(&options.depends_on),
        provider: text_or_empty(options.provider.as_ref()),
        providers: options
            .providers
            .iter()
            .map(|(package, provider)| (package.clone(), provider.to_string()))
            .collect(),
        version: package.version,
        plugin_download_url: package.plugin_download_url,
        plugin_checksums: package.plugin_checksums,
        protect: options.protect,
        retain_on_delete: options.retain_on_delete,
        delete_before_replace: options.delete_before_replace,
        deleted_with: text_or_empty(options.deleted_with.as_ref()),
        replace_with: texts(&options.replace_with),
        aliases: options.aliases.iter().map(convert::encode_alias).collect(),
        ignore_changes: texts(&options.ignore_changes),
        replace_on_changes: texts(&options.replace_on_changes),
        hide_diff: texts(&options.hide_diffs),
        replacement_trigger: trigger.map(|trigger| encode_value(trigger, accepts)),
        additional_secret_outputs: options.additional_secret_outputs.clone(),
        import: text_or_empty(options.import.as_ref()),
        custom_timeouts: convert::encode_timeouts(&options.custom_timeouts),
        hooks: convert::encode_hooks(&options.hooks),
    }
}

/// The package of `token`, as far as a request describes it.
pub(super) fn decode_package(
    token: &TypeToken,
    version: &str,
    download_url: &str,
    checksums: &BTreeMap<String, Vec<u8>>,
) -> PackageSpec {
    PackageSpec {
        version: packages::version(version),
        download_url: non_empty(download_url.to_owned()),
        checksums: convert::decode_checksums(checksums.clone()),
        ..PackageSpec::named(token.provided_package().unwrap_or(token.package()))
    }
}

pub(super) fn encode_package(package: Option<&PackageSpec>) -> TransformInvokeOptions {
    package.map_or_else(TransformInvokeOptions::default, |package| TransformInvokeOptions {
        provider: String::new(),
        version: text_or_empty(package.version.as_ref()),
        plugin_download_url: text_or_empty(package.download_url.as_ref()),
        plugin_checksums: convert::encode_checksums(&package.checksums),
    })
}

/// The package after a transform, which can neither see nor change a parameterized one.
pub(super) fn transformed_package(before: Option<PackageSpec>, after: PackageSpec) -> Option<PackageSpec> {
    let says_nothing = after == PackageSpec::named(&after.name);
    if says_nothing || before.as_ref().is_some_and(|package| package.parameterization.is_some()) {
        return before;
    }
    Some(after)
}
