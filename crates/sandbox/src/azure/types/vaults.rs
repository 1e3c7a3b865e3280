//! Key vaults. Of their data plane, at `/vault/NAME/`, there is only the DELETE that ARM lacks for secrets and keys.

use hyper::Method;
use serde_json::{Value, json};

use super::Action;
use crate::azure::arm::{self, Draft};
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::Id;
use crate::azure::json::Json;
use crate::azure::message::{Reply, Request};

pub(super) const VAULT_TYPE: &str = "Microsoft.KeyVault/vaults";
const POLICIES: &str = "properties.accessPolicies";

fn vault_uri(cloud: &Cloud, id: &Id) -> String {
    format!("{}/vault/{}/", cloud.endpoint, id.first(8).name())
}

pub(super) fn vault(cloud: &Cloud, draft: &mut Draft) {
    draft.defaults(json!({"enableSoftDelete": true, "publicNetworkAccess": "Enabled", "accessPolicies": []}));
    draft.computed(json!({"vaultUri": vault_uri(cloud, &draft.record.id)}));
}

/// A `secret` or a `key`. Each write makes a new version.
pub(super) fn item(cloud: &Cloud, draft: &mut Draft, kind: &str) {
    let uri = format!("{}{kind}s/{}", vault_uri(cloud, &draft.record.id), draft.record.id.name());
    let versioned = format!("{uri}/{}", uuid::Uuid::new_v4().simple());
    draft.defaults(json!({"attributes": {"enabled": true}}));
    draft.computed(json!({format!("{kind}Uri"): uri, format!("{kind}UriWithVersion"): versioned}));
}

/// `accessPolicies/add`, `replace` and `remove`, which work on the permissions of the principals that they name.
pub(super) fn act(cloud: &mut Cloud, action: &Action) -> Option<Value> {
    let verb = action.name.strip_prefix("accesspolicies/")?;
    let mut policies = action.owner.body.items(POLICIES).to_vec();
    for given in action.body.items(POLICIES) {
        let is_same = |policy: &Value| ["objectId", "applicationId"].iter().all(|key| policy[key] == given[key]);
        match (verb, policies.iter().position(is_same)) {
            ("add", Some(at)) => drop(change_permissions(&mut policies[at], given, Vec::extend_from_slice)),
            ("remove", Some(at)) => {
                let had_none = given["permissions"].as_object().is_none_or(|kinds| kinds.is_empty());
                if change_permissions(&mut policies[at], given, |_, _| ()) == 0 || had_none {
                    policies.remove(at);
                }
            }
            ("remove", None) => {}
            (_, Some(at)) => policies[at] = given.clone(),
            (_, None) => policies.push(given.clone()),
        }
    }
    cloud.edit(&action.owner.id, |vault| vault.body.set(POLICIES, policies.as_slice()));
    Some(json!({"id": action.owner.id.join("accessPolicies").as_str(), "properties": {"accessPolicies": policies}}))
}

/// Takes the given permissions out of a policy, lets `then` add them back, and counts the permissions left.
fn change_permissions(policy: &mut Value, given: &Value, then: impl Fn(&mut Vec<Value>, &[Value])) -> usize {
    let mut left = 0;
    for path in ["keys", "secrets", "certificates", "storage"].map(|kind| format!("permissions.{kind}")) {
        let named = given.items(&path);
        let mut kept: Vec<_> = policy.items(&path).iter().filter(|held| !named.contains(held)).cloned().collect();
        then(&mut kept, named);
        left += kept.len();
        if !named.is_empty() {
            policy.set(&path, kept);
        }
    }
    left
}

pub(in crate::azure) fn vault_data_plane(cloud: &mut Cloud, request: &Request) -> Outcome<Reply> {
    arm::check_envelope(request)?;
    let path = Id::from_url_path(&request.path);
    let (&Method::DELETE, &[_, vault, kind @ ("secrets" | "keys"), name]) = (&request.method, &path.segments()[..])
    else {
        return Err(ArmError::not_simulated(format!("{} of {path}", request.method)));
    };
    let id = cloud.named(VAULT_TYPE, vault).map(|vault| vault.id.join(kind).join(name));
    let Some(id) = id.filter(|id| cloud.get(id).is_some()) else {
        let code = if kind == "keys" { "KeyNotFound" } else { "SecretNotFound" };
        return Err(ArmError::missing(code, format!("'{name}' was not found in vault '{vault}'.")));
    };
    arm::remove(cloud, &id);
    Ok(Reply::json(200, &json!({"id": format!("{}{path}", cloud.endpoint)})))
}
