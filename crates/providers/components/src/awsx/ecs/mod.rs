//! `awsx.ecs.FargateService` and `awsx.ecs.FargateTaskDefinition`.

mod containers;
mod size;
mod task;

use futures::join;
use purlin_model::{Diagnostic, Properties, Result, Value};

pub(super) use self::task::task_definition;
use super::ec2::{DefaultVpc, SECURITY_GROUP, open_security_group};
use crate::args::{Args, derive, first, merged, properties};
use crate::scope::Scope;

pub(super) const TASK_DEFINITION: &str = "awsx:ecs:FargateTaskDefinition";

pub(super) async fn service(scope: &Scope, mut args: Args) -> Result<Properties> {
    args.exactly_one(&["taskDefinition", "taskDefinitionArgs"])?;
    args.at_most_one(&["networkConfiguration", "assignPublicIp"])?;
    let uses_cluster_capacity = args.flag("useClusterDefaultCapacityProviderStrategy")?;
    let launch_type = match (uses_cluster_capacity, args.has("capacityProviderStrategies")) {
        (true, true) => {
            return Err(
                args.error_at("capacityProviderStrategies", "the service is also told to use the cluster's strategy")
            );
        }
        (false, false) => "FARGATE".into(),
        _ => Value::Null,
    };
    let inline = args.has("taskDefinitionArgs").then(|| args.object("taskDefinitionArgs")).transpose()?;
    let (given_network, public) =
        (args.take("networkConfiguration"), first([&args.take("assignPublicIp"), &false.into()]));

    let task = async {
        let Some(inline) = inline else { return Ok(Value::Null) };
        let component = scope.add_component(TASK_DEFINITION, scope.name()).await?;
        let outputs = task_definition(&component, inline).await?;
        component.close(outputs.clone()).await.map(|_| Value::Object(outputs))
    };
    let network = async {
        if given_network.is_null() {
            default_network(scope, public, args.peek("region")).await
        } else {
            Ok(given_network)
        }
    };
    let (task, network) = join!(task, network);
    let (task, network) = (task?, network?);

    let definition = scope.field(&task, "taskDefinition");
    let usual = properties([("desiredCount", 1.into()), ("loadBalancers", scope.field(&task, "loadBalancers"))]);
    let own = properties([
        ("cluster", arn(scope, args.take("cluster"))),
        ("taskDefinition", arn(scope, first([&args.take("taskDefinition"), &definition]))),
        ("launchType", launch_type),
        ("networkConfiguration", network),
        (
            "waitForSteadyState",
            derive(&args.take("continueBeforeSteadyState"), |go_on| (go_on.as_bool() != Some(true)).into()),
        ),
    ]);
    let service = scope.add("aws:ecs/service:Service", scope.name(), merged([usual, args.rest(), own])).await?;
    Ok(properties([("service", service.reference()), ("taskDefinition", definition)]))
}

/// The ARN of what was given as a resource or as an ARN.
fn arn(scope: &Scope, given: Value) -> Value {
    if matches!(given.unmarked(), Value::Reference(_)) { scope.field(&given, "arn") } else { given }
}

async fn default_network(scope: &Scope, public: Value, region: Value) -> Result<Value> {
    let vpc = DefaultVpc::find(scope, &region).await?;
    let subnets = derive(&public, |public| if public.as_bool() == Some(true) { vpc.public } else { vpc.private });
    if subnets.as_array().is_some_and(<[_]>::is_empty) {
        let kind = if public.as_bool() == Some(true) { "public" } else { "private" };
        let error = Diagnostic::error(format!("the default VPC has no {kind} subnets for the service"));
        return Err(error.with_help("change `assignPublicIp`, or set `networkConfiguration`"));
    }
    let group = scope.add(SECURITY_GROUP, &format!("{}-sg", scope.name()), open_security_group(vpc.id, region)).await?;
    Ok(Value::object([("subnets", subnets), ("assignPublicIp", public), ("securityGroups", vec![group.id()].into())]))
}
