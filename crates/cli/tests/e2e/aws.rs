//! Programs that deploy to AWS: the real provider, against moto, with boto3 as the witness.

mod eks;
mod fargate;
mod full;
mod image;
mod provider;
mod settling;
mod simulator;

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::harness::{Lab, tool};

/// Gives a machine the providers, moto and buildah.
pub(crate) fn equipped(lab: Lab) -> Lab {
    lab.last_on_path(tool("moto/bin")).with_terraform_providers()
}

/// A Python project on the AWS SDKs.
fn python(lab: Lab) -> Lab {
    equipped(lab.virtualenv("python-aws"))
}

fn program(source: &str) -> Lab {
    python(Lab::python_program(&format!("import pulumi, pulumi_aws as aws, pulumi_awsx as awsx\n{source}\n")))
}

fn sandbox_variables(lab: &Lab) -> BTreeMap<String, String> {
    lab.ok("sandbox start aws");
    lab.sandbox_variables()
}

/// Runs a script that has `boto3` and `json`, against the sandbox, and returns the JSON that it prints.
#[track_caller]
fn boto(lab: &Lab, script: &str) -> Json {
    let mut python = lab.program(tool("moto/bin/python"));
    python.envs(sandbox_variables(lab)).arg("-c").arg(format!("import boto3, json\n{script}"));
    lab.execute(&mut python).succeeded().json()
}

/// How many objects of each kind the sandbox holds.
#[track_caller]
pub(crate) fn inventory(lab: &Lab) -> Json {
    boto(lab, include_str!("aws/inventory.py"))
}

fn outputs(lab: &Lab) -> Json {
    lab.ok("stack output --json --stack sandbox").json()
}

/// The first step for each resource that a preview changes, by `Type name`. A replacement is its `replace` step.
#[track_caller]
fn planned(lab: &Lab) -> BTreeMap<String, Json> {
    let preview = lab.ok("preview --sandbox --json").json();
    let steps = preview["steps"].as_array().unwrap().iter().filter(|step| {
        let (op, urn) = (step["op"].as_str().unwrap(), step["urn"].as_str().unwrap());
        op != "same" && !op.contains('-') && !urn.contains("::pulumi:")
    });
    steps.rev().map(|step| (label(step), step.clone())).collect()
}

/// What a preview would do to each resource that it changes.
#[track_caller]
fn operations(lab: &Lab) -> Json {
    planned(lab).into_iter().map(|(label, step)| (label, step["op"].clone())).collect()
}

fn label(resource: &Json) -> String {
    let (kind, name) = resource["urn"].as_str().unwrap().rsplit_once("::").unwrap();
    let token = kind.rsplit('$').next().unwrap();
    format!("{}{} {name}", if token.contains("awsx:") { "awsx." } else { "" }, token.rsplit(':').next().unwrap())
}

#[test]
fn all_four_wire_forms_give_the_same_children() {
    let lab = python(Lab::python_program(include_str!("aws/wire_forms.py")));
    const FORMS: [&str; 4] = ["plain", "listed", "leaf", "whole"];
    let labels = Vec::from_iter(planned(&lab).into_keys());
    for form in FORMS {
        assert_eq!(labels.iter().filter(|label| label.contains(form)).count(), 9, "{form} in {labels:?}");
    }

    lab.ok("up --sandbox --yes --skip-preview");
    let state = lab.ok("stack export --stack sandbox").json();
    let resources = state["deployment"]["resources"].as_array().unwrap();
    let find = |wanted: &str| resources.iter().find(|resource| label(resource) == wanted).unwrap();
    let logs = find("LogGroup logs");
    for form in FORMS {
        let task = find(&format!("TaskDefinition {form}"));
        let containers: Json = serde_json::from_str(task["inputs"]["containerDefinitions"].as_str().unwrap()).unwrap();
        let logging = json!({"logDriver": "awslogs", "options": {"awslogs-group": logs["outputs"]["name"]}});
        assert_eq!(containers, json!([{"name": "web", "image": "nginx", "logConfiguration": logging}]), "{form}");
        assert_eq!(task["dependencies"].as_array().unwrap().contains(&logs["urn"]), form != "plain", "{form}");
        assert_eq!(find(&format!("Service {form}"))["outputs"]["taskDefinition"], task["outputs"]["arn"]);
    }

    lab.write("wrong", "");
    let refusal = lab.fails("preview --sandbox");
    refusal.says_once("exactly one of `container` and `containers` must be set").says("taskDefinitionArgs");
    refusal.says("the fields that arrived: container, containers, cpu");
}
