//! The `options` of a resource or of a function call.

use std::time::Duration;

use purlin_model::{
    Alias, AliasParent, AliasSpec, CustomTimeouts, Diagnostic, PropertyPath, ProviderRef, ResourceOptions,
    ResourceReference, Result, Urn, Value, nearest,
};

use crate::functions::scalar_text;

/// The options whose values are expressions. The compiler reads `version` and `pluginDownloadURL` itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OptionName {
    AdditionalSecretOutputs,
    Aliases,
    CustomTimeouts,
    DeleteBeforeReplace,
    DeletedWith,
    DependsOn,
    HideDiffs,
    IgnoreChanges,
    Import,
    Parent,
    Protect,
    Provider,
    Providers,
    ReplaceOnChanges,
    ReplaceWith,
    ReplacementTrigger,
    RetainOnDelete,
}

/// Those of a function call come first.
pub(crate) const OPTIONS: [(&str, OptionName); 17] = [
    ("dependsOn", OptionName::DependsOn),
    ("parent", OptionName::Parent),
    ("provider", OptionName::Provider),
    ("additionalSecretOutputs", OptionName::AdditionalSecretOutputs),
    ("aliases", OptionName::Aliases),
    ("customTimeouts", OptionName::CustomTimeouts),
    ("deleteBeforeReplace", OptionName::DeleteBeforeReplace),
    ("deletedWith", OptionName::DeletedWith),
    ("hideDiffs", OptionName::HideDiffs),
    ("ignoreChanges", OptionName::IgnoreChanges),
    ("import", OptionName::Import),
    ("protect", OptionName::Protect),
    ("providers", OptionName::Providers),
    ("replaceOnChanges", OptionName::ReplaceOnChanges),
    ("replaceWith", OptionName::ReplaceWith),
    ("replacementTrigger", OptionName::ReplacementTrigger),
    ("retainOnDelete", OptionName::RetainOnDelete),
];
pub(crate) const INVOKE_OPTIONS: usize = 3;

impl OptionName {
    /// Sets this option. An empty value leaves it unset.
    pub(crate) fn apply(self, value: Value, options: &mut ResourceOptions) -> Result<()> {
        if value.is_null() {
            return Ok(());
        }
        self.set(value, options).map_err(|mut error| {
            let name = OPTIONS.iter().find(|(_, option)| *option == self).map_or("", |(name, _)| name);
            error.message = format!("option `{name}`: {}", error.message);
            error
        })
    }

    fn set(self, mut value: Value, options: &mut ResourceOptions) -> Result<()> {
        match self {
            Self::AdditionalSecretOutputs => options.additional_secret_outputs = each(&value, text)?,
            Self::Aliases => options.aliases = each(&value, alias)?,
            Self::CustomTimeouts => options.custom_timeouts = timeouts(&value)?,
            Self::DeleteBeforeReplace => options.delete_before_replace = Some(flag(&value)?),
            Self::DeletedWith => options.deleted_with = Some(urn(&value)?),
            Self::DependsOn => options.depends_on = each(&value, urn)?,
            Self::HideDiffs => options.hide_diffs = each(&value, path)?,
            Self::IgnoreChanges => options.ignore_changes = each(&value, path)?,
            Self::Import => options.import = Some(text(&value)?).filter(|id| !id.is_empty()),
            Self::Parent => options.parent = Some(urn(&value)?),
            Self::Protect => options.protect = Some(flag(&value)?),
            Self::Provider => options.provider = Some(provider(&value)?.1),
            Self::Providers => {
                let listed = value.as_object().map_or(value.clone(), |by_name| by_name.values().cloned().collect());
                options.providers = each(&listed, provider)?.into_iter().collect();
            }
            Self::ReplaceOnChanges => options.replace_on_changes = each(&value, path)?,
            Self::ReplaceWith => options.replace_with = each(&value, urn)?,
            Self::ReplacementTrigger => {
                value.drop_dependencies();
                options.replacement_trigger = value;
            }
            Self::RetainOnDelete => options.retain_on_delete = Some(flag(&value)?),
        }
        Ok(())
    }
}

fn expected(what: &str, found: &Value) -> Diagnostic {
    let error = Diagnostic::error(format!("expected {what}, found {}", found.kind_name()));
    if found.is_unknown() { error.with_help("an option must be known at preview") } else { error }
}

/// Reads a list, or one value as a list of one.
fn each<T>(value: &Value, read: fn(&Value) -> Result<T>) -> Result<Vec<T>> {
    let items = value.as_array().unwrap_or(std::slice::from_ref(value));
    items.iter().map(|item| read(&item.clone().secret_if(value.is_secret()))).collect()
}

fn flag(value: &Value) -> Result<bool> {
    scalar_text(value).and_then(|text| text.parse().ok()).ok_or_else(|| expected("`true` or `false`", value))
}

fn text(value: &Value) -> Result<String> {
    if value.is_secret() {
        return Err(Diagnostic::error("a secret cannot be used, as options are stored in plain text"));
    }
    scalar_text(value).ok_or_else(|| expected("a string", value))
}

fn path(value: &Value) -> Result<PropertyPath> {
    text(value)?.parse()
}

fn resource(value: &Value) -> Result<&ResourceReference> {
    match value.unmarked() {
        Value::Reference(resource) => Ok(resource),
        _ => Err(expected("a resource", value).with_help("write the resource as `${name}`, with no property")),
    }
}

fn urn(value: &Value) -> Result<Urn> {
    resource(value).map(|resource| resource.urn.clone())
}

/// A provider, and the package that it serves.
fn provider(value: &Value) -> Result<(String, ProviderRef)> {
    let ResourceReference { urn, id, .. } = resource(value)?;
    let package = urn.provided_package().ok_or_else(|| {
        Diagnostic::error(format!("`{}` is not a provider", urn.name()))
            .with_help("a provider's type is `pulumi:providers:<package>`")
    })?;
    Ok((package.to_owned(), ProviderRef { urn: urn.clone(), id: id.as_str().map(str::to_owned) }))
}

/// The fields of a map with these keys at most, in this order.
fn fields<const N: usize>(value: &Value, keys: [&str; N]) -> Result<[Option<Value>; N]> {
    let fields = value.as_object().ok_or_else(|| expected("a map", value))?;
    if let Some(key) = fields.keys().find(|key| !keys.contains(&key.as_str())) {
        let help = nearest(key, keys)
            .map_or_else(|| format!("it takes `{}`", keys.join("`, `")), |key| format!("did you mean `{key}`?"));
        return Err(Diagnostic::error(format!("`{key}` is not supported")).with_help(help));
    }
    Ok(keys.map(|key| {
        fields.get(key).filter(|field| !field.is_null()).map(|field| field.clone().secret_if(value.is_secret()))
    }))
}

fn timeouts(value: &Value) -> Result<CustomTimeouts> {
    let duration = |value: Value| {
        let written = text(&value)?;
        let duration = written.parse::<jiff::SignedDuration>().ok().and_then(|signed| Duration::try_from(signed).ok());
        duration.ok_or_else(|| {
            Diagnostic::error(format!("`{written}` is not a duration")).with_help("write it as `90s`, `5m` or `1h30m`")
        })
    };
    let [create, update, delete] =
        fields(value, ["create", "update", "delete"])?.map(|field| field.map(duration).transpose());
    // As in every SDK, a zero asks for the default.
    let set = |timeout: Option<Duration>| timeout.filter(|timeout| !timeout.is_zero());
    Ok(CustomTimeouts { create: set(create?), update: set(update?), delete: set(delete?) })
}

/// A URN, a former name, or a map of the parts that differed.
fn alias(value: &Value) -> Result<Alias> {
    if value.as_object().is_none() {
        let written = text(value)?;
        if written.starts_with("urn:") {
            return written.parse().map(Alias::Urn);
        }
        return Ok(Alias::Spec(AliasSpec { name: Some(written), ..AliasSpec::default() }));
    }
    let [whole, name, token, stack, project, parent, parent_urn, no_parent] =
        fields(value, ["urn", "name", "type", "stack", "project", "parent", "parentUrn", "noParent"])?;
    let optional = |field: Option<Value>| field.as_ref().map(text).transpose();
    if let Some(whole) = optional(whole)? {
        return whole.parse().map(Alias::Urn);
    }
    let parent = match parent.or(parent_urn) {
        Some(parent) if parent.as_str().is_some() => AliasParent::Urn(text(&parent)?.parse()?),
        Some(parent) => AliasParent::Urn(urn(&parent)?),
        None if no_parent.as_ref().map(flag).transpose()? == Some(true) => AliasParent::None,
        None => AliasParent::Same,
    };
    let token = optional(token)?.map(|token| token.parse()).transpose()?;
    Ok(Alias::Spec(AliasSpec {
        name: optional(name)?,
        token,
        stack: optional(stack)?,
        project: optional(project)?,
        parent,
    }))
}
