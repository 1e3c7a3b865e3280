//! The outputs that an update leaves as they are.

use purlin_azure_catalogue::Resource;
use purlin_model::{Object, Properties, Value};

use super::diff;

/// Outputs that say which object this is.
const IDENTITY: [&str; 4] = ["id", "location", "name", "type"];

/// Outputs that Azure assigns when it makes an object, and that no update changes.
const ASSIGNED_ONCE: [&str; 18] = [
    "azurePortalFQDN",
    "clientId",
    "containerName",
    "customDomainVerificationId",
    "customerId",
    "defaultDomain",
    "defaultHostName",
    "fqdn",
    "fullyQualifiedDomainName",
    "loginServer",
    "primaryEndpoints",
    "primaryLocation",
    "principalId",
    "resourceGuid",
    "tenantId",
    "uniqueId",
    "url",
    "vmId",
];

/// Outputs that any write may change.
const VOLATILE: [&str; 4] = ["azureApiVersion", "etag", "provisioningState", "systemData"];

/// The outputs that are certain to keep their values. One that the object lacks is certain to be null.
pub(crate) fn certain_outputs(resource: &Resource, prior: &Object, inputs: &Properties) -> Properties {
    let changes = diff::between(resource, prior, inputs).changes;
    let changed = |name: &str| changes.iter().any(|change| change.path.root_key() == Some(name));
    let only_tags = changes.iter().all(|change| change.path.root_key() == Some("tags"));
    // An update with no change finishes a create, and may fill in anything.
    let state = prior.outputs.get("provisioningState").and_then(Value::as_str);
    let unfinished = changes.is_empty() || state.is_some_and(|state| !state.eq_ignore_ascii_case("Succeeded"));

    let is_certain = |name: &str| match name {
        _ if changed(name) || VOLATILE.contains(&name) || name.starts_with("lastModified") => false,
        _ if IDENTITY.contains(&name) => true,
        _ if unfinished => false,
        // A blob's digest is an input, but follows its source.
        "contentMd5" => !changed("source"),
        _ => only_tags || ASSIGNED_ONCE.contains(&name) || resource.inputs.property(name).is_some(),
    };
    let certain = resource.outputs.properties.iter().filter(|output| is_certain(&output.name));
    certain.map(|output| (output.name.clone(), prior.outputs.get(&output.name).cloned().unwrap_or_default())).collect()
}
