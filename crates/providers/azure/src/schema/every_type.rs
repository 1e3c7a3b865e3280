//! What must hold for every type in the catalogue.

use purlin_azure_catalogue::{Object as Shape, Place, Resource, Sdk, Type};
use purlin_model::{Autonaming, CheckRequest, Object, Properties, PropertyPath, Seed, Value};

use super::address::Template;
use super::{diff, drift, mapping, naming};

/// Reports every type for which `test` has a complaint.
fn for_every_type(test: impl Fn(&'static Resource) -> Result<(), String>) {
    let namespaces =
        Sdk::ALL.into_iter().flat_map(|sdk| sdk.namespace_names().filter_map(move |name| sdk.namespace(name)));
    let resources: Vec<_> = namespaces.flat_map(|namespace| &namespace.resources).collect();
    let complain = |resource: &&'static Resource| Some(format!("{}: {}", resource.token, test(resource).err()?));
    let complaints: Vec<_> = resources.iter().filter_map(complain).collect();
    assert!(resources.len() > 500 && complaints.is_empty(), "{}", complaints.join("\n"));
}

/// A value for every input in the body, down to `depth`.
fn sample(shape: &Shape, depth: usize) -> Properties {
    let in_body = shape.properties.iter().filter(|property| matches!(property.place, Place::Body(_)));
    in_body.filter_map(|property| Some((property.name.clone(), value(&property.ty, &property.name, depth)?))).collect()
}

fn value(ty: &Type, name: &str, depth: usize) -> Option<Value> {
    Some(match ty {
        Type::String | Type::Enum(_) => name.into(),
        Type::Integer | Type::Number => 7.into(),
        Type::Boolean => true.into(),
        Type::Any => Value::object([("any", name.into())]),
        Type::ListAsMap => Value::from_iter([name]),
        Type::List(item) => Value::from_iter([value(item, name, depth)?]),
        Type::Map(item) => Value::object([("key", value(item, name, depth)?)]),
        Type::Object(shape) => sample(shape.get(), depth.checked_sub(1)?).into(),
    })
}

#[test]
fn inputs_survive_the_way_to_azure_and_back_and_show_no_drift() {
    for_every_type(|resource| {
        let inputs = sample(&resource.inputs, 3);
        let body = mapping::encode(&resource.inputs, &inputs);
        let mut lost = purlin_model::diff::between(&inputs, &mapping::decode(&resource.inputs, &body));
        lost.retain(|change| change.kind != purlin_model::ChangeKind::Add);
        let known = Object { id: String::new(), outputs: mapping::decode(&resource.outputs, &body), inputs };
        lost.extend(diff::between(resource, &known, &drift::refreshed(resource, &known, &body)).changes);
        if lost.is_empty() { Ok(()) } else { Err(format!("{lost:?}")) }
    });
}

#[test]
fn an_id_gives_back_the_inputs_that_made_it() {
    for_every_type(|resource| {
        let in_path = resource.inputs.properties.iter().filter(|input| matches!(input.place, Place::Path(_)));
        let inputs = in_path.map(|input| (input.name.clone(), input.name.as_str().into())).collect();
        let template = Template::of(resource);
        let path = template.expand(&inputs, "s").map_err(|error| error.to_string())?;
        let address = template.parse(&path.to_string()).map_err(|error| error.to_string())?;
        let again = template.expand(&template.inputs(&address), path.subscription_id().unwrap_or("s"));
        if again.as_ref() == Ok(&path) { Ok(()) } else { Err(format!("{path} became {again:?}")) }
    });
}

#[test]
fn an_awkward_logical_name_still_gives_a_legal_name() {
    for_every_type(|resource| {
        let is_version_number =
            resource.naming.as_ref().is_some_and(|naming| naming.input == "policyDefinitionVersion");
        let request = CheckRequest {
            inputs: &Properties::new(),
            prior: None,
            seed: Seed([3; 32]),
            autonaming: Autonaming::Default,
        };
        ["x", &"9 My_odd.name-".repeat(30)].iter().try_for_each(|logical| {
            match naming::apply(resource, logical, &request, &mut Properties::new()) {
                Err(error) if !is_version_number => Err(error.to_string()),
                _ => Ok(()),
            }
        })
    });
}

#[test]
fn every_path_that_replaces_can_be_read() {
    for_every_type(|resource| {
        resource
            .replace_on_change
            .iter()
            .try_for_each(|path| path.parse::<PropertyPath>().map(drop).map_err(|e| e.to_string()))
    });
}
