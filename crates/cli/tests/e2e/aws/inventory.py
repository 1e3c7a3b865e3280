"""Prints how many objects of each kind moto holds, leaving out kinds with none."""

import json

import boto3

ec2, elb, ecs, iam = (boto3.client(service) for service in ("ec2", "elbv2", "ecs", "iam"))


def ask(service, call, key):
    return getattr(boto3.client(service), call)().get(key, [])


own_vpcs = [vpc["VpcId"] for vpc in ec2.describe_vpcs()["Vpcs"] if not vpc["IsDefault"]]
balancers = elb.describe_load_balancers()["LoadBalancers"]
clusters = [each for each in ecs.describe_clusters(clusters=ecs.list_clusters()["clusterArns"])["clusters"]]
clusters = [each["clusterArn"] for each in clusters if each["status"] == "ACTIVE"]
instances = [each for group in ec2.describe_instances()["Reservations"] for each in group["Instances"]]
tables = [each for each in ec2.describe_route_tables()["RouteTables"] if each["VpcId"] in own_vpcs]

found = {
    "vpcs": own_vpcs,
    "subnets": [each for each in ec2.describe_subnets()["Subnets"] if not each["DefaultForAz"]],
    "route tables": [each for each in tables if not any(link["Main"] for link in each["Associations"])],
    "internet gateways": ec2.describe_internet_gateways()["InternetGateways"],
    "nat gateways": [each for each in ec2.describe_nat_gateways()["NatGateways"] if each["State"] != "deleted"],
    "addresses": ec2.describe_addresses()["Addresses"],
    "security groups": [g for g in ec2.describe_security_groups()["SecurityGroups"] if g["GroupName"] != "default"],
    "instances": [each for each in instances if each["State"]["Name"] != "terminated"],
    "load balancers": balancers,
    "listeners": [
        x for b in balancers for x in elb.describe_listeners(LoadBalancerArn=b["LoadBalancerArn"])["Listeners"]
    ],
    "target groups": elb.describe_target_groups()["TargetGroups"],
    "clusters": clusters,
    "services": [each for cluster in clusters for each in ecs.list_services(cluster=cluster)["serviceArns"]],
    "task definitions": ecs.list_task_definitions(status="ACTIVE")["taskDefinitionArns"],
    "roles": iam.list_roles()["Roles"],
    "policies": iam.list_policies(Scope="Local")["Policies"],
    "repositories": ask("ecr", "describe_repositories", "repositories"),
    "log groups": ask("logs", "describe_log_groups", "logGroups"),
    "buckets": ask("s3", "list_buckets", "Buckets"),
    "functions": ask("lambda", "list_functions", "Functions"),
    "queues": ask("sqs", "list_queues", "QueueUrls"),
    "topics": ask("sns", "list_topics", "Topics"),
    "tables": ask("dynamodb", "list_tables", "TableNames"),
    "zones": ask("route53", "list_hosted_zones", "HostedZones"),
    "secrets": ask("secretsmanager", "list_secrets", "SecretList"),
    "rules": ask("events", "list_rules", "Rules"),
}
print(json.dumps({kind: len(objects) for kind, objects in found.items() if objects}))
