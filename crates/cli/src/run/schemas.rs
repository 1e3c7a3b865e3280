//! What packages say about their types, for YAML programs, which have no SDK to say it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use purlin_azure_catalogue::Sdk;
use purlin_model::{Diagnostic, PackageSpec, Result, TypeToken, nearest};
use purlin_yaml::{Member, Role, Schemas};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::sync::Mutex;

use crate::providers::Packages;

pub(super) struct PackageSchemas {
    packages: Arc<Packages>,
    /// `None` for a built-in package.
    plugins: Mutex<HashMap<PackageSpec, Option<Schema>>>,
}

/// The little of a Pulumi schema that is needed.
#[derive(Deserialize)]
struct Schema {
    #[serde(default)]
    resources: BTreeMap<String, Described>,
    #[serde(default)]
    functions: BTreeMap<String, Described>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Described {
    #[serde(default)]
    is_component: bool,
    properties: Option<BTreeMap<String, IgnoredAny>>,
    /// A function's result.
    outputs: Option<Box<Described>>,
}

impl PackageSchemas {
    pub(super) fn new(packages: Arc<Packages>) -> Self {
        Self { packages, plugins: Mutex::default() }
    }
}

#[async_trait]
impl Schemas for PackageSchemas {
    async fn member(&self, package: &PackageSpec, role: Role, spellings: &[TypeToken]) -> Result<Option<Member>> {
        let mut plugins = self.plugins.lock().await;
        if !plugins.contains_key(package) {
            let json = self.packages.plugin_schema(package).await?;
            let schema = json.map(|json| serde_json::from_str(&json)).transpose().map_err(|error| {
                Diagnostic::error(format!("cannot read the schema of `{}`", package.name)).caused_by(&error)
            })?;
            plugins.insert(package.clone(), schema);
        }
        match (plugins.get(package).and_then(Option::as_ref), spellings.first()) {
            (Some(schema), Some(first)) => schema.member(role, first, spellings).map(Some),
            (None, Some(token)) if package.name == "azure-native" => azure(package, role, token),
            _ => Ok(None),
        }
    }
}

impl Schema {
    fn member(&self, role: Role, written: &TypeToken, spellings: &[TypeToken]) -> Result<Member> {
        let members = if role == Role::Resource { &self.resources } else { &self.functions };
        let exact = spellings.iter().find_map(|token| members.get_key_value(token.as_str()));
        let is_spelled = |token: &str| spellings.iter().any(|spelling| spelling.as_str().eq_ignore_ascii_case(token));
        let found = exact.or_else(|| members.iter().find(|(token, _)| is_spelled(token)));
        let (token, described) = found.ok_or_else(|| unknown(role, written, members.keys().map(String::as_str)))?;
        let outputs = described.outputs.as_deref().unwrap_or(described).properties.as_ref();
        Ok(Member {
            token: token.parse()?,
            component: described.is_component,
            outputs: outputs.map(|outputs| outputs.keys().cloned().collect()),
        })
    }
}

/// A type that the catalogue lacks for any reason but a slip is left for the provider to refuse, with its way out.
fn azure(package: &PackageSpec, role: Role, token: &TypeToken) -> Result<Option<Member>> {
    let major =
        package.version.as_ref().map(|version| version.split('.').next()?.parse().ok().and_then(Sdk::from_major));
    let Some(sdk) = major.unwrap_or(Some(Sdk::LATEST)) else { return Ok(None) };
    let outputs = match role {
        Role::Resource => sdk.resource(token.as_str()).map(|resource| &resource.outputs),
        Role::Function => sdk.function(token.as_str()).map(|function| &function.outputs),
    };
    if let Some(outputs) = outputs {
        let outputs = outputs.properties.iter().map(|property| property.name.clone());
        return Ok(Some(Member { token: token.clone(), component: false, outputs: Some(outputs.collect()) }));
    }
    let Some(namespace) = sdk.namespace(token.module()).filter(|_| sdk.exclusion(token.as_str()).is_none()) else {
        return Ok(None);
    };
    let error = match role {
        Role::Resource => unknown(role, token, namespace.resources.iter().map(|resource| resource.token.as_str())),
        Role::Function => unknown(role, token, namespace.functions.iter().map(|function| function.token.as_str())),
    };
    Err(error)
}

fn unknown<'a>(role: Role, written: &TypeToken, tokens: impl Iterator<Item = &'a str>) -> Diagnostic {
    let by_name: BTreeMap<&str, &str> =
        tokens.map(|token| (token.rsplit(':').next().unwrap_or(token), token)).collect();
    let noun = if role == Role::Resource { "resource type" } else { "function" };
    let mut error = Diagnostic::error(format!("there is no {noun} `{written}`"));
    error.help =
        nearest(written.name(), by_name.keys().copied()).map(|name| format!("did you mean `{}`?", by_name[name]));
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugins_schema_gives_the_token_the_kind_and_the_outputs() {
        let schema = r#"{
            "resources": {"p:net/ipSet:IPSet": {"isComponent": true, "properties": {"arn": {"type": "string"}}}},
            "functions": {"p:index:get": {"outputs": {"properties": {"id": {}}}}}
        }"#;
        let schema: Schema = serde_json::from_str(schema).unwrap();
        let find = |role, token: &str| schema.member(role, &token.parse().unwrap(), &[token.parse().unwrap()]);
        let found = find(Role::Resource, "p:net/iPSet:IPSet").unwrap();
        assert_eq!((found.token.as_str(), found.component), ("p:net/ipSet:IPSet", true));
        assert_eq!(found.outputs.unwrap(), ["arn"]);
        assert_eq!(find(Role::Function, "p:index:get").unwrap().outputs.unwrap(), ["id"]);
        assert_eq!(
            find(Role::Resource, "p:net:IPSte").unwrap_err().help.as_deref(),
            Some("did you mean `p:net/ipSet:IPSet`?")
        );
    }
}
