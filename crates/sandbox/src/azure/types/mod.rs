//! What particular types of resource do beyond storing their bodies.

mod apps;
mod authorization;
mod clusters;
mod container_groups;
mod data;
mod identities;
mod machines;
mod network;
mod private_endpoints;
mod rules;
mod storage;
mod tags;
mod vaults;

use purlin_azure_catalogue::Method;
use serde_json::Value;

pub(super) use self::authorization::{built_in, built_in_list, check_unlocked};
pub(super) use self::storage::{ACCOUNT_TYPE, account_keys};
pub(super) use self::vaults::vault_data_plane;
use super::arm::Draft;
use super::cloud::Cloud;
use super::error::Outcome;
use super::id::Id;
use super::record::Record;

/// A call such as `listKeys`.
pub(super) struct Action<'a> {
    pub method: Method,
    pub owner: &'a Record,
    /// The path after the owner's id, in lower case.
    pub name: &'a str,
    pub body: &'a Value,
}

/// Checks a resource as its service would, and fills in what the service does.
pub(super) fn admit(cloud: &mut Cloud, draft: &mut Draft) -> Outcome {
    rules::check_name(cloud, draft)?;
    rules::keep_fixed_fields(draft)?;
    identities::assign(cloud, &mut draft.record)?;
    match draft.record.id.kind().as_str() {
        "microsoft.app/containerapps" => apps::container_app(cloud, draft)?,
        "microsoft.app/jobs" => apps::keep_secrets(draft),
        "microsoft.app/managedenvironments" => apps::environment(draft),
        "microsoft.authorization/roleassignments" => authorization::role_assignment(cloud, draft)?,
        "microsoft.compute/disks" => machines::disk(draft),
        "microsoft.compute/virtualmachines" => machines::machine(cloud, draft)?,
        "microsoft.containerinstance/containergroups" => container_groups::group(cloud, draft)?,
        "microsoft.containerregistry/registries" => data::registry(draft),
        "microsoft.containerservice/managedclusters" => clusters::cluster(cloud, draft)?,
        "microsoft.containerservice/managedclusters/agentpools" => clusters::pool(cloud, draft),
        "microsoft.keyvault/vaults" => vaults::vault(cloud, draft),
        "microsoft.keyvault/vaults/keys" => vaults::item(cloud, draft, "key"),
        "microsoft.keyvault/vaults/secrets" => vaults::item(cloud, draft, "secret"),
        "microsoft.managedidentity/userassignedidentities" => identities::user_assigned(draft),
        "microsoft.network/networkinterfaces" => network::interface(cloud, draft)?,
        "microsoft.network/networksecuritygroups/securityrules" => network::security_rule(cloud, draft)?,
        "microsoft.network/privateendpoints" => private_endpoints::endpoint(cloud, draft)?,
        "microsoft.network/privateendpoints/privatednszonegroups" => private_endpoints::zone_group(cloud, draft),
        "microsoft.network/publicipaddresses" => network::public_address(draft)?,
        "microsoft.network/virtualnetworks/subnets" => network::subnet(cloud, draft)?,
        "microsoft.operationalinsights/workspaces" => data::workspace(draft),
        "microsoft.sql/servers" => data::sql_server(draft),
        "microsoft.sql/servers/databases" => data::sql_database(draft),
        "microsoft.storage/storageaccounts" => storage::account(cloud, draft),
        "microsoft.storage/storageaccounts/blobservices/containers" => storage::container(cloud, draft),
        "microsoft.storage/storageaccounts/fileservices/shares" => storage::share(cloud, draft),
        "microsoft.web/serverfarms" => apps::plan(draft),
        "microsoft.web/sites" | "microsoft.web/sites/slots" => apps::site(cloud, draft)?,
        "microsoft.web/sites/config" | "microsoft.web/sites/slots/config" => apps::config(cloud, draft),
        "microsoft.web/staticsites" => apps::static_site(draft),
        _ => {}
    }

    Ok(())
}

/// Whether a path that looks like a resource's is an action.
pub(super) fn is_action(path: &Id) -> bool {
    path.is("Microsoft.KeyVault/vaults/accessPolicies") || path.is(tags::TYPE)
}

/// The result of an action that has a behaviour of its own; null for one that returns nothing.
pub(super) fn act(cloud: &mut Cloud, action: &Action) -> Option<Outcome<Value>> {
    if action.name.ends_with("checknameavailability") {
        return Some(Ok(rules::name_availability(cloud, action.body)));
    }
    if action.name == tags::PATH {
        return Some(Ok(tags::act(cloud, action)));
    }
    match action.owner.id.kind().as_str() {
        "microsoft.app/containerapps" | "microsoft.app/jobs" => apps::act_on_container_app(action).map(Ok),
        "microsoft.compute/virtualmachines" => machines::act(cloud, action),
        "microsoft.containerregistry/registries" => data::act_on_registry(action),
        "microsoft.containerservice/managedclusters" => clusters::act(cloud, action),
        "microsoft.keyvault/vaults" => vaults::act(cloud, action).map(Ok),
        "microsoft.storage/storageaccounts" => storage::act(cloud, action),
        _ => apps::publishing_credentials(action).map(Ok),
    }
}

/// Refuses a delete that the resource's service would refuse.
pub(super) fn check_removal(cloud: &Cloud, record: &Record) -> Outcome {
    match record.id.kind().as_str() {
        "microsoft.compute/disks" => machines::check_detached(record),
        "microsoft.network/networkinterfaces" => machines::check_unreserved(cloud, record),
        "microsoft.web/serverfarms" => apps::check_plan_unused(cloud, record),
        _ => Ok(()),
    }
}

/// Follows a resource's removal.
pub(super) fn removed(cloud: &mut Cloud, record: &Record) {
    match record.id.kind().as_str() {
        "microsoft.compute/virtualmachines" => machines::removed(cloud, record),
        "microsoft.containerservice/managedclusters" => clusters::removed(cloud, record),
        "microsoft.network/privateendpoints" => private_endpoints::removed(cloud, record),
        "microsoft.storage/storageaccounts/blobservices/containers" => super::blob::empty_container(cloud, &record.id),
        _ => {}
    }
}

/// Follows a failed operation on a resource.
pub(super) fn failed(cloud: &mut Cloud, id: &Id) {
    if id.is(machines::MACHINE_TYPE) {
        machines::reserve_interfaces(cloud, id);
    }
}
