//! The `pulumi:autonaming` setting.

use std::collections::BTreeMap;
use std::sync::Arc;

use purlin_model::{Autonaming, AutonamingRules, Diagnostic, Result, RunInfo, Seed, Urn};
use ring::digest::{Context, SHA256};
use serde::Deserialize;

use crate::ConfigPath;
use crate::document::Node;

const KEY: &str = "pulumi:autonaming";
const LONGEST_RANDOM_PART: usize = 256;
const ALPHABETS: [(&str, &str); 4] = [
    ("hex", "0123456789abcdef"),
    ("alphanum", "abcdefghijklmnopqrstuvwxyz0123456789"),
    ("string", "abcdefghijklmnopqrstuvwxyz"),
    ("num", "0123456789"),
];

/// The rules that a run's config sets. With no setting, every provider names objects its own way.
pub fn autonaming_rules(run: &RunInfo) -> Result<Arc<dyn AutonamingRules>> {
    let rules = run.config.get(KEY).map_or(Ok(Rules::default()), |text| Rules::read(text, run));
    Ok(Arc::new(rules.map_err(|problem| {
        Diagnostic::error(format!("`{KEY}` is not valid: {problem}"))
            .with_help("set a `mode` (default, verbatim or disabled), or a `pattern` such as `${name}-${hex(6)}`")
    })?))
}

/// One level of the setting, as written: the stack's, a provider's or a resource type's.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map")]
struct Section {
    mode: Option<Mode>,
    pattern: Option<String>,
    enforce: Option<bool>,
    #[serde(default)]
    providers: BTreeMap<String, Section>,
    #[serde(default)]
    resources: BTreeMap<String, Section>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Default,
    Verbatim,
    Disabled,
}

#[derive(Default)]
struct Rules {
    stack: Option<Rule>,
    /// By package name or by type token.
    specific: BTreeMap<String, Rule>,
}

enum Rule {
    Default,
    Disabled,
    Pattern { parts: Vec<Part>, enforce: bool },
}

enum Part {
    Text(String),
    Name,
    Random { alphabet: &'static str, length: usize },
    Uuid,
}

impl Rules {
    fn read(text: &str, run: &RunInfo) -> Result<Self, String> {
        let json = serde_json::from_str(text).map_err(|_| "it must be a map")?;
        let root: Section = serde_json::from_value(json).map_err(|error| error.to_string())?;
        if !root.resources.is_empty() {
            return Err("`resources` belongs under a provider in `providers`".into());
        }
        let mut specific = BTreeMap::new();
        for (package, provider) in &root.providers {
            specific.extend(provider.rule(run)?.map(|rule| (package.clone(), rule)));
            for (token, resource) in &provider.resources {
                let rule = resource.rule(run)?.ok_or_else(|| format!("`{token}` has no `mode` or `pattern`"))?;
                specific.insert(token.clone(), rule);
            }
        }
        Ok(Self { stack: root.rule(run)?, specific })
    }

    fn rule(&self, urn: &Urn) -> &Rule {
        let specific = self.specific.get(urn.type_name()).or_else(|| self.specific.get(urn.package()));
        specific.or(self.stack.as_ref()).unwrap_or(&Rule::Default)
    }
}

impl Section {
    fn rule(&self, run: &RunInfo) -> Result<Option<Rule>, String> {
        Ok(Some(match (self.mode, &self.pattern, self.enforce) {
            (None, None, None) => return Ok(None),
            (None, None, Some(_)) => return Err("`enforce` needs a `pattern`".into()),
            (None, Some(pattern), enforce) => {
                Rule::Pattern { parts: parse_pattern(pattern, run)?, enforce: enforce.unwrap_or(false) }
            }
            (Some(Mode::Default), None, None) => Rule::Default,
            (Some(Mode::Disabled), None, None) => Rule::Disabled,
            (Some(Mode::Verbatim), None, None) => Rule::Pattern { parts: vec![Part::Name], enforce: true },
            (Some(_), ..) => return Err("`mode` cannot be combined with `pattern` or `enforce`".into()),
        }))
    }
}

fn parse_pattern(mut rest: &str, run: &RunInfo) -> Result<Vec<Part>, String> {
    let mut parts = Vec::new();
    while let Some((text, tail)) = rest.split_once("${") {
        let (expression, tail) = tail.split_once('}').ok_or("a `${` in the pattern is not closed")?;
        parts.extend([Part::Text(text.to_owned()), parse_expression(expression, run)?]);
        rest = tail;
    }
    parts.push(Part::Text(rest.to_owned()));
    Ok(parts)
}

fn parse_expression(expression: &str, run: &RunInfo) -> Result<Part, String> {
    let random = || {
        let (function, length) = expression.strip_suffix(')')?.split_once('(')?;
        let alphabet = ALPHABETS.iter().find(|(name, _)| *name == function)?.1;
        Some(Part::Random { alphabet, length: length.parse().ok().filter(|n| (1..=LONGEST_RANDOM_PART).contains(n))? })
    };
    match (expression, expression.strip_prefix("config.")) {
        (_, Some(path)) => config_text(path, run).map(Part::Text),
        ("name", _) => Ok(Part::Name),
        ("uuid", _) => Ok(Part::Uuid),
        ("organization", _) => Ok(Part::Text(run.organization.clone())),
        ("project", _) => Ok(Part::Text(run.project.clone())),
        ("stack", _) => Ok(Part::Text(run.stack.clone())),
        _ => random().ok_or_else(|| format!("a pattern cannot hold `${{{expression}}}`")),
    }
}

fn config_text(path: &str, run: &RunInfo) -> Result<String, String> {
    let unset = || format!("the pattern uses `{path}`, which is not set");
    let parsed = ConfigPath::parse(path, &run.project).map_err(|error| error.message.clone())?;
    let value = run.config.0.get(&parsed.key.to_string()).ok_or_else(unset)?;
    if value.secret {
        return Err(format!("the pattern would put the secret `{path}` into names"));
    }
    if !parsed.is_nested() {
        return Ok(value.text.clone());
    }
    let setting = Node::from_json(&serde_json::from_str(&value.text).map_err(|_| unset())?);
    parsed.find(&setting).map(Node::config_text).ok_or_else(unset)
}

impl AutonamingRules for Rules {
    fn naming(&self, urn: &Urn, seed: &Seed) -> Autonaming {
        match self.rule(urn) {
            Rule::Default => Autonaming::Default,
            Rule::Disabled => Autonaming::Disabled,
            Rule::Pattern { parts, enforce } => {
                let name =
                    parts.iter().enumerate().map(|(place, part)| part.render(urn, &split(seed, place))).collect();
                if *enforce { Autonaming::Enforce(name) } else { Autonaming::Propose(name) }
            }
        }
    }

    fn repeats_names(&self, urn: &Urn) -> bool {
        match self.rule(urn) {
            Rule::Default => false,
            Rule::Disabled => true,
            Rule::Pattern { parts, .. } => parts.iter().all(|part| matches!(part, Part::Text(_) | Part::Name)),
        }
    }
}

impl Part {
    fn render(&self, urn: &Urn, seed: &Seed) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Name => urn.name().to_owned(),
            Self::Random { alphabet, length } => seed.text(alphabet, *length),
            Self::Uuid => {
                uuid::Builder::from_random_bytes(std::array::from_fn(|at| seed.0[at])).into_uuid().to_string()
            }
        }
    }
}

/// A seed for each part of a pattern, so that two random parts differ.
fn split(seed: &Seed, place: usize) -> Seed {
    let mut hash = Context::new(&SHA256);
    hash.update(&seed.0);
    hash.update(&(place as u64).to_le_bytes());
    hash.finish().as_ref().try_into().map_or(*seed, Seed)
}
