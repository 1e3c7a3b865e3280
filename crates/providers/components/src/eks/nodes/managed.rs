//! `eks.ManagedNodeGroup`.

use purlin_model::{Properties, PropertyPath, ResourceOptions, Result, Value};
use serde_json::json;

use super::image::Image;
use super::user_data::{Manager, UserData};
use super::{LAUNCH_TEMPLATE, check_sizes};
use crate::args::{Args, block, derive, each, first, merged, merged_maps, properties, text};
use crate::eks::named;
use crate::scope::{Scope, after};

pub(in crate::eks) async fn managed_node_group(scope: &Scope, mut args: Args) -> Result<Properties> {
    let core = super::core(scope, &mut args)?;
    let cluster = scope.field(&core, "cluster");
    let role = role_arn(scope, &mut args, &core)?;
    if args.flag("enableEfaSupport")? || args.has("placementGroupAvailabilityZone") {
        let error = args.error_at("enableEfaSupport", "purlin's eks does not set up Elastic Fabric Adapters");
        return Err(error.with_help("describe the interfaces in a `launchTemplate` of your own"));
    }
    let sizes =
        merged_maps([&json!({"minSize": 1, "desiredSize": 2, "maxSize": 2}).into(), &args.take("scalingConfig")]);
    check_sizes(&sizes, ["minSize", "desiredSize", "maxSize"])?;
    let ignored = args.flag("ignoreScalingChanges")?.then(|| PropertyPath::of("scalingConfig").key("desiredSize"));

    let usual =
        properties([("clusterName", scope.field(&cluster, "name")), ("subnetIds", scope.field(&core, "subnetIds"))]);
    let machines = machines(scope, &mut args, &cluster).await?;
    let inputs = merged([usual, args.rest(), machines, properties([("nodeRoleArn", role), ("scalingConfig", sizes)])]);
    let options = ResourceOptions {
        ignore_changes: ignored.into_iter().collect(),
        ..after([&scope.field(&core, "eksNodeAccess")])
    };
    let group = scope.add_with("aws:eks/nodeGroup:NodeGroup", scope.name(), inputs, options).await?;
    Ok(properties([("nodeGroup", group.reference()), ("placementGroupName", "".into())]))
}

/// Without access entries, the next change to `aws-auth` would lock out nodes whose role the cluster does not list.
fn role_arn(scope: &Scope, args: &mut Args, core: &Value) -> Result<Value> {
    args.exactly_one(&["nodeRole", "nodeRoleArn"])?;
    let role = args.take("nodeRole");
    let arn = first([&scope.field(&role, "arn"), &args.take("nodeRoleArn")]);
    let listed = each(&scope.field(core, "instanceRoles"), |role| scope.field(role, "arn"));
    let is_unlisted = !listed.contains_unknown()
        && listed.as_array().is_some_and(|arns| {
            !arn.is_unknown() && arns.iter().all(|listed| listed.as_str() != arn.as_str()) || arns.is_empty()
        });
    let mode = scope.field(core, "cluster.accessConfig.authenticationMode");
    let has_config_map_only = mode.is_null() || mode.as_str() == Some("CONFIG_MAP");
    if is_unlisted && has_config_map_only {
        let error = args.error_at("nodeRole", "the cluster does not let nodes with this role join");
        return Err(
            error.with_help("add it to the cluster's `instanceRoles`, or set its `authenticationMode` to `API`")
        );
    }
    Ok(arn)
}

/// The group's inputs that say what its instances run, with a launch template if the API alone cannot say it.
async fn machines(scope: &Scope, args: &mut Args, cluster: &Value) -> Result<Properties> {
    let boot_options = || UserData::OPTIONS.into_iter().chain(["userData", "amiId"]);
    boot_options().chain(["enableIMDSv2"]).try_for_each(|name| args.at_most_one(&["launchTemplate", name]))?;
    boot_options().try_for_each(|name| args.at_most_one(&["releaseVersion", name]))?;
    args.at_most_one(&["amiId", "amiType"])?;
    let boots_itself = boot_options().any(|name| args.has(name));
    let chooses_image =
        !args.has("amiType") && (args.has("operatingSystem") || args.peek("gpu").as_bool() == Some(true));
    let usual_version = if args.has("launchTemplate") { Value::Null } else { scope.field(cluster, "version") };
    let version = first([&args.take("version"), &usual_version]);

    let (mut group, mut template) = (Properties::new(), Properties::new());
    let instance_types = args.peek("instanceTypes");
    let mut data_device =
        Value::from(if args.peek("amiType").as_str().is_some_and(|name| name.starts_with("BOTTLEROCKET")) {
            "/dev/xvdb"
        } else {
            "/dev/xvda"
        });
    if boots_itself || chooses_image {
        let image = Image::read(args, &instance_types)?;
        data_device = image.data_device(scope).await?;
        if boots_itself {
            let joining =
                properties([("labels", args.peek("labels")), ("taints", kubelet_taints(&args.peek("taints")))]);
            let user_data =
                UserData::read(args, image.system(), Manager::Eks)?.with(joining).encoded(scope, cluster)?;
            template = properties([("imageId", image.id(scope, version.clone()).await?), ("userData", user_data)]);
        } else {
            group = properties([("amiType", image.family_name())]);
        }
    }
    args.pass_on(&["operatingSystem", "gpu"]);
    if !boots_itself {
        group.extend(properties([("version", version)]));
    }

    let needs_tokens = args.take("enableIMDSv2");
    if !needs_tokens.is_null() {
        let tokens =
            derive(&needs_tokens, |on| if on.as_bool() == Some(true) { "required" } else { "optional" }.into());
        let options =
            [("httpTokens", tokens), ("httpPutResponseHopLimit", 2.into()), ("httpEndpoint", "enabled".into())];
        template.insert("metadataOptions".to_owned(), block(options));
    }
    if template.is_empty() {
        return Ok(group);
    }
    if args.has("diskSize") {
        let mapping = block([("deviceName", data_device), ("ebs", block([("volumeSize", args.take("diskSize"))]))]);
        template.insert("blockDeviceMappings".to_owned(), vec![mapping].into());
    }
    let template = scope.add(LAUNCH_TEMPLATE, &named(scope, "launchTemplate"), template).await?;
    group.insert(
        "launchTemplate".to_owned(),
        block([("id", template.id()), ("version", text(&template.output("latestVersion")))]),
    );
    Ok(group)
}

/// The API's list of taints, as the map that a kubelet's flags are made from.
fn kubelet_taints(taints: &Value) -> Value {
    let entry = |taint: &Value| {
        let effect = match taint.get("effect")?.as_str()? {
            "NO_SCHEDULE" => "NoSchedule",
            "NO_EXECUTE" => "NoExecute",
            "PREFER_NO_SCHEDULE" => "PreferNoSchedule",
            other => other,
        };
        let value = taint.get("value").cloned().unwrap_or_default();
        Some((taint.get("key")?.as_str()?.to_owned(), block([("value", value), ("effect", effect.into())])))
    };
    derive(taints, |taints| {
        taints.as_array().map(|taints| Value::object(taints.iter().filter_map(entry))).unwrap_or_default()
    })
}
