//! A Fargate service behind a load balancer, with outputs and a resource deep in its arguments.

use awsx::{ec2, ecr, ecs, lb};
use purlin_sdk::{Context, Result, format_output, map};

fn main() -> std::process::ExitCode {
    purlin_sdk::run(program)
}

fn program(cx: &Context) -> Result {
    let repository = ecr::Repository::named("web").force_delete(true).create(cx);
    let vpc = ec2::Vpc::named("web").create(cx);
    let balancer = lb::ApplicationLoadBalancer::named("web").subnet_ids(vpc.public_subnet_ids()).create(cx);
    let cluster = aws::ecs::Cluster::named("web").create(cx);
    let logs = aws::cloudwatch::LogGroup::named("web-logs").retention_in_days(7).create(cx);

    let network = ecs::ServiceNetworkConfigurationArgs::new()
        .subnets(vpc.public_subnet_ids())
        .assign_public_ip(true)
        .security_groups([balancer.default_security_group().id()]);
    let port = ecs::TaskDefinitionPortMappingArgs::new().container_port(80);
    let container = ecs::TaskDefinitionContainerDefinitionArgs::new()
        .name("web")
        .image(format_output!("{}:v1", repository.url()))
        .cpu(128)
        .memory(512)
        .essential(true)
        .port_mappings([port.target_group(balancer.default_target_group())])
        .log_configuration(ecs::TaskDefinitionLogConfigurationArgs::new().log_driver("awslogs").options(map! {
            "awslogs-group" => logs.name(),
            "awslogs-region" => "us-east-1",
            "awslogs-stream-prefix" => "web",
        }));
    let service = ecs::FargateService::named("web")
        .cluster(cluster.arn())
        .network_configuration(network)
        .task_definition_args(ecs::FargateServiceTaskDefinitionArgs::new().containers([("web", container)]))
        .create(cx);

    cx.export("url", format_output!("http://{}", balancer.load_balancer().dns_name()));
    cx.export("cluster", cluster.name());
    cx.export("service", service.service().name());
    Ok(())
}
