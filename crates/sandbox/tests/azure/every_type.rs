//! Every type in the catalogue can be created, read and deleted.

use std::collections::HashSet;

use purlin_azure_catalogue::Method;
use purlin_azure_catalogue::arm::{self, Route, RouteKind, Shape};
use serde_json::{Value, json};

use crate::client::{Azure, GROUP, id, interface_in};

const GUID: &str = "00000000-0000-4000-8000-000000000000";

/// A value with only the required fields.
fn least(shape: &Shape) -> Value {
    match shape {
        Shape::String | Shape::Any => "text".into(),
        Shape::DateTime => "2030-01-01T00:00:00Z".into(),
        Shape::Integer | Shape::Number => 1.into(),
        Shape::Boolean => true.into(),
        Shape::Enum(known) => json!(known.first()),
        Shape::List(_) => json!([]),
        Shape::Map(_) => json!({}),
        Shape::Model(model) => {
            let required = model.get().fields.iter().filter(|field| field.required && !field.read_only);
            required.map(|field| (field.name.clone(), least(&field.shape))).collect()
        }
    }
}

/// The least body, or one that meets what the type's service asks beyond its model.
fn body(route: &Route) -> Value {
    let mut body = route.endpoint(Method::Put).unwrap().request.as_ref().map_or(json!({}), least);
    let subnet = id("Network/virtualNetworks/net/subnets/a");
    match route.resource_type.as_str() {
        "Microsoft.App/containerApps" => {
            body["properties"] = json!({"environmentId": id("App/managedEnvironments/base")})
        }
        "Microsoft.ContainerService/managedClusters" => {
            body["properties"] = json!({"agentPoolProfiles": [{"name": "a"}]})
        }
        "Microsoft.Compute/virtualMachines" => {
            body["properties"] =
                json!({"hardwareProfile": {"vmSize": "Standard_B1s"}, "storageProfile": {}, "networkProfile": {}});
        }
        "Microsoft.Network/networkInterfaces" => body = interface_in(&subnet),
        "Microsoft.Network/privateEndpoints" => body["properties"] = json!({"subnet": {"id": subnet}}),
        _ => {}
    }
    body
}

fn path(route: &Route) -> String {
    let name = if route.resource_type == "Microsoft.Authorization/roleAssignments" { GUID } else { "sample" };
    let segments =
        route.path.split('/').map(|segment| match segment.strip_prefix('{').map(|rest| rest.trim_end_matches('}')) {
            None => segment,
            Some("subscriptionId") => "1",
            Some(placeholder)
                if route.path.to_lowercase().contains(&format!("/resourcegroups/{{{placeholder}}}").to_lowercase()) =>
            {
                "Web"
            }
            Some(placeholder) if route.raw_placeholders.iter().any(|raw| raw == placeholder) => &GROUP[1..],
            Some(_) => name,
        });
    segments.collect::<Vec<_>>().join("/")
}

#[tokio::test]
async fn every_type_is_served_with_statuses_that_microsofts_clients_accept() {
    let azure = Azure::start().await;
    azure.subnet().await;
    azure.put(&id("App/managedEnvironments/base"), json!({})).await;
    let mut routes: Vec<_> = arm::provider_names().flat_map(|name| &arm::provider(name).unwrap().routes).collect();
    routes.retain(|route| {
        matches!(route.kind, RouteKind::Resource | RouteKind::Singleton) && route.endpoint(Method::Put).is_some()
    });
    // Locks would stop the deletes, and have a test of their own.
    routes
        .retain(|route| !route.resource_type.ends_with("/locks") && path(route).to_lowercase() != GROUP.to_lowercase());
    routes.sort_by_key(|route| path(route).matches('/').count());
    let mut seen = HashSet::new();
    routes.retain(|route| seen.insert(path(route).to_lowercase()));
    assert!(routes.len() > 500, "{}", routes.len());

    let mut wrong = Vec::new();
    let reads = routes.iter().map(|route| (route, Method::Get));
    let steps = routes.iter().map(|route| (route, Method::Put)).chain(reads);
    for (route, method) in steps.chain(routes.iter().rev().map(|route| (route, Method::Delete))) {
        let Some(endpoint) = route.endpoint(method) else { continue };
        let mut sent = Value::Null;
        if method == Method::Put {
            sent = body(route);
            if sent.is_object() {
                sent["location"] = "westus".into();
            }
        }
        let first = azure.send(method.as_str(), &path(route), sent).await;
        let is_accepted = endpoint.operation.statuses.contains(&first.status);
        let last = azure.finish(first).await;
        if !is_accepted || !last.code().is_empty() {
            wrong.push(format!("{} {}: {}", method.as_str(), route.resource_type, last.text));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
