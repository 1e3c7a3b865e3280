//! The slow tests.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::settling::lose_outcomes;
use super::{boto, equipped, fargate, inventory, operations, outputs, planned, python, sandbox_variables};
use crate::harness::{Lab, repository, tool, wait_until};

#[test]
fn the_name_tables_are_current_and_map_99_percent() {
    let mut generate = Command::new("python3");
    generate.current_dir(repository("")).args(["-B", "-m", "tools.bridge", "--check"]);
    let printed = Lab::new().execute(&mut generate).succeeded().stdout;
    let shares = Vec::from_iter(
        printed.lines().filter_map(|line| line.split_once('(')?.1.strip_suffix("%)")?.parse::<f64>().ok()),
    );
    assert!(shares.len() == 9 && shares[..3].iter().all(|share| *share >= 99.0), "{printed}");
}

#[test]
fn the_typescript_fargate_goes_through_its_whole_life() {
    let lab = equipped(Lab::example("fargate-ts"));
    lab.link("node_modules", &tool("node-aws/node_modules"));
    fargate::lifecycle(&lab, "index.ts");
}

#[test]
fn fargate_leaves_no_orphan_when_killed() {
    let lab = python(Lab::example("fargate"));
    let mut seeded = fastrand::Rng::with_seed(398);
    let mut kill = |command: &str, step: &str| {
        let (steps, delay) = (seeded.usize(3..10), Duration::from_millis(seeded.u64(..300)));
        let mut run = lab.spawn(format!("{command} --sandbox --yes --skip-preview"));
        wait_until("the kill point", || run.has_ended() || run.printed().matches(step).count() >= steps);
        std::thread::sleep(delay);
        assert!(!run.has_ended(), "{}", run.printed());
        run.kill();
    };
    (0..4).for_each(|_| kill("up", " creating "));
    lab.ok("up --sandbox --yes --skip-preview");
    assert_eq!(inventory(&lab), fargate::deployed());
    fargate::assert_serves(&lab, "v1");
    assert_eq!(operations(&lab), json!({}));

    kill("destroy", " deleting ");
    lab.ok("destroy --sandbox --yes --skip-preview");
    assert_eq!(inventory(&lab), json!({}));
}

#[test]
fn common_types_are_created_updated_replaced_imported_and_deleted() {
    const TYPES: usize = 23;
    let lab = python(Lab::python_program(include_str!("common_types.py")));
    let step = |phase: Json, expected: &str| {
        lab.write("phase.json", phase.to_string());
        let ops = operations(&lab);
        assert_eq!(ops.as_object().unwrap().values().filter(|op| *op == expected).count(), TYPES, "{expected}: {ops}");
        lab.ok("up --sandbox --yes --skip-preview").never_says("hunter2");
        assert_eq!(operations(&lab), json!({}), "after {expected}");
    };
    let contents = || {
        let ids = &outputs(&lab)["ids"];
        let (bucket, function) = (&ids["bucket"], &ids["function"]);
        let page = format!("boto3.client('s3').get_object(Bucket={bucket}, Key='page.html')['Body'].read().decode()");
        let code =
            format!("boto3.client('lambda').get_function(FunctionName={function})['Configuration']['CodeSha256']");
        boto(&lab, &format!("print(json.dumps([{page}, {code}]))"))
    };

    step(json!({"word": "one"}), "create");
    let (created, first) = (inventory(&lab), contents());
    step(json!({"word": "two"}), "update");
    let second = contents();
    assert!(first[0] == "<p>one</p>" && second[0] == "<p>two</p>" && first[1] != second[1], "{first} {second}");
    assert!(lab.files_containing("hunter2-").is_empty());

    step(json!({"word": "two", "moved": true}), "replace");
    assert_eq!((inventory(&lab), contents()), (created.clone(), second));

    let ids = outputs(&lab)["ids"].clone();
    assert_eq!(lose_outcomes(&lab, locators(&lab)), TYPES - 2);
    lab.ok("up --sandbox --yes --skip-preview");
    assert_eq!((&inventory(&lab), &outputs(&lab)["ids"]), (&created, &ids));

    lab.write("phase.json", json!({"word": "two", "moved": true, "retain": true}).to_string());
    lab.ok("up --sandbox --yes --skip-preview");
    lab.ok("destroy --sandbox --yes --skip-preview");
    step(json!({"word": "two", "moved": true, "ids": ids}), "import");
    assert_eq!((inventory(&lab), &outputs(&lab)["ids"]), (created, &ids));

    lab.ok("destroy --sandbox --yes --skip-preview");
    assert_eq!(inventory(&lab), json!({}));
}

#[test]
fn component_options_reach_the_children() {
    let lab = python(Lab::python_program(include_str!("options.py")));
    let steps = planned(&lab);
    let inputs = |label: &str| {
        &steps.get(label).unwrap_or_else(|| panic!("no {label} in {:?}", steps.keys()))["newState"]["inputs"]
    };
    let count = |kind: &str| steps.keys().filter(|label| label.starts_with(kind)).count();

    assert_eq!(
        [count("Subnet "), count("NatGateway "), count("Eip "), count("Route "), count("VpcEndpoint ")],
        [6, 1, 1, 4, 1]
    );
    assert_eq!(inputs("Subnet net-data-2")["cidrBlock"], "10.8.130.0/24");
    assert_eq!(
        inputs("Subnet net-data-2")["tags"],
        json!({"Name": "net-data-2", "SubnetType": "Isolated", "team": "web"})
    );
    assert_eq!(
        [&inputs("Listener edge-0")["protocol"], &inputs("Listener edge-1")["port"]],
        [&json!("HTTPS"), &json!(80)]
    );
    assert_eq!(inputs("LoadBalancer edge")["securityGroups"], json!(["sg-1"]));
    assert_eq!(inputs("LifecyclePolicy images")["policy"]["rules"][1]["selection"]["tagStatus"], "any");

    let task = inputs("TaskDefinition job");
    assert_eq!([&task["cpu"], &task["memory"]], ["1024", "2048"]);
    assert!(
        task["containerDefinitions"]
            .as_str()
            .unwrap()
            .contains(r#""awslogs-group":"shared","awslogs-region":"eu-west-1""#)
    );
    assert_eq!(
        [count("LogGroup "), count("Role "), count("RolePolicyAttachment job-task-"), count("SecurityGroup ")],
        [0, 1, 1, 0]
    );
}

/// How each of the common types is found. A zone cannot be searched for, and a subscription's ARN is random.
fn locators(lab: &Lab) -> impl Fn(&Json) -> Option<String> {
    let script = "print(json.dumps({tag['ResourceId']: tag['Value'] for tag in boto3.client('ec2').describe_tags()['Tags'] if tag['Key'] == 'purlin:create'}))";
    let tokens = boto(lab, script);
    move |resource| {
        let kind = resource["type"].as_str()?;
        let is_traceable =
            kind.starts_with("aws:") && !kind.ends_with(":Zone") && !kind.ends_with(":TopicSubscription");
        let by_tag = tokens[resource["id"].as_str()?].as_str().map(|token| format!("tag:{token}"));
        is_traceable.then(|| by_tag.unwrap_or_else(|| "name:any".into()))
    }
}

/// A name as both sides have it: no case, no underscores, no plural.
fn stem(name: &str) -> String {
    name.replace('_', "").to_lowercase().trim_end_matches(['e', 's']).to_owned()
}

#[test]
fn plans_agree_with_opentofu_on_nested_blocks_and_sets() {
    let lab = python(Lab::python_program(include_str!("nested.py")));
    let variables = sandbox_variables(&lab);
    let tofu = |arguments: &[&str]| {
        let mut tofu = lab.program(tool("terraform/env/bin/tofu"));
        tofu.envs(&variables).env("HTTP_PROXY", &variables["AWS_ENDPOINT_URL"]).env("GOGC", "400").args(arguments);
        lab.execute(&mut tofu).succeeded()
    };
    // The program also writes each of its resources to `main.tf.json`.
    lab.ok("up --sandbox --yes --skip-preview");
    tofu(&["init", &format!("-plugin-dir={}", tool("terraform/mirror").display())]);
    tofu(&["apply", "-auto-approve"]);
    lab.write("after", "");
    let ours = planned(&lab);
    tofu(&["plan", "-refresh=false", "-out=plan"]);
    let theirs = tofu(&["show", "-json", "plan"]).json();

    let mut verdicts = BTreeSet::new();
    for resource in theirs["resource_changes"].as_array().unwrap() {
        let (name, change) = (resource["name"].as_str().unwrap(), &resource["change"]);
        let (verdict, fields): (_, BTreeSet<_>) = match change["actions"].as_array().unwrap().as_slice() {
            [only] if only == "no-op" => ("same", BTreeSet::new()),
            [_] => {
                let differs =
                    |(key, before): &(&String, &Json)| change["after"].get(key).is_some_and(|after| after != *before);
                (
                    "update",
                    change["before"].as_object().unwrap().iter().filter(differs).map(|(key, _)| stem(key)).collect(),
                )
            }
            _ => (
                "replace",
                change["replace_paths"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|path| stem(path[0].as_str().unwrap()))
                    .collect(),
            ),
        };
        let step =
            ours.iter().find(|(label, _)| label.ends_with(&format!(" {name}"))).map_or(&Json::Null, |(_, step)| step);
        let reasons = step[if verdict == "replace" { "replaceReasons" } else { "diffReasons" }].as_array();
        let reasons = reasons.into_iter().flatten().map(|key| stem(key.as_str().unwrap())).collect();
        assert_eq!((step["op"].as_str().unwrap_or("same"), reasons), (verdict, fields), "{name}");
        verdicts.insert(verdict);
    }
    assert_eq!(verdicts, ["replace", "same", "update"].into());
}
