//! The names whose values are known before the program runs: its settings, and `pulumi`.

use std::collections::HashMap;
use std::sync::Arc;

use purlin_model::{ConfigValue, Diagnostic, Result, RunInfo, Value};
use purlin_project::document::{Kind, Node, Typed};
use purlin_project::{ConfigType, Declaration};

use crate::YamlProgram;

pub(super) const BUILT_IN: &str = "pulumi";

pub(super) fn constants(program: &YamlProgram, run: &RunInfo) -> Result<HashMap<String, Arc<Value>>> {
    let mut constants = HashMap::new();
    for (key, setting) in &run.config.0 {
        let value = Arc::new(Value::from(infer(&setting.text).to_json()).secret_if(setting.secret));
        let own = key.strip_prefix(&run.project).and_then(|rest| rest.strip_prefix(':'));
        constants.extend(own.into_iter().chain([key.as_str()]).map(|name| (name.to_owned(), value.clone())));
    }
    let mut problems = Vec::new();
    for declared in declarations(program)? {
        match declared_value(&declared, run.config.0.get(&declared.key.to_string()), run) {
            Ok(value) => {
                let value = Arc::new(value);
                constants.extend([declared.key.to_string(), declared.name].map(|name| (name, value.clone())));
            }
            Err(problem) => problems.push(problem.at(declared.position)),
        }
    }
    Diagnostic::fail_on(problems)?;
    let built_in = [
        ("cwd", &*program.directory().to_string_lossy()),
        ("rootDirectory", &program.project.root().to_string_lossy()),
        ("organization", &run.organization),
        ("project", &run.project),
        ("stack", &run.stack),
    ]
    .map(|(name, text)| (name, text.into()));
    constants.insert(BUILT_IN.to_owned(), Arc::new(Value::object(built_in)));
    Ok(constants)
}

/// Those of the project, and those that only a program has: the older `configuration`, and `config` in its own file.
fn declarations(program: &YamlProgram) -> Result<Vec<Declaration>> {
    let (document, project) = (&program.document, &program.project);
    let own_config = document.root().get("config").filter(|_| document.path() != project.path());
    let mut declarations = project.declarations.clone();
    for section in own_config.into_iter().chain(document.root().get("configuration")) {
        declarations.extend(Declaration::read_all(document, section, &project.name)?);
    }
    Ok(declarations)
}

fn declared_value(declared: &Declaration, setting: Option<&ConfigValue>, run: &RunInfo) -> Result<Value> {
    let key = declared.key.short(&run.project);
    let text = setting.map(|setting| setting.text.clone()).or(declared.default.as_ref().map(Node::config_text));
    let text = text.ok_or_else(|| {
        Diagnostic::error(format!("stack `{}` has no value for `{key}`", run.stack))
            .with_help(format!("run `purlin config set --stack {} {key} VALUE`", run.stack))
    })?;
    let is_text =
        |default: &Node| matches!(&default.kind, Kind::Scalar(scalar) if matches!(scalar.typed(), Typed::Text(_)));
    let implied = declared.default.as_ref().map_or(declared.secret, is_text).then_some(ConfigType::String);
    let node = match declared.kind.clone().or(implied) {
        Some(kind) => {
            kind.conform(&Node::string(text)).ok_or_else(|| Diagnostic::error(format!("`{key}` must be {kind}")))?
        }
        None => infer(&text),
    };
    Ok(Value::from(node.to_json()).secret_if(declared.secret || setting.is_some_and(|setting| setting.secret)))
}

/// The value of a setting that has no type. It is a string unless it reads back the same as something else.
fn infer(text: &str) -> Node {
    match serde_json::from_str::<serde_json::Value>(text) {
        Ok(json) if json.is_array() || json.is_object() => Node::from_json(&json),
        Ok(json) if Node::from_json(&Node::unquoted(text).to_json()).text() == Some(text) && !json.is_string() => {
            Node::unquoted(text)
        }
        _ => Node::string(text),
    }
}
