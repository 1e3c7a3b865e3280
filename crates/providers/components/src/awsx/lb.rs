//! `awsx.lb.ApplicationLoadBalancer`.

use futures::join;
use purlin_model::{Properties, Result, Value};

use super::ec2::{DefaultVpc, GET_SUBNET, SECURITY_GROUP, open_security_group};
use crate::args::{Args, derive, first, merged, properties};
use crate::scope::{Scope, all, references};

pub(super) async fn application_load_balancer(scope: &Scope, mut args: Args) -> Result<Properties> {
    args.at_most_one(&["subnets", "subnetIds", "subnetMappings"])?;
    args.at_most_one(&["listener", "listeners"])?;
    args.at_most_one(&["defaultTargetGroup", "defaultTargetGroupPort"])?;
    let (name, region) = (scope.name(), args.peek("region"));
    let in_region = || properties([("region", region.clone())]);

    let usual_port = args.take("defaultTargetGroupPort");
    let listeners = match args.objects("listeners")? {
        Some(listeners) => listeners,
        None => vec![args.object("listener")?],
    };
    let target_group = args.object("defaultTargetGroup")?.rest();
    let group = args.object("defaultSecurityGroup")?;
    let (subnets, vpc_id) = placement(scope, &mut args, &region).await?;

    let balancer = async {
        let given = args.take("securityGroups");
        let (groups, made) =
            if given.is_null() { security_groups(scope, group, &vpc_id, &region).await? } else { (given, None) };
        let own =
            properties([("loadBalancerType", "application".into()), ("subnets", subnets), ("securityGroups", groups)]);
        scope
            .add("aws:lb/loadBalancer:LoadBalancer", name, merged([args.rest(), own]))
            .await
            .map(|balancer| (balancer, made))
    };
    let usual = properties([("vpcId", vpc_id.clone()), ("targetType", "ip".into())]);
    let like_listener = port_and_protocol(listeners.first().unwrap_or(&Args::default()), &usual_port);
    let target_group = merged([in_region(), usual, like_listener, target_group]);
    let (balancer, target_group) = join!(balancer, scope.add("aws:lb/targetGroup:TargetGroup", name, target_group));
    let ((balancer, group), target_group) = (balancer?, target_group?);

    let forward = Value::object([("type", "forward".into()), ("targetGroupArn", target_group.output("arn"))]);
    let listener = async |(index, listener): (usize, Args)| {
        let usual = merged([
            properties([("defaultActions", vec![forward.clone()].into())]),
            port_and_protocol(&listener, &usual_port),
        ]);
        let inputs =
            merged([in_region(), usual, listener.rest(), properties([("loadBalancerArn", balancer.output("arn"))])]);
        scope.add("aws:lb/listener:Listener", &format!("{name}-{index}"), inputs).await
    };
    let listeners = all(listeners.into_iter().enumerate().map(listener)).await?;
    Ok(properties([
        ("loadBalancer", balancer.reference()),
        ("defaultSecurityGroup", group.as_ref().map(Scope::reference).unwrap_or_default()),
        ("defaultTargetGroup", target_group.reference()),
        ("listeners", references(&listeners)),
        ("vpcId", vpc_id),
    ]))
}

/// The balancer's `subnets` input, and the VPC that they are in.
async fn placement(scope: &Scope, args: &mut Args, region: &Value) -> Result<(Value, Value)> {
    let Some(source) = ["subnets", "subnetIds", "subnetMappings"].into_iter().find(|name| args.has(name)) else {
        return DefaultVpc::find(scope, region).await.map(|vpc| (vpc.public, vpc.id));
    };
    let is_mapped = source == "subnetMappings";
    let list = if is_mapped { args.peek(source) } else { args.take(source) };
    let id = |item: &Value| match source {
        "subnets" => scope.field(item, "id"),
        "subnetMappings" => scope.field(item, "subnetId"),
        _ => item.clone(),
    };
    let (ids, any) = match list.unmarked() {
        Value::Unknown => (Value::Unknown, Value::Unknown),
        Value::Array(items) if !items.is_empty() => (items.iter().map(id).collect(), id(&items[0])),
        _ => return Err(args.error_at(source, "expected a list of at least one subnet")),
    };
    let marks = list.outer_marks();
    let subnet = scope.invoke(GET_SUBNET, properties([("id", marks.apply(any)), ("region", region.clone())])).await?;
    Ok((if is_mapped { Value::Null } else { marks.apply(ids) }, scope.field(&subnet, "vpcId")))
}

/// The balancer's `securityGroups` input, and the group if it was made here.
async fn security_groups(
    scope: &Scope,
    mut group: Args,
    vpc_id: &Value,
    region: &Value,
) -> Result<(Value, Option<Scope>)> {
    group.at_most_one(&["args", "securityGroupId"])?;
    let usual = match group.has("args") {
        true => properties([("vpcId", vpc_id.clone()), ("region", region.clone())]),
        false => open_security_group(vpc_id.clone(), region.clone()),
    };
    let (skip, existing, given) = (group.flag("skip")?, group.take("securityGroupId"), group.object("args")?);
    group.refuse_others(&[])?;
    if skip || !existing.is_null() {
        return Ok((if skip { Value::Null } else { vec![existing].into() }, None));
    }
    let made = scope.add(SECURITY_GROUP, scope.name(), merged([usual, given.rest()])).await?;
    Ok((vec![made.id()].into(), Some(made)))
}

/// A listener's port and protocol, of which either implies the other.
fn port_and_protocol(listener: &Args, usual_port: &Value) -> Properties {
    let (port, protocol) = match (listener.peek("port"), listener.peek("protocol")) {
        _ if listener.is_unknown => (listener.unknown(), listener.unknown()),
        (Value::Null, Value::Null) => (first([usual_port, &80.into()]), "HTTP".into()),
        (Value::Null, protocol) => {
            (derive(&protocol, |name| if name.as_str() == Some("HTTPS") { 443 } else { 80 }.into()), protocol)
        }
        (port, Value::Null) => {
            (port.clone(), derive(&port, |port| if port.as_i64() == Some(443) { "HTTPS" } else { "HTTP" }.into()))
        }
        both => both,
    };
    properties([("port", port), ("protocol", protocol)])
}
