//! The `aws.eks.Cluster`, with the roles and the security group that it needs first.

use futures::join;
use purlin_model::{Properties, PropertyPath, ResourceOptions, Result, Value};
use serde_json::json;

use super::access::Access;
use super::network::{Network, cluster_security_group};
use super::{named, roles};
use crate::args::{Args, block, derive, first, merged, merged_maps, properties};
use crate::scope::Scope;

/// The arguments of a cluster that shape its control plane.
pub(super) struct Settings {
    inputs: Properties,
    endpoints: Properties,
    addresses: Properties,
    role: Value,
    group: Value,
    group_tags: Value,
    tags: Value,
    auto_mode: Option<AutoMode>,
    pub(super) makes_security_groups: bool,
}

struct AutoMode {
    makes_node_role: bool,
    compute: Value,
}

/// Each field is a resource, or null.
pub(super) struct ControlPlane {
    pub(super) cluster: Value,
    pub(super) role: Value,
    pub(super) group: Value,
    pub(super) auto_mode_role: Value,
}

impl Settings {
    pub(super) fn read(args: &mut Args, access: &Access) -> Result<Self> {
        let auto_mode = AutoMode::read(args.object("autoMode")?)?;
        if auto_mode.is_some() && !access.has_entries() {
            let error = args.error_at("autoMode", "Auto Mode needs access entries");
            return Err(error.with_help("set `authenticationMode` to `API` or `API_AND_CONFIG_MAP`"));
        }
        if args.has("publicAccessCidrs") && args.peek("endpointPublicAccess").as_bool() == Some(false) {
            return Err(args.error_at("publicAccessCidrs", "the public endpoint that these would limit is turned off"));
        }
        if args.has("kubernetesServiceIpAddressRange") && args.peek("ipFamily").as_str() == Some("ipv6") {
            return Err(
                args.error_at("kubernetesServiceIpAddressRange", "EKS chooses the service range of an IPv6 cluster")
            );
        }

        let when_set = |given: &Value, made: Value| if given.is_null() { Value::Null } else { made };
        let key = args.take("encryptionConfigKeyArn");
        let encryption =
            block([("provider", block([("keyArn", key.clone())])), ("resources", Value::from_iter(["secrets"]))]);
        let mode =
            derive(&access.given_mode, |mode| mode.as_str().map(|mode| mode.to_uppercase().into()).unwrap_or_default());
        let entry = block([("authenticationMode", mode), ("bootstrapClusterCreatorAdminPermissions", true.into())]);
        let bootstrap = first([&args.take("bootstrapSelfManagedAddons"), &true.into()]);
        let own = properties([
            ("encryptionConfig", when_set(&key, encryption)),
            ("accessConfig", when_set(&access.given_mode, entry)),
            ("bootstrapSelfManagedAddons", if auto_mode.is_some() { false.into() } else { bootstrap }),
        ]);
        let same = args.pass_on(&["name", "version", "enabledClusterLogTypes", "upgradePolicy", "deletionProtection"]);
        Ok(Self {
            inputs: merged([same, own]),
            endpoints: args.pass_on(&["endpointPrivateAccess", "endpointPublicAccess", "publicAccessCidrs"]),
            addresses: properties([
                ("serviceIpv4Cidr", args.take("kubernetesServiceIpAddressRange")),
                ("ipFamily", args.take("ipFamily")),
            ]),
            role: args.take("serviceRole"),
            group: args.take("clusterSecurityGroup"),
            group_tags: args.take("clusterSecurityGroupTags"),
            tags: args.take("clusterTags"),
            makes_security_groups: !args.switch("skipDefaultSecurityGroups")?.unwrap_or(auto_mode.is_some()),
            auto_mode,
        })
    }

    pub(super) fn is_auto_mode(&self) -> bool {
        self.auto_mode.is_some()
    }

    /// `tags` are those of all the cluster's children.
    pub(super) async fn add(&self, scope: &Scope, network: &Network, tags: &Value) -> Result<ControlPlane> {
        let role = async {
            let usual = if self.is_auto_mode() { &roles::AUTO_MODE_CLUSTER } else { &roles::CLUSTER };
            if self.role.is_null() { usual.add(scope, tags).await } else { Ok(self.role.clone()) }
        };
        let group = async {
            match self.group.is_null() && self.makes_security_groups {
                true => cluster_security_group(scope, &network.vpc_id, &merged_maps([&self.group_tags, tags])).await,
                false => Ok(self.group.clone()),
            }
        };
        let auto_mode_role = async {
            match &self.auto_mode {
                Some(mode) if mode.makes_node_role => roles::AUTO_MODE_NODE.add(scope, tags).await,
                _ => Ok(Value::Null),
            }
        };
        let (role, group, auto_mode_role) = join!(role, group, auto_mode_role);
        let (role, group, auto_mode_role) = (role?, group?, auto_mode_role?);

        let name = named(scope, "eksCluster");
        let groups = if group.is_null() { Value::Null } else { vec![scope.field(&group, "id")].into() };
        let placement = properties([("subnetIds", network.subnets.clone()), ("securityGroupIds", groups)]);
        let mut own = properties([
            ("roleArn", scope.field(&role, "arn")),
            ("vpcConfig", merged([placement, self.endpoints.clone()]).into()),
            ("tags", merged_maps([&block([("Name", name.as_str().into())]), &self.tags, tags])),
        ]);
        let mut addresses = self.addresses.clone();
        if let Some(mode) = &self.auto_mode {
            let usual = json!({"enabled": true, "nodePools": ["general-purpose", "system"]}).into();
            let role = block([("nodeRoleArn", scope.field(&auto_mode_role, "arn"))]);
            own.insert("computeConfig".to_owned(), merged_maps([&usual, &role, &mode.compute]));
            own.insert("storageConfig".to_owned(), json!({"blockStorage": {"enabled": true}}).into());
            addresses.insert("elasticLoadBalancing".to_owned(), json!({"enabled": true}).into());
        }
        if !addresses.is_empty() {
            own.insert(
                "kubernetesNetworkConfig".to_owned(),
                merged([properties([("ipFamily", "ipv4".into())]), addresses]).into(),
            );
        }

        // These act once, at creation. A change to either would replace the cluster.
        let ignore_changes = vec![
            PropertyPath::of("accessConfig").key("bootstrapClusterCreatorAdminPermissions"),
            PropertyPath::of("bootstrapSelfManagedAddons"),
        ];
        let options = ResourceOptions { ignore_changes, ..ResourceOptions::default() };
        let cluster =
            scope.add_with("aws:eks/cluster:Cluster", &name, merged([self.inputs.clone(), own]), options).await?;
        Ok(ControlPlane { cluster: cluster.reference(), role, group, auto_mode_role })
    }
}

impl AutoMode {
    fn read(mut args: Args) -> Result<Option<Self>> {
        let is_enabled = args.flag("enabled")?;
        let mode = Self {
            makes_node_role: args.switch("createNodeRole")?.unwrap_or(true),
            compute: args.take("computeConfig"),
        };
        args.refuse_others(&[]).map(|()| is_enabled.then_some(mode))
    }
}
