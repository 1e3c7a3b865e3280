//! `examples/fargate`.

use serde_json::{Value as Json, json};

use super::{boto, inventory, operations, outputs, python};
use crate::harness::Lab;

/// What moto holds while the example is deployed.
pub(super) fn deployed() -> Json {
    json!({
        "vpcs": 1, "subnets": 6, "route tables": 6, "internet gateways": 1, "nat gateways": 3, "addresses": 3,
        "security groups": 1, "load balancers": 1, "listeners": 1, "target groups": 1, "clusters": 1, "services": 1,
        "task definitions": 1, "roles": 2, "repositories": 1, "log groups": 2,
    })
}

/// Asserts, through boto3, that the service runs `tag` of the repository's image behind the load balancer.
pub(super) fn assert_serves(lab: &Lab, tag: &str) {
    let seen = boto(
        lab,
        r#"
ecs, elb = boto3.client("ecs"), boto3.client("elbv2")
[cluster] = ecs.list_clusters()["clusterArns"]
[service] = ecs.describe_services(cluster=cluster, services=ecs.list_services(cluster=cluster)["serviceArns"])["services"]
[balancer] = elb.describe_load_balancers()["LoadBalancers"]
print(json.dumps({
    "service": service,
    "task": ecs.describe_task_definition(taskDefinition=service["taskDefinition"])["taskDefinition"],
    "repository": boto3.client("ecr").describe_repositories()["repositories"][0]["repositoryUri"],
    "logs": boto3.client("logs").describe_log_groups(logGroupNamePrefix="web-logs")["logGroups"][0],
    "listener": elb.describe_listeners(LoadBalancerArn=balancer["LoadBalancerArn"])["Listeners"][0],
    "url": "http://" + balancer["DNSName"],
}, default=str))"#,
    );
    let (container, exported) = (&seen["task"]["containerDefinitions"][0], outputs(lab));
    assert_eq!(container["image"], format!("{}:{tag}", seen["repository"].as_str().unwrap()));
    assert_eq!(container["portMappings"][0]["containerPort"], 80);
    assert_eq!(container["logConfiguration"]["options"]["awslogs-group"], seen["logs"]["logGroupName"]);
    assert_eq!([&seen["task"]["cpu"], &seen["task"]["memory"]], ["256", "512"]);
    let target = &seen["listener"]["DefaultActions"][0]["TargetGroupArn"];
    assert_eq!(
        seen["service"]["loadBalancers"],
        json!([{"targetGroupArn": target, "containerName": "web", "containerPort": 80}])
    );
    assert_eq!([&exported["url"], &exported["service"]], [&seen["url"], &seen["service"]["serviceName"]]);
}

pub(super) fn lifecycle(lab: &Lab, program: &str) {
    let first = operations(lab);
    assert_eq!(first.as_object().unwrap().len(), 51, "{first}");
    for child in
        ["NatGateway web-3", "Listener web-0", "RolePolicyAttachment web-execution-9a42f520", "TaskDefinition web"]
    {
        assert_eq!(first[child], "create", "{child}");
    }

    lab.ok("up --sandbox --yes --skip-preview").never_says("warning").never_says("purlin:create");
    assert_eq!(inventory(lab), deployed());
    assert_serves(lab, "v1");
    lab.ok("up --sandbox --yes --skip-preview --expect-no-changes");
    lab.ok("refresh --sandbox --yes --skip-preview");
    assert_eq!(operations(lab), json!({}));

    lab.edit(program, ":v1", ":v2");
    lab.ok("up --sandbox --yes --skip-preview").says("1 updated, 1 replaced");
    assert_eq!(inventory(lab), deployed());
    assert_serves(lab, "v2");

    lab.ok("destroy --sandbox --yes --skip-preview");
    assert_eq!(inventory(lab), json!({}));
}

#[test]
fn goes_through_its_whole_life() {
    lifecycle(&python(Lab::example("fargate")), "__main__.py");
}
