//! Nodes in an auto scaling group: a cluster's own, and `eks.NodeGroupV2`.

use purlin_model::{Diagnostic, Properties, PropertyPath, ResourceOptions, Result, Value};

use super::image::{Image, System};
use super::user_data::{Manager, UserData};
use super::{LAUNCH_TEMPLATE, check_sizes};
use crate::args::{Args, block, chain, concat, each, first, merged, merged_maps, properties, text};
use crate::eks::named;
use crate::eks::network::{NodeSecurity, ownership_tag, prefer_private};
use crate::scope::{Scope, after};

const USUAL_INSTANCE_TYPE: &str = "t3.medium";

/// The arguments of a group.
pub(in crate::eks) struct NodeGroup {
    image: Image,
    version: Value,
    user_data: UserData,
    /// What the launch template takes as it is.
    template: Properties,
    disk: Properties,
    public_key: Value,
    has_public_address: Value,
    profile: Value,
    profile_name: Value,
    security: GivenSecurity,
    /// What the auto scaling group takes as it is.
    scaling: Properties,
    ignores_scaling: bool,
    subnets: Value,
    tags: Value,
}

struct GivenSecurity {
    group: Value,
    group_id: Value,
    ingress_rule: Value,
    extra_groups: Value,
}

/// `eks.NodeGroupV2`.
pub(in crate::eks) async fn node_group(scope: &Scope, mut args: Args) -> Result<Properties> {
    let core = super::core(scope, &mut args)?;
    NodeGroup::read(args)?.add(scope, &core, None, &Value::Null).await
}

impl NodeGroup {
    pub(in crate::eks) fn read(mut args: Args) -> Result<Self> {
        args.at_most_one(&["nodePublicKey", "keyName"])?;
        args.at_most_one(&["instanceProfile", "instanceProfileName"])?;
        let instance_type = first([&args.take("instanceType"), &USUAL_INSTANCE_TYPE.into()]);
        let image = Image::read(&mut args, &vec![instance_type.clone()].into())?;

        let price = args.take("spotPrice");
        let spot = block([("marketType", "spot".into()), ("spotOptions", block([("maxPrice", price.clone())]))]);
        let template = properties([
            ("instanceType", instance_type),
            ("instanceMarketOptions", if price.is_null() { Value::Null } else { spot }),
            ("tagSpecifications", args.take("launchTemplateTagSpecifications")),
            ("monitoring", block([("enabled", args.take("enableDetailedMonitoring"))])),
        ]);
        let preferences = block([("minHealthyPercentage", first([&args.take("minRefreshPercentage"), &50.into()]))]);
        let scaling = properties([
            ("minSize", 1.into()),
            ("desiredCapacity", 2.into()),
            ("maxSize", 2.into()),
            ("instanceRefresh", block([("strategy", "Rolling".into()), ("preferences", preferences)])),
        ]);
        let scaling =
            merged([scaling, args.pass_on(&["minSize", "desiredCapacity", "maxSize", "defaultInstanceWarmup"])]);
        check_sizes(&Value::Object(scaling.clone()), ["minSize", "desiredCapacity", "maxSize"])?;

        let group = Self {
            user_data: UserData::read(&mut args, image.system(), Manager::AutoScaling)?,
            disk: disk(&mut args, image.system())?,
            image,
            version: args.take("version"),
            template: merged([template, args.pass_on(&["keyName", "metadataOptions"])]),
            public_key: args.take("nodePublicKey"),
            has_public_address: first([&args.take("nodeAssociatePublicIpAddress"), &true.into()]),
            profile: args.take("instanceProfile"),
            profile_name: args.take("instanceProfileName"),
            security: GivenSecurity::read(&mut args)?,
            scaling,
            ignores_scaling: args.flag("ignoreScalingChanges")?,
            subnets: args.take("nodeSubnetIds"),
            tags: args.take("autoScalingGroupTags"),
        };
        args.refuse_others(&[]).map(|()| group)
    }

    pub(in crate::eks) fn has_profile(&self) -> bool {
        !self.profile.is_null() || !self.profile_name.is_null()
    }

    /// Adds the group to the cluster that `core` describes, once `access` exists. `shared` is the cluster's own
    /// security group for nodes, if this group is to use it.
    pub(in crate::eks) async fn add(
        self,
        scope: &Scope,
        core: &Value,
        shared: Option<&NodeSecurity>,
        access: &Value,
    ) -> Result<Properties> {
        let of_core = |path| scope.field(core, path);
        let cluster = of_core("cluster");
        let profile = first([
            &scope.field(&self.profile, "name"),
            &self.profile_name,
            &of_core("nodeGroupOptions.instanceProfile.name"),
            &of_core("nodeGroupOptions.instanceProfileName"),
        ]);
        if profile.is_null() {
            return Err(Diagnostic::error("the nodes have no instance profile, and the cluster has none to share")
                .with_help("set `instanceProfile` or `instanceProfileName`"));
        }

        let (group, group_id, rules) = self.security.resolve(scope, core, shared).await?;
        let extra_ids = each(&self.security.extra_groups, |group| scope.field(group, "id"));
        let interface = block([
            ("associatePublicIpAddress", text(&self.has_public_address)),
            ("securityGroups", chain([&vec![group_id.clone()].into(), &extra_ids])),
        ]);
        let mut template = properties([
            ("imageId", self.image.id(scope, first([&self.version, &of_core("cluster.version")])).await?),
            ("iamInstanceProfile", block([("name", profile)])),
            ("networkInterfaces", vec![interface].into()),
            ("userData", self.user_data.encoded(scope, &cluster)?),
        ]);
        if !self.disk.is_empty() {
            let mapping = block([("deviceName", self.image.data_device(scope).await?), ("ebs", self.disk.into())]);
            template.insert("blockDeviceMappings".to_owned(), vec![mapping].into());
        }
        if !self.public_key.is_null() {
            let key = scope
                .add("aws:ec2/keyPair:KeyPair", &named(scope, "keyPair"), properties([("publicKey", self.public_key)]))
                .await?;
            template.insert("keyName".to_owned(), key.output("keyName"));
        }
        let template =
            scope.add(LAUNCH_TEMPLATE, &named(scope, "launchTemplate"), merged([self.template, template])).await?;

        let mut subnets = first([&self.subnets, &of_core("privateSubnetIds"), &of_core("publicSubnetIds")]);
        if subnets.is_null() {
            subnets = prefer_private(scope, &of_core("subnetIds")).await?;
        }
        let own = properties([
            (
                "launchTemplate",
                block([("name", template.output("name")), ("version", text(&template.output("latestVersion")))]),
            ),
            ("vpcZoneIdentifiers", subnets),
            ("tags", propagated_tags(scope, &cluster, &self.tags)),
        ]);
        let options = ResourceOptions {
            ignore_changes: self.ignores_scaling.then(|| PropertyPath::of("desiredCapacity")).into_iter().collect(),
            ..after([&rules, access, &of_core("eksNodeAccess"), &of_core("vpcCni")])
        };
        let scaling =
            scope.add_with("aws:autoscaling/group:Group", scope.name(), merged([self.scaling, own]), options).await?;
        Ok(properties([
            ("autoScalingGroup", scaling.reference()),
            ("nodeSecurityGroup", group),
            ("nodeSecurityGroupId", group_id),
            ("extraNodeSecurityGroups", self.security.extra_groups),
        ]))
    }
}

impl GivenSecurity {
    fn read(args: &mut Args) -> Result<Self> {
        args.at_most_one(&["nodeSecurityGroup", "nodeSecurityGroupId"])?;
        if args.has("nodeSecurityGroup") || args.has("nodeSecurityGroupId") {
            args.exactly_one(&["clusterIngressRule", "clusterIngressRuleId"])?;
        }
        Ok(Self {
            group: args.take("nodeSecurityGroup"),
            group_id: args.take("nodeSecurityGroupId"),
            ingress_rule: first([&args.take("clusterIngressRule"), &args.take("clusterIngressRuleId")]),
            extra_groups: args.take("extraNodeSecurityGroups"),
        })
    }

    /// The nodes' group, its id, and the rules that they wait for.
    async fn resolve(
        &self,
        scope: &Scope,
        core: &Value,
        shared: Option<&NodeSecurity>,
    ) -> Result<(Value, Value, Value)> {
        let with_id = |group: &Value, rules: &Value| {
            (group.clone(), first([&scope.field(group, "id"), &self.group_id]), rules.clone())
        };
        if !self.group.is_null() || !self.group_id.is_null() {
            return Ok(with_id(&self.group, &self.ingress_rule));
        }
        if let Some(shared) = shared.filter(|shared| !shared.group.is_null()) {
            return Ok(with_id(&shared.group, &shared.rules));
        }
        let of_core = |path| scope.field(core, path);
        let control =
            first([&of_core("clusterSecurityGroup.id"), &of_core("cluster.vpcConfig.clusterSecurityGroupId")]);
        let tags = merged_maps([&of_core("nodeSecurityGroupTags"), &of_core("tags")]);
        let own = NodeSecurity::add(scope, &of_core("vpcId"), &of_core("cluster"), &control, &tags).await?;
        Ok(with_id(&own.group, &own.rules))
    }
}

/// The settings of the nodes' volume. With none, the image's own apply.
fn disk(args: &mut Args, system: System) -> Result<Properties> {
    let kind = args.take("nodeRootVolumeType");
    for (name, kinds) in [("nodeRootVolumeIops", &["io1", "io2", "gp3"][..]), ("nodeRootVolumeThroughput", &["gp3"])] {
        if args.has(name) && !kind.is_unknown() && !kinds.contains(&kind.as_str().unwrap_or_default()) {
            return Err(args.error_at(name, format!("this needs a `nodeRootVolumeType` of {}", kinds.join(" or "))));
        }
    }
    let usual = properties([
        ("volumeSize", 20.into()),
        ("volumeType", "gp2".into()),
        ("encrypted", "false".into()),
        ("deleteOnTermination", "true".into()),
    ]);
    let given = properties([
        ("volumeSize", args.take("nodeRootVolumeSize")),
        ("volumeType", kind),
        ("iops", args.take("nodeRootVolumeIops")),
        ("throughput", args.take("nodeRootVolumeThroughput")),
        ("encrypted", text(&first([&args.take("nodeRootVolumeEncrypted"), &args.take("encryptRootBlockDevice")]))),
        ("deleteOnTermination", text(&args.take("nodeRootVolumeDeleteOnTermination"))),
    ]);
    Ok(if system == System::Al2 { merged([usual, given]) } else { given })
}

/// The tags of the group and of its instances.
fn propagated_tags(scope: &Scope, cluster: &Value, given: &Value) -> Value {
    let tag = |key: Value, value: Value| block([("key", key), ("value", value), ("propagateAtLaunch", true.into())]);
    let mut own = vec![tag(ownership_tag(scope, cluster), "owned".into())];
    if given.get("Name").is_none() {
        own.push(tag("Name".into(), concat([scope.field(cluster, "name"), "-worker".into()])));
    }
    let listed = |tags: &Properties| {
        given.outer_marks().apply(tags.iter().map(|(key, value)| tag(key.as_str().into(), value.clone())).collect())
    };
    chain([&given.as_object().map_or_else(|| given.clone(), listed), &own.into()])
}
