// A Fargate service behind a load balancer, with outputs and a resource deep in its arguments.

import * as aws from "@pulumi/aws";
import * as awsx from "@pulumi/awsx";
import * as pulumi from "@pulumi/pulumi";

const repository = new awsx.ecr.Repository("web", { forceDelete: true });
const vpc = new awsx.ec2.Vpc("web");
const balancer = new awsx.lb.ApplicationLoadBalancer("web", { subnetIds: vpc.publicSubnetIds });
const ecsCluster = new aws.ecs.Cluster("web");
const logs = new aws.cloudwatch.LogGroup("web-logs", { retentionInDays: 7 });

const fargate = new awsx.ecs.FargateService("web", {
    cluster: ecsCluster.arn,
    networkConfiguration: {
        subnets: vpc.publicSubnetIds,
        assignPublicIp: true,
        securityGroups: [balancer.defaultSecurityGroup.apply((group) => group!.id)],
    },
    taskDefinitionArgs: {
        containers: {
            web: {
                name: "web",
                image: pulumi.interpolate`${repository.url}:v1`,
                cpu: 128,
                memory: 512,
                essential: true,
                portMappings: [{ containerPort: 80, targetGroup: balancer.defaultTargetGroup }],
                logConfiguration: {
                    logDriver: "awslogs",
                    options: {
                        "awslogs-group": logs.name,
                        "awslogs-region": "us-east-1",
                        "awslogs-stream-prefix": "web",
                    },
                },
            },
        },
    },
});

export const url = pulumi.interpolate`http://${balancer.loadBalancer.dnsName}`;
export const cluster = ecsCluster.name;
export const service = fargate.service.name;
