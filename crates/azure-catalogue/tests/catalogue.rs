//! Holds the embedded data to its contract, and to facts that are known from Azure.

use std::collections::{BTreeSet, HashSet};
use std::process::Command;

use purlin_azure_catalogue::arm::{self, RouteKind};
use purlin_azure_catalogue::{AutoName, Method, Namespace, Object, Place, Property, Removal, Resource, Sdk, Type};

const GROUP: &str = "/subscriptions/s/resourceGroups/g";

fn namespaces() -> impl Iterator<Item = &'static Namespace> {
    Sdk::ALL.into_iter().flat_map(|sdk| sdk.namespace_names().filter_map(move |name| sdk.namespace(name)))
}

fn resources() -> impl Iterator<Item = &'static Resource> {
    namespaces().flat_map(|namespace| &namespace.resources)
}

fn resource(sdk: Sdk, name: &str) -> &'static Resource {
    sdk.resource(&format!("azure-native:{name}")).unwrap_or_else(|| panic!("{sdk:?} lacks {name}"))
}

fn object_in(ty: &Type) -> Option<&'static Object> {
    match ty {
        Type::Object(link) => Some(link.get()),
        Type::List(item) | Type::Map(item) => object_in(item),
        _ => None,
    }
}

/// The property at a dotted path, looking through lists.
fn at<'a>(object: &'a Object, path: &str) -> &'a Property {
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    let property = object.property(name.trim_end_matches("[*]")).unwrap_or_else(|| panic!("no property {path}"));
    if rest.is_empty() { property } else { at(object_in(&property.ty).expect("an object"), rest) }
}

fn body(path: &str) -> Place {
    Place::Body(path.split('.').map(str::to_owned).collect())
}

fn placeholders(path: &str) -> BTreeSet<&str> {
    path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}')).collect()
}

#[test]
fn every_namespace_is_there_for_the_current_sdks() {
    let expected = "app authorization compute containerinstance containerregistry containerservice keyvault \
                    managedidentity network operationalinsights resources sql storage web";
    for sdk in [Sdk::V2, Sdk::V3] {
        let missing: Vec<_> = expected.split(' ').filter(|name| sdk.namespace(name).is_none()).collect();
        assert_eq!(missing, [""; 0], "{sdk:?}");
    }
}

#[test]
fn every_placeholder_has_exactly_one_input() {
    let of_resources = resources().map(|it| (&it.token, &it.path, &it.inputs));
    let of_functions = namespaces().flat_map(|it| &it.functions).map(|it| (&it.token, &it.path, &it.inputs));
    for (token, path, inputs) in of_resources.chain(of_functions) {
        let mut unfilled = placeholders(path);
        for input in &inputs.properties {
            if let Place::Path(name) = &input.place {
                assert!(unfilled.remove(name.as_str()), "{token}: {name}");
            }
        }
        unfilled.remove("subscriptionId");
        assert!(unfilled.is_empty(), "{token}: {unfilled:?}");
    }
}

#[test]
fn no_two_inputs_share_a_place_and_every_link_resolves() {
    let mut pending: Vec<&Object> = resources().map(|it| &it.inputs).collect();
    let mut seen = HashSet::new();
    while let Some(object) = pending.pop() {
        let mut places: Vec<&Place> = Vec::new();
        for property in &object.properties {
            assert_eq!(object.property(&property.name), Some(property));
            assert!(!places.contains(&&property.place), "{}.{}", object.name, property.name);
            places.extend((property.place != Place::Unmapped).then_some(&property.place));
            if let Type::Enum(link) = property.ty {
                assert!(!link.get().values.is_empty());
            }
            pending.extend(object_in(&property.ty).filter(|inner| seen.insert(std::ptr::from_ref(*inner))));
        }
    }
}

#[test]
fn name_patterns_compile_and_replacing_paths_exist() {
    let mut patterns = BTreeSet::new();
    for resource in resources() {
        let rule = resource.naming.iter().map(|naming| &naming.rule);
        patterns.extend(rule.clone().filter_map(|rule| rule.pattern.clone()));
        patterns.extend(rule.filter_map(|rule| Some(format!("[{}]", rule.alphabet.as_ref()?))));
        for path in &resource.replace_on_change {
            at(&resource.inputs, path);
        }
    }
    let invalid: Vec<_> = patterns.iter().filter(|pattern| regex::Regex::new(pattern).is_err()).collect();
    assert!(invalid.is_empty(), "{invalid:#?}");
}

#[test]
fn the_arm_view_serves_every_url_of_the_sdk_view() {
    let of_resources = resources().flat_map(|it| {
        [(it, it.path.clone(), it.put.method), (it, format!("{}{}", it.path, it.read_suffix), it.read.method)]
    });
    let of_resources = of_resources.map(|(it, path, method)| (&it.token, path, &it.inputs, method));
    let functions = Sdk::V3.namespace_names().filter_map(|name| Sdk::V3.namespace(name)).flat_map(|it| &it.functions);
    let of_functions = functions.map(|it| (&it.token, it.path.clone(), &it.inputs, it.call.method));
    let mut unserved = BTreeSet::new();
    for (token, mut path, inputs, method) in of_resources.chain(of_functions) {
        if path.starts_with("/{") {
            path = format!("{GROUP}/{}", path.splitn(3, '/').nth(2).expect("more than a scope"));
        }
        for input in &inputs.properties {
            if let Place::Path(name) = &input.place {
                let example = match name.as_str() {
                    "recordType" => Some("A"),
                    "endpointType" => Some("AzureEndpoints"),
                    _ => input.default.as_ref().and_then(|it| it.as_str()),
                };
                path = path.replace(&format!("{{{name}}}"), example.unwrap_or("x"));
            }
        }
        if arm::route(&path).and_then(|found| found.route.endpoint(method)).is_none() {
            unserved.insert((token, method));
        }
    }
    assert!(unserved.is_empty(), "{unserved:#?}");
}

#[test]
fn each_sdk_has_its_own_api_version() {
    let versions = Sdk::ALL.map(|sdk| resource(sdk, "storage:StorageAccount").api_version.as_str());
    assert_eq!(versions, ["2021-02-01", "2022-09-01", "2024-01-01"]);
}

#[test]
fn a_versioned_token_has_its_own_api_version() {
    let account = resource(Sdk::V2, "storage/v20230101:StorageAccount");
    assert_eq!(account.token, "azure-native:storage/v20230101:StorageAccount");
    assert_eq!(account.api_version, "2023-01-01");
    assert_eq!(at(&account.inputs, "sku.name").place, body("name"));
    let keys = Sdk::V2.function("azure-native:storage/v20230101:listStorageAccountKeys").expect("the function");
    assert_eq!((keys.api_version.as_str(), keys.call.method), ("2023-01-01", Method::Post));
    assert_eq!(resource(Sdk::V2, "containerservice/v20230502preview:ManagedCluster").api_version, "2023-05-02-preview");
    assert_eq!(Sdk::V2.resource("azure-native:storage/v19990101:StorageAccount"), None);
}

#[test]
fn renamed_and_flattened_inputs_are_placed() {
    let account = &resource(Sdk::V3, "storage:StorageAccount").inputs;
    assert_eq!(at(account, "enableHttpsTrafficOnly").place, body("properties.supportsHttpsTrafficOnly"));
    assert_eq!(at(account, "networkRuleSet").place, body("properties.networkAcls"));
    assert_eq!(at(account, "identity.userAssignedIdentities").ty, Type::ListAsMap);
    let cluster = &resource(Sdk::V3, "containerservice:ManagedCluster").inputs;
    assert_eq!(at(cluster, "autoScalerProfile.scanInterval").place, body("scan-interval"));
    let group = &resource(Sdk::V1, "containerinstance:ContainerGroup").inputs;
    assert_eq!(at(group, "containers.image").place, body("properties.image"));
    assert_eq!(at(group, "identity.userAssignedIdentities").ty, Type::Map(Box::new(Type::Any)));
    let extension = &resource(Sdk::V3, "compute:VirtualMachineExtension").inputs;
    assert_eq!(at(extension, "type").place, body("properties.type"));
}

#[test]
fn secrets_and_sub_resources_are_marked() {
    for sdk in [Sdk::V2, Sdk::V3] {
        let password = at(&resource(sdk, "containerservice:ManagedCluster").inputs, "windowsProfile.adminPassword");
        assert!(password.secret && password.never_returned);
        let key = at(&resource(sdk, "containerinstance:ContainerGroup").inputs, "volumes.azureFile.storageAccountKey");
        assert!(key.secret && key.never_returned);
        assert!(at(&resource(sdk, "network:VirtualNetwork").inputs, "subnets").sub_resources);
        assert!(at(&resource(sdk, "keyvault:Vault").inputs, "properties.accessPolicies").sub_resources);
    }
}

#[test]
fn names_and_removal_follow_the_kind_of_resource() {
    let auto = |name| resource(Sdk::V3, name).naming.as_ref().map(|naming| naming.auto);
    assert_eq!(auto("resources:ResourceGroup"), Some(AutoName::Random));
    assert_eq!(auto("storage:FileShare"), Some(AutoName::Copy));
    assert_eq!(auto("authorization:RoleAssignment"), Some(AutoName::Uuid));
    assert_eq!(auto("storage:BlobServiceProperties"), None);
    let service = resource(Sdk::V3, "storage:BlobServiceProperties");
    assert_eq!(at(&service.inputs, "blobServicesName").default, Some("default".into()));
    assert!(matches!(service.removal, Removal::Reset(_)));
    assert_eq!(resource(Sdk::V3, "web:WebAppApplicationSettings").read_suffix, "/list");
}

#[test]
fn a_token_that_is_left_out_has_a_reason() {
    assert_eq!(Sdk::V3.resource("azure-native:resources:Resource"), None);
    assert!(Sdk::V3.exclusion("azure-native:resources:Resource").is_some());
    for token in ["", "azure-native:", "azure-native:nowhere:Thing", "aws:s3/bucket:Bucket"] {
        assert_eq!((Sdk::V3.resource(token), Sdk::V3.exclusion(token)), (None, None));
    }
}

#[test]
fn arm_routes_have_kinds_statuses_and_shapes() {
    let route = |path: &str| arm::route(&format!("{GROUP}{path}")).unwrap_or_else(|| panic!("{path}")).route;
    let account = route("/providers/microsoft.storage/STORAGEACCOUNTS/a");
    assert_eq!(
        (account.kind, account.resource_type.as_str()),
        (RouteKind::Resource, "Microsoft.Storage/storageAccounts")
    );
    let put = account.endpoint(Method::Put).expect("a PUT");
    assert_eq!((put.operation.statuses.as_slice(), put.operation.long_running), (&[200, 202][..], true));
    let properties = put.response.as_ref().and_then(|it| it.model()?.field("properties")?.shape.model());
    assert!(properties.and_then(|it| it.field("primaryEndpoints")).is_some_and(|it| it.read_only));

    assert_eq!(route("").resource_type, "Microsoft.Resources/resourceGroups");
    assert_eq!(route("/providers/Microsoft.Storage/storageAccounts").kind, RouteKind::Collection);
    assert_eq!(route("/providers/Microsoft.Storage/storageAccounts/a/listKeys").kind, RouteKind::Action);
    assert_eq!(route("/providers/Microsoft.Storage/storageAccounts/a/blobServices/default").kind, RouteKind::Singleton);
    let assignment = route("/providers/Microsoft.Web/sites/w/providers/Microsoft.Authorization/roleAssignments/r");
    assert_eq!(assignment.resource_type, "Microsoft.Authorization/roleAssignments");
    assert!(arm::provider_names().all(|name| arm::provider(name).is_some_and(|it| !it.routes.is_empty())));
}

#[test]
fn the_generator_passes_its_own_tests() {
    let output = Command::new("python3")
        .args(["-B", "-m", "unittest", "discover", "--start-directory", "tests"])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/azure-catalogue"))
        .output()
        .expect("python3 is on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
