//! A cluster's own node group, and the roles that nodes may join with.

use purlin_model::{Properties, Result, Value};

use super::nodes::NodeGroup;
use super::roles;
use crate::args::Args;
use crate::scope::Scope;

/// The cluster's own arguments for its node group, with their names in `nodeGroupOptions`.
const NODE_SHORTHANDS: [(&str, &str); 13] = [
    ("desiredCapacity", "desiredCapacity"),
    ("gpu", "gpu"),
    ("instanceProfileName", "instanceProfileName"),
    ("instanceType", "instanceType"),
    ("maxSize", "maxSize"),
    ("minSize", "minSize"),
    ("nodeAmiId", "amiId"),
    ("nodeAssociatePublicIpAddress", "nodeAssociatePublicIpAddress"),
    ("nodePublicKey", "nodePublicKey"),
    ("nodeRootVolumeEncrypted", "nodeRootVolumeEncrypted"),
    ("nodeRootVolumeSize", "nodeRootVolumeSize"),
    ("nodeSubnetIds", "nodeSubnetIds"),
    ("nodeUserData", "nodeUserData"),
];

/// The roles that nodes may join with.
enum NodeRoles {
    None,
    Made,
    One(Value),
    Many(Value),
}

/// What [`NodeRoles`] came to.
#[derive(Default)]
pub(super) struct NodeIdentity {
    pub(super) roles: Value,
    /// The role of the cluster's own node group, if it has just one.
    pub(super) role: Value,
    pub(super) profile: Value,
}

/// The arguments for the cluster's own nodes.
pub(super) struct Nodes {
    roles: NodeRoles,
    pub(super) options: Properties,
    pub(super) group: Option<NodeGroup>,
    pub(super) group_tags: Value,
}

impl Nodes {
    pub(super) fn read(args: &mut Args, has_other_compute: bool) -> Result<Self> {
        args.at_most_one(&["instanceRole", "instanceRoles"])?;
        NODE_SHORTHANDS.iter().try_for_each(|(name, _)| args.at_most_one(&["nodeGroupOptions", name]))?;
        let given = if args.has("nodeGroupOptions") {
            args.object("nodeGroupOptions")?
        } else {
            args.split_off(&NODE_SHORTHANDS)
        };
        let is_skipped = args.flag("skipDefaultNodeGroup")?;
        let makes_role = args.switch("createInstanceRole")?.unwrap_or(!is_skipped);
        let roles = match (args.take("instanceRole"), args.take("instanceRoles")) {
            (Value::Null, Value::Null) if makes_role => NodeRoles::Made,
            (Value::Null, Value::Null) => NodeRoles::None,
            (Value::Null, roles) => NodeRoles::Many(roles),
            (role, _) => NodeRoles::One(role),
        };
        let (options, group) = (given.clone().rest(), NodeGroup::read(given)?);
        let group = (!is_skipped && !has_other_compute).then_some(group);
        if matches!(roles, NodeRoles::None | NodeRoles::Many(_))
            && group.as_ref().is_some_and(|group| !group.has_profile())
        {
            let error = args.error_at("instanceRole", "the cluster's own node group has no role");
            return Err(error.with_help("set `instanceRole` or `instanceProfileName`, or else `skipDefaultNodeGroup`"));
        }
        Ok(Self { roles, options, group, group_tags: args.take("nodeSecurityGroupTags") })
    }

    pub(super) async fn identity(&self, scope: &Scope, tags: &Value) -> Result<NodeIdentity> {
        let (role, needs_profile) = match &self.roles {
            NodeRoles::None => return Ok(NodeIdentity { roles: Value::Array(Vec::new()), ..NodeIdentity::default() }),
            NodeRoles::Many(roles) => return Ok(NodeIdentity { roles: roles.clone(), ..NodeIdentity::default() }),
            NodeRoles::One(role) => (role.clone(), self.group.is_some()),
            NodeRoles::Made => (roles::NODE.add(scope, tags).await?, true),
        };
        let name = self.options.get("instanceProfileName").cloned().unwrap_or_default();
        let profile = match needs_profile && !self.options.contains_key("instanceProfile") {
            true => roles::instance_profile(scope, &role, &name).await?,
            false => Value::Null,
        };
        Ok(NodeIdentity { roles: vec![role.clone()].into(), role, profile })
    }
}
