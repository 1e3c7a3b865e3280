"""Components with options that the fargate example leaves at their defaults."""

import pulumi_awsx as awsx

awsx.ec2.Vpc(
    "net",
    cidr_block="10.8.0.0/16",
    number_of_availability_zones=2,
    assign_generated_ipv6_cidr_block=True,
    nat_gateways={"strategy": "Single"},
    subnet_strategy="Auto",
    subnet_specs=[
        {"type": "Private", "cidr_mask": 24},
        {"type": "Public", "cidr_mask": 24},
        {"type": "Isolated", "name": "data", "cidr_mask": 24},
    ],
    vpc_endpoint_specs=[{"service_name": "com.amazonaws.us-east-1.s3"}],
    tags={"team": "web"},
)

awsx.lb.ApplicationLoadBalancer(
    "edge",
    listeners=[
        {"port": 443, "certificate_arn": "arn:aws:acm:us-east-1:123456789012:certificate/web"},
        {"protocol": "HTTP"},
    ],
    default_security_group={"security_group_id": "sg-1"},
)

rules = [
    {"tag_status": "any", "maximum_number_of_images": 9},
    {"tag_status": "tagged", "tag_prefix_list": ["pr-"], "maximum_age_limit": 7},
]
awsx.ecr.Repository("Images", lifecycle_policy={"rules": rules})

awsx.ecs.FargateTaskDefinition(
    "job",
    container={"name": "job", "image": "busybox"},
    cpu="1024",
    log_group={"existing": {"arn": "arn:aws:logs:eu-west-1:123456789012:log-group:shared:*"}},
    task_role={"args": {"policy_arns": ["arn:aws:iam::aws:policy/ReadOnlyAccess"]}},
    execution_role={"role_arn": "arn:aws:iam::123456789012:role/existing"},
)
