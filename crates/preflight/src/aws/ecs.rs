//! Task definitions and services.

use purlin_model::Diagnostic;

use super::TARGET_GROUP;
use crate::Rule;
use crate::rule::Subject;

const TASK: &str = "aws:ecs:TaskDefinition";
const SERVICE: &str = "aws:ecs:Service";

fn is_for_fargate(task: &Subject<'_>) -> bool {
    task.at("requiresCompatibilities").items().iter().any(|launch_type| launch_type.is("FARGATE"))
}

pub(super) const FARGATE_SIZE: Rule = Rule {
    id: "aws-fargate-size",
    summary: "A Fargate task's memory does not go with its CPU",
    explanation: "Fargate offers each CPU size with a fixed range of memory sizes, in fixed steps. For any other pair, \
        AWS answers that no Fargate configuration exists. The rule says nothing about a CPU size above those it knows.",
    source: "https://github.com/aws-cloudformation/cfn-lint/issues/3453",
    types: &[TASK],
    check: |task| fargate_size(task).into_iter().collect(),
};

/// CPU units, with the least and most memory and the step between, in GiB. The smallest size also takes half a GiB.
const SIZES: [(u32, u32, u32, u32); 7] = [
    (256, 1, 2, 1),
    (512, 1, 4, 1),
    (1024, 2, 8, 1),
    (2048, 4, 16, 1),
    (4096, 8, 30, 1),
    (8192, 16, 60, 4),
    (16384, 32, 120, 8),
];

fn fargate_size(task: &Subject<'_>) -> Option<Diagnostic> {
    let (cpu, memory) = (task.at("cpu"), task.at("memory"));
    let units = cpu.number().filter(|units| is_for_fargate(task) && *units <= 16384.0)?;
    let Some((_, least, most, step)) = SIZES.into_iter().find(|size| f64::from(size.0) == units) else {
        let help = "use 256, 512, 1024, 2048, 4096, 8192 or 16384";
        return Some(cpu.error(format!("Fargate has no CPU size {cpu}")).with_help(help));
    };
    let smallest = (units == 256.0).then_some(512);
    let offered: Vec<_> =
        smallest.into_iter().chain((least..=most).step_by(step as usize).map(|gib| gib * 1024)).collect();
    let asked = memory.number()?;
    let nearest = offered.iter().find(|size| f64::from(**size) >= asked).or(offered.last())?;
    (f64::from(*nearest) != asked).then(|| {
        let message = format!("Fargate does not offer {memory} MiB with {cpu} CPU units");
        memory.error(message).with_help(format!("the nearest for that CPU size is {nearest}"))
    })
}

pub(super) const FARGATE_NETWORK_MODE: Rule = Rule {
    id: "aws-fargate-network-mode",
    summary: "A Fargate task does not use the awsvpc network mode",
    explanation: "Fargate has no other mode, and a task definition that names none gets `bridge`.",
    source: "https://github.com/aws/amazon-ecs-cli/issues/1145",
    types: &[TASK],
    check: fargate_network_mode,
};

fn fargate_network_mode(task: &Subject<'_>) -> Vec<Diagnostic> {
    let mode = task.at("networkMode");
    let wrong = mode.text_or("bridge").filter(|mode| is_for_fargate(task) && *mode != "awsvpc");
    let finding =
        |wrong| mode.error(format!("Fargate has no {} network mode", mode.quote(wrong))).with_help("use `awsvpc`");
    wrong.map(finding).into_iter().collect()
}

pub(super) const TARGET_TYPE: Rule = Rule {
    id: "aws-target-type",
    summary: "A service with the awsvpc network mode is behind a target group of instances",
    explanation: "Such a task has an address of its own, so its target group needs the target type `ip`. A group that \
        names no type gets `instance`.",
    source: "https://github.com/hashicorp/terraform-provider-aws/issues/11723",
    types: &[SERVICE],
    check: target_types,
};

fn target_types(service: &Subject<'_>) -> Vec<Diagnostic> {
    if !service.source("taskDefinition", TASK).is_some_and(|task| task.at("networkMode").is("awsvpc")) {
        return Vec::new();
    }
    let groups =
        [TARGET_GROUP, "aws:alb:TargetGroup"].into_iter().flat_map(|kind| service.sources("loadBalancers", kind));
    let of_instances = groups.filter(|group| group.at("targetType").text_or("instance") == Some("instance"));
    let finding = |name| {
        let message = format!("the target group `{name}` holds instances, and the task uses `awsvpc`");
        service.at("loadBalancers").error(message).with_help("set the group's `targetType` to `ip`")
    };
    of_instances.map(|group| finding(group.name())).collect()
}

pub(super) const CONTAINER_NAME: Rule = Rule {
    id: "aws-service-container",
    summary: "A service sends traffic to a container that its task does not have",
    explanation: "Each `containerName` under a service's `loadBalancers` must name a container of its task definition.",
    source: "https://github.com/aws/amazon-ecs-agent/issues/1276",
    types: &[SERVICE],
    check: |service| container_names(service).unwrap_or_default(),
};

fn container_names(service: &Subject<'_>) -> Option<Vec<Diagnostic>> {
    let definitions = service.source("taskDefinition", TASK)?.at("containerDefinitions");
    let containers: Vec<serde_json::Value> = serde_json::from_str(definitions.text()?).ok()?;
    let names = containers.iter().map(|container| container.get("name")?.as_str()).collect::<Option<Vec<_>>>()?;
    let wanted = service.at("loadBalancers").items().into_iter().map(|balancer| balancer.at("containerName"));
    let missing = wanted.filter(|name| name.text().is_some_and(|name| !names.contains(&name)));
    let help = format!(
        "its containers are {}",
        names.iter().map(|name| definitions.quote(name)).collect::<Vec<_>>().join(", ")
    );
    Some(missing.map(|name| name.error(format!("the task has no container {name}")).with_help(&help)).collect())
}

#[cfg(test)]
mod tests {
    use purlin_model::ResourceState;
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::testing::{assert_rule, resource};

    fn task(cpu: Json, memory: Json, mode: Json) -> ResourceState {
        let containers = json!([{"name": "web"}]).to_string();
        let inputs = json!({"requiresCompatibilities": ["FARGATE"], "cpu": cpu, "memory": memory, "networkMode": mode, "containerDefinitions": containers});
        resource("aws:ecs/taskDefinition:TaskDefinition", "task", inputs)
    }

    fn service(target_type: Json, container: Json) -> [ResourceState; 3] {
        let balancers = json!([{"targetGroupArn": "@group", "containerName": container}]);
        [
            task(json!("256"), json!("512"), json!("awsvpc")),
            resource("aws:lb/targetGroup:TargetGroup", "group", json!({"targetType": target_type})),
            resource(
                "aws:ecs/service:Service",
                "service",
                json!({"taskDefinition": "@task", "loadBalancers": balancers}),
            ),
        ]
    }

    #[test]
    fn memory_goes_with_cpu() {
        let mismatch = (json!("512"), "Fargate does not offer `512` MiB with `512` CPU units");
        let with_cpu = |cpu| [task(cpu, json!("512"), json!("awsvpc"))];
        assert_rule(&FARGATE_SIZE, with_cpu, mismatch, [json!("256"), json!(".25 vCPU"), json!("32768")]);
        assert_rule(&FARGATE_SIZE, with_cpu, (json!("100"), "Fargate has no CPU size `100`"), []);
        let between_steps = (json!("17408"), "Fargate does not offer `17408` MiB with `8192` CPU units");
        assert_rule(
            &FARGATE_SIZE,
            |memory| [task(json!("8192"), memory, json!("awsvpc"))],
            between_steps,
            [json!("20480"), json!("16 GB")],
        );
    }

    #[test]
    fn fargate_needs_awsvpc_spelt_out() {
        let with_mode = |mode| [task(json!("256"), json!("512"), mode)];
        assert_rule(
            &FARGATE_NETWORK_MODE,
            with_mode,
            (json!(null), "Fargate has no `bridge` network mode"),
            [json!("awsvpc")],
        );
    }

    #[test]
    fn awsvpc_tasks_are_targets_by_address() {
        let unset = (json!(null), "the target group `group` holds instances, and the task uses `awsvpc`");
        assert_rule(&TARGET_TYPE, |kind| service(kind, json!("web")), unset, [json!("ip")]);
    }

    #[test]
    fn traffic_goes_to_a_container_that_exists() {
        assert_rule(
            &CONTAINER_NAME,
            |name| service(json!("ip"), name),
            (json!("Web"), "the task has no container `Web`"),
            [json!("web")],
        );
    }
}
