//! Conversions of names and options, which the wire carries as text that is empty when absent.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use purlin_model::{
    Alias, AliasParent, AliasSpec, CustomTimeouts, Diagnostic, HookBindings, HookPoint, Parameterization, PropertyPath,
    Result, Urn,
};

use crate::proto::alias::spec::Parent;
use crate::proto::{self, alias};

pub fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

pub fn parse_optional<T: FromStr<Err = Diagnostic>>(text: &str) -> Result<Option<T>> {
    (!text.is_empty()).then(|| text.parse()).transpose()
}

pub fn parse_all<T: FromStr<Err = Diagnostic>>(texts: &[String]) -> Result<Vec<T>> {
    texts.iter().filter(|text| !text.is_empty()).map(|text| text.parse()).collect()
}

pub fn text_or_empty(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn texts(values: impl IntoIterator<Item: Display>) -> Vec<String> {
    values.into_iter().map(|value| value.to_string()).collect()
}

pub fn decode_dependencies(lists: &BTreeMap<String, proto::UrnList>) -> Result<BTreeMap<String, Vec<Urn>>> {
    lists.iter().map(|(key, list)| Ok((key.clone(), parse_all(&list.urns)?))).collect()
}

pub fn encode_dependencies(lists: &BTreeMap<String, Vec<Urn>>) -> BTreeMap<String, proto::UrnList> {
    lists.iter().map(|(key, urns)| (key.clone(), proto::UrnList { urns: texts(urns) })).collect()
}

pub fn decode_alias(alias: proto::Alias) -> Result<Alias> {
    let spec = match alias.alias {
        Some(alias::Alias::Urn(urn)) => return urn.parse().map(Alias::Urn),
        Some(alias::Alias::Spec(spec)) => spec,
        None => return Err(Diagnostic::error("an alias has neither a URN nor any part of one")),
    };
    let parent = match spec.parent {
        Some(Parent::ParentUrn(urn)) => parse_optional(&urn)?.map_or(AliasParent::Same, AliasParent::Urn),
        Some(Parent::NoParent(true)) => AliasParent::None,
        Some(Parent::NoParent(false)) | None => AliasParent::Same,
    };
    Ok(Alias::Spec(AliasSpec {
        name: non_empty(spec.name),
        token: parse_optional(&spec.r#type)?,
        stack: non_empty(spec.stack),
        project: non_empty(spec.project),
        parent,
    }))
}

pub fn encode_alias(alias: &Alias) -> proto::Alias {
    let alias = match alias {
        Alias::Urn(urn) => alias::Alias::Urn(urn.to_string()),
        Alias::Spec(spec) => alias::Alias::Spec(alias::Spec {
            name: text_or_empty(spec.name.as_ref()),
            r#type: text_or_empty(spec.token.as_ref()),
            stack: text_or_empty(spec.stack.as_ref()),
            project: text_or_empty(spec.project.as_ref()),
            parent: match &spec.parent {
                AliasParent::Same => None,
                AliasParent::None => Some(Parent::NoParent(true)),
                AliasParent::Urn(urn) => Some(Parent::ParentUrn(urn.to_string())),
            },
        }),
    };
    proto::Alias { alias: Some(alias) }
}

pub fn decode_timeouts(timeouts: Option<proto::CustomTimeouts>) -> Result<CustomTimeouts> {
    let proto::CustomTimeouts { create, update, delete, read } = timeouts.unwrap_or_default();
    if !read.is_empty() {
        return Err(Diagnostic::error("purlin does not support the `read` custom timeout"));
    }
    Ok(CustomTimeouts { create: duration(&create)?, update: duration(&update)?, delete: duration(&delete)? })
}

fn duration(text: &str) -> Result<Option<Duration>> {
    if matches!(text, "" | "0") {
        return Ok(None);
    }
    match text.parse::<jiff::SignedDuration>().and_then(Duration::try_from) {
        Ok(duration) => Ok((!duration.is_zero()).then_some(duration)),
        Err(_) => Err(Diagnostic::error(format!("the custom timeout `{text}` is not a duration"))
            .with_help("write a duration as `90s`, `45m` or `1h30m`")),
    }
}

pub fn encode_timeouts(timeouts: &CustomTimeouts) -> Option<proto::CustomTimeouts> {
    let text = |limit: Option<Duration>| text_or_empty(limit.map(|limit| format!("{}s", limit.as_secs_f64())));
    (*timeouts != CustomTimeouts::default()).then(|| proto::CustomTimeouts {
        create: text(timeouts.create),
        update: text(timeouts.update),
        delete: text(timeouts.delete),
        read: String::new(),
    })
}

fn hook_lists(binding: &mut proto::HookBinding) -> [(HookPoint, &mut Vec<String>); 7] {
    [
        (HookPoint::BeforeCreate, &mut binding.before_create),
        (HookPoint::AfterCreate, &mut binding.after_create),
        (HookPoint::BeforeUpdate, &mut binding.before_update),
        (HookPoint::AfterUpdate, &mut binding.after_update),
        (HookPoint::BeforeDelete, &mut binding.before_delete),
        (HookPoint::AfterDelete, &mut binding.after_delete),
        (HookPoint::OnError, &mut binding.on_error),
    ]
}

pub fn decode_hooks(binding: Option<proto::HookBinding>) -> HookBindings {
    let mut binding = binding.unwrap_or_default();
    let bound = hook_lists(&mut binding).into_iter().filter(|(_, names)| !names.is_empty());
    bound.map(|(point, names)| (point, std::mem::take(names))).collect()
}

pub fn encode_hooks(hooks: &HookBindings) -> Option<proto::HookBinding> {
    let mut binding = proto::HookBinding::default();
    for (point, names) in hook_lists(&mut binding) {
        names.extend(hooks.get(&point).into_iter().flatten().cloned());
    }
    (!hooks.is_empty()).then_some(binding)
}

pub fn decode_checksums(checksums: BTreeMap<String, Vec<u8>>) -> BTreeMap<String, String> {
    checksums.into_iter().map(|(platform, sum)| (platform, hex::encode(sum))).collect()
}

pub fn encode_checksums(checksums: &BTreeMap<String, String>) -> BTreeMap<String, Vec<u8>> {
    checksums.iter().filter_map(|(platform, sum)| Some((platform.clone(), hex::decode(sum).ok()?))).collect()
}

pub fn decode_parameterization(parameter: proto::Parameterization) -> Parameterization {
    Parameterization {
        name: parameter.name,
        version: parameter.version,
        value: BASE64_STANDARD.encode(parameter.value),
    }
}

pub fn encode_parameterization(parameter: &Parameterization) -> Result<proto::Parameterization> {
    let Parameterization { name, version, value } = parameter.clone();
    let value = (BASE64_STANDARD.decode(value))
        .map_err(|_| Diagnostic::error(format!("the parameter of package `{name}` is not base64")))?;
    Ok(proto::Parameterization { name, version, value })
}

/// Fails with each of the problems that a provider found in some inputs.
pub fn fail_on(failures: impl IntoIterator<Item = proto::CheckFailure>) -> Result<()> {
    Diagnostic::fail_on(failures.into_iter().map(|proto::CheckFailure { property, reason }| {
        let mut problem = Diagnostic::error(reason);
        problem.property = parse_optional(&property).unwrap_or_else(|_| Some(PropertyPath::of(property)));
        problem
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_in_gos_notation() {
        for (text, seconds) in [("90s", 90.0), ("1h30m", 5400.0), ("1.5h", 5400.0), ("5m0s", 300.0), ("250ms", 0.25)] {
            assert_eq!(duration(text).unwrap(), Some(Duration::from_secs_f64(seconds)), "{text}");
        }
        assert_eq!(duration("0s").unwrap(), None);
        for text in ["soon", "10", "-5m"] {
            assert!(duration(text).unwrap_err().message.contains(text));
        }
    }

    #[test]
    fn options_survive_a_round_trip() {
        let urn: Urn = "urn:pulumi:dev::app::pkg:index:Thing::a".parse().unwrap();
        let parents = [AliasParent::Same, AliasParent::None, AliasParent::Urn(urn.clone())];
        let specs = parents.map(|parent| Alias::Spec(AliasSpec { name: Some("b".into()), parent, ..<_>::default() }));
        for alias in specs.into_iter().chain([Alias::Urn(urn)]) {
            assert_eq!(decode_alias(encode_alias(&alias)).unwrap(), alias);
        }
        let timeouts = CustomTimeouts { delete: Some(Duration::from_millis(1500)), ..<_>::default() };
        assert_eq!(decode_timeouts(encode_timeouts(&timeouts)).unwrap(), timeouts);
        let hooks = HookBindings::from([(HookPoint::AfterDelete, vec!["audit".to_owned()])]);
        assert_eq!(decode_hooks(encode_hooks(&hooks)), hooks);
    }
}
