//! Creates whose outcome was lost.

use serde_json::{Value as Json, json};

use super::label;
use crate::harness::Lab;

/// Turns each resource that `locator` has an answer for back into a create whose outcome was lost. Returns how many.
pub(super) fn lose_outcomes(lab: &Lab, locator: impl Fn(&Json) -> Option<String>) -> usize {
    let mut state = lab.ok("stack export --stack sandbox").json();
    let resources = state["deployment"]["resources"].as_array().unwrap().iter().cloned();
    let (lost, mut kept): (Vec<_>, Vec<_>) = resources.partition(|resource| locator(resource).is_some());
    for resource in &mut kept {
        resource.as_object_mut().unwrap().retain(|key, _| !key.to_lowercase().ends_with("dependencies"));
    }
    let pending = lost.iter().map(|resource| {
        let mut intent = resource.clone();
        intent.as_object_mut().unwrap().retain(|key, _| key != "id" && key != "outputs");
        json!({"type": "creating", "resource": intent, "purlinLocator": locator(resource)})
    });
    state["deployment"]["pending_operations"] = pending.collect();
    state["deployment"]["resources"] = kept.into();
    lab.write("lost.json", state.to_string());
    lab.ok("stack import --stack sandbox --file lost.json");
    lost.len()
}

mod full {
    use std::collections::{BTreeMap, BTreeSet};
    use std::io::{BufRead, BufReader, Read, Write};
    use std::net::{TcpListener, TcpStream};

    use super::super::{boto, inventory, operations, outputs, program, python, sandbox_variables};
    use super::*;

    /// The locator that each create journalled, or null, by URN.
    fn locators(journal: &str) -> BTreeMap<String, Json> {
        let commits = journal.lines().filter_map(|line| serde_json::from_str::<Json>(line.split_once(' ')?.1).ok());
        let intents = commits.flat_map(|commit| commit["records"].as_array().unwrap().clone());
        let entry = |record: Json| {
            let intent = &record["begin"][1];
            Some((intent["resource"]["urn"].as_str()?.to_owned(), intent["purlinLocator"].clone()))
        };
        intents.filter_map(entry).collect()
    }

    #[test]
    fn objects_of_many_types_are_found_by_the_locators_that_their_creates_journalled() {
        let lab = python(Lab::python_program(include_str!("traceable.py")));
        lab.ok("up --sandbox --yes --skip-preview");
        let (ids, locators) = (outputs(&lab)["ids"].clone(), locators(&lab.read("journal")));
        let untraceable = locators.iter().filter(|(_, locator)| locator.is_null());
        let untraceable = BTreeSet::from_iter(untraceable.map(|(urn, _)| label(&json!({"urn": urn}))));
        assert_eq!(untraceable, ["Key", "RestApi", "UserPool"].map(|kind| format!("{kind} untraceable")).into());

        let lost = lose_outcomes(&lab, |resource| Some(locators.get(resource["urn"].as_str()?)?.as_str()?.into()));
        assert_eq!(lost, ids.as_array().unwrap().len());
        let found = lab.ok("up --sandbox --yes --skip-preview");
        assert_eq!(
            found.printed().matches("which an interrupted create had made").count(),
            lost,
            "{}",
            found.printed()
        );
        assert_eq!(outputs(&lab)["ids"], ids);
        assert_eq!(operations(&lab), json!({}));
    }

    /// Passes requests on to `endpoint`, and loses the reply to the first that mentions `action`.
    fn lossy_proxy(endpoint: &str, action: &'static str) -> String {
        let (listener, moto) = (TcpListener::bind("127.0.0.1:0").unwrap(), endpoint.replace("http://", ""));
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let mut to_lose = Some(action);
            for client in listener.incoming().flatten() {
                let (mut reader, mut head) = (BufReader::new(&client), String::new());
                while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head).unwrap_or(0) > 0 {}
                let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
                let Some(length) = length else { continue };
                let (mut server, mut reply) = (TcpStream::connect(&moto).unwrap(), Vec::new());
                std::io::copy(&mut head.as_bytes().chain(reader.take(length)), &mut server).unwrap();
                server.read_to_end(&mut reply).unwrap();
                if to_lose.take_if(|action| head.contains(*action)).is_none() {
                    (&client).write_all(&reply).unwrap();
                }
            }
        });
        url
    }

    #[test]
    fn a_create_that_collides_with_its_own_repeated_request_keeps_the_object() {
        let lab = program(
            "aws.dynamodb.Table('orders', hash_key='id', attributes=[{'name': 'id', 'type': 'S'}], billing_mode='PAY_PER_REQUEST')",
        );
        let mut variables = sandbox_variables(&lab);
        let proxy = lossy_proxy(&variables["AWS_ENDPOINT_URL"], "CreateTable");
        variables.insert("AWS_ENDPOINT_URL".into(), proxy);
        let run = |line: &str| lab.execute(lab.command(line).envs(&variables));
        lab.ok("stack init dev");
        run("up --yes --skip-preview").failed().says("Table already exists").says("is in the stack's state");
        run("up --yes --skip-preview").succeeded().says("1 updated");
        assert_eq!(inventory(&lab), json!({"tables": 1}));
    }

    #[test]
    fn a_type_with_no_recipe_is_found_by_its_identity() {
        let lab = program("aws.s3.BucketAcl('acl', bucket='site', acl='public-read')");
        boto(&lab, "print(json.dumps(boto3.client('s3').create_bucket(Bucket='site')))");
        lab.ok("up --sandbox --yes --skip-preview");
        assert_eq!(
            lose_outcomes(&lab, |resource| (label(resource) == "BucketAcl acl").then(|| "identity:any".into())),
            1
        );
        lab.ok("up --sandbox --yes --skip-preview").says("which an interrupted create had made");
    }
}
