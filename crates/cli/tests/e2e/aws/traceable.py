"""Objects of many types that an interrupted create can find. At its end, the program keeps a copy of its journal."""

import json
import os
import pathlib
from typing import Any

import pulumi
import pulumi_aws as aws

made: list[pulumi.CustomResource] = []


def add(kind: Any, **inputs: Any) -> Any:
    made.append(kind(f"r{len(made)}", **inputs))
    return made[-1]


def twins(kind: Any, **inputs: Any) -> Any:
    """A search by tag has to tell these apart."""
    add(kind, **inputs)
    return add(kind, **inputs)


def policy(**statement: Any) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})


ec2, transit = aws.ec2, aws.ec2transitgateway
vpc, peer = add(ec2.Vpc, cidr_block="10.1.0.0/16"), add(ec2.Vpc, cidr_block="10.2.0.0/16")
subnet = add(ec2.Subnet, vpc_id=vpc.id, cidr_block="10.1.1.0/24", availability_zone="us-east-1a")
add(ec2.Subnet, vpc_id=vpc.id, cidr_block="10.1.2.0/24")
group, other = add(ec2.SecurityGroup, vpc_id=vpc.id), add(ec2.SecurityGroup, vpc_id=vpc.id)
for direction, protocol, port, source in [
    ("egress", "-1", 0, {"cidr_blocks": ["0.0.0.0/0"]}),
    ("ingress", "-1", 0, {"self": True}),
    ("ingress", "tcp", 443, {"source_security_group_id": other.id}),
    ("ingress", "udp", 53, {"cidr_blocks": ["10.0.0.0/8", "192.168.0.0/16"], "description": "names"}),
    ("ingress", "tcp", 22, {"ipv6_cidr_blocks": ["2001:db8::/48"]}),
]:
    ports = {"protocol": protocol, "from_port": port, "to_port": port}
    add(ec2.SecurityGroupRule, security_group_id=group.id, type=direction, **ports, **source)
for port in (80, 81):
    ports = {"ip_protocol": "tcp", "from_port": port, "to_port": port}
    add(aws.vpc.SecurityGroupIngressRule, security_group_id=other.id, cidr_ipv4="10.0.0.0/8", **ports)
table, gateway = twins(ec2.RouteTable, vpc_id=vpc.id), twins(ec2.InternetGateway)
attached = add(ec2.InternetGatewayAttachment, internet_gateway_id=gateway.id, vpc_id=vpc.id)
add(ec2.Route, route_table_id=table.id, destination_cidr_block="0.0.0.0/0", gateway_id=attached.internet_gateway_id)
add(ec2.RouteTableAssociation, route_table_id=table.id, subnet_id=subnet.id)
acl = twins(ec2.NetworkAcl, vpc_id=vpc.id)
for egress in (False, True):
    allowed = {"protocol": "tcp", "from_port": 80, "to_port": 80, "cidr_block": "10.0.0.0/8", "rule_action": "allow"}
    add(ec2.NetworkAclRule, network_acl_id=acl.id, rule_number=100, egress=egress, **allowed)
twins(ec2.Eip)
twins(ec2.NetworkInterface, subnet_id=subnet.id)
twins(ec2.VpcPeeringConnection, vpc_id=vpc.id, peer_vpc_id=peer.id)
twins(ec2.VpnGateway)
twins(ec2.LaunchTemplate, name_prefix="web")
twins(ec2.VpcEndpoint, vpc_id=vpc.id, service_name="com.amazonaws.us-east-1.s3")
for address in ("192.0.2.1", "192.0.2.2"):
    add(ec2.CustomerGateway, bgp_asn="65000", ip_address=address, type="ipsec.1")
prefixes = twins(ec2.ManagedPrefixList, address_family="IPv4", max_entries=5)
add(ec2.ManagedPrefixListEntry, prefix_list_id=prefixes.id, cidr="10.0.0.0/8")
add(ec2.Tag, resource_id=ec2.get_vpc_output(default=True).id, key="team", value="web")
twins(aws.ebs.Snapshot, volume_id=twins(aws.ebs.Volume, availability_zone="us-east-1a", size=1).id)
hub = add(transit.TransitGateway)
for each in (hub, add(transit.TransitGateway)):
    add(transit.VpcAttachment, transit_gateway_id=each.id, vpc_id=vpc.id, subnet_ids=[subnet.id])
routes = twins(transit.RouteTable, transit_gateway_id=hub.id)
add(transit.Route, transit_gateway_route_table_id=routes.id, destination_cidr_block="10.9.0.0/16", blackhole=True)
targets = add(aws.lb.TargetGroup, port=80, protocol="HTTP", vpc_id=vpc.id, target_type="ip")
add(aws.lb.TargetGroupAttachment, target_group_arn=targets.arn, target_id="10.1.1.9", port=80)

iam, anything = aws.iam, policy(Action="s3:*", Resource="*")
role = add(iam.Role, assume_role_policy=policy(Action="sts:AssumeRole", Principal={"Service": "lambda.amazonaws.com"}))
user, team, managed = add(iam.User), add(iam.Group), add(iam.Policy, path="/team/", policy=anything)
add(iam.InstanceProfile, role=role.name)
add(iam.UserPolicy, user=user.name, policy=anything)
add(iam.GroupPolicy, group=team.name, policy=anything)
add(iam.UserPolicyAttachment, user=user.name, policy_arn=managed.arn)
add(iam.GroupPolicyAttachment, group=team.name, policy_arn=managed.arn)
add(iam.RolePolicyAttachment, role=role.name, policy_arn=managed.arn)
add(iam.OpenIdConnectProvider, url="https://login.example.com/web", client_id_lists=["web"])
add(iam.AccountPasswordPolicy, minimum_password_length=12)

bucket = add(aws.s3.Bucket).id
add(aws.s3.BucketCorsConfiguration, bucket=bucket, cors_rules=[{"allowed_methods": ["GET"], "allowed_origins": ["*"]}])
add(aws.s3.BucketWebsiteConfiguration, bucket=bucket, index_document={"suffix": "index.html"})
add(aws.s3.BucketPublicAccessBlock, bucket=bucket, block_public_acls=True)
add(aws.s3.BucketOwnershipControls, bucket=bucket, rule={"object_ownership": "ObjectWriter"})

code = pulumi.AssetArchive({"index.py": pulumi.StringAsset("def handler(event, context): pass\n")})
function = add(aws.lambda_.Function, role=role.arn, code=code, runtime="python3.12", handler="index.handler")
add(aws.lambda_.Alias, function_name=function.name, function_version="$LATEST")
add(aws.lambda_.Permission, function=function.name, action="lambda:InvokeFunction", principal="s3.amazonaws.com")
add(aws.lambda_.FunctionUrl, function_name=function.name, authorization_type="AWS_IAM")
add(aws.lambda_.FunctionEventInvokeConfig, function_name=function.name, maximum_retry_attempts=1)

bus = add(aws.cloudwatch.EventBus)
rule = add(aws.cloudwatch.EventRule, event_bus_name=bus.name, event_pattern='{"source":["web"]}')
add(aws.cloudwatch.EventTarget, event_bus_name=bus.name, rule=rule.name, arn=function.arn)
add(aws.cloudwatch.EventArchive, event_source_arn=bus.arn)
logs = add(aws.cloudwatch.LogGroup)
add(aws.cloudwatch.LogStream, log_group_name=logs.name)
add(aws.cloudwatch.LogResourcePolicy, policy_name="web", policy_document=anything)
later = add(aws.scheduler.ScheduleGroup)
when = {"schedule_expression": "rate(1 hour)", "flexible_time_window": {"mode": "OFF"}}
add(aws.scheduler.Schedule, group_name=later.name, target={"arn": function.arn, "role_arn": role.arn}, **when)
add(aws.sfn.Activity)

api, pool = aws.apigateway.RestApi("untraceable"), aws.cognito.UserPool("untraceable")
at_root = {"rest_api": api.id, "resource_id": api.root_resource_id}
add(aws.apigateway.Method, http_method="GET", authorization="NONE", **at_root)
add(aws.apigateway.Model, rest_api=api.id, name="order", content_type="application/json", schema="{}")
admins = add(aws.cognito.UserGroup, user_pool_id=pool.id)
ann = add(aws.cognito.User, user_pool_id=pool.id, username="ann")
add(aws.cognito.UserInGroup, user_pool_id=pool.id, group_name=admins.name, username=ann.username)
add(aws.cognito.ResourceServer, user_pool_id=pool.id, identifier="https://example.com")
add(aws.cognito.UserPoolDomain, user_pool_id=pool.id, domain="web")

database = add(aws.glue.CatalogDatabase)
add(aws.glue.CatalogTable, database_name=database.name)
add(aws.glue.Registry, registry_name="web")
add(aws.kms.Alias, target_key_id=aws.kms.Key("untraceable").id)
add(aws.ecr.LifecyclePolicy, repository=add(aws.ecr.Repository).name, policy='{"rules":[]}')
add(aws.efs.FileSystemPolicy, file_system_id=twins(aws.efs.FileSystem).id, policy=anything)
add(aws.rds.ParameterGroup, family="postgres16")
add(aws.iot.Thing)
add(aws.ses.EmailIdentity, email="web@example.com")
add(aws.ses.Template, subject="hello", text="hello")
add(aws.ses.ReceiptRuleSet, rule_set_name="web")
add(aws.backup.Vault)


def keep_journal(ids: list[str]) -> list[str]:
    segments = sorted(pathlib.Path(os.environ["PULUMI_HOME"]).rglob("*.journal"))
    pathlib.Path("journal").write_text("".join(segment.read_text() for segment in segments))
    return ids


# The provider makes up a group attachment's id, in one way on a create and in another on an import.
ids = [each.policy_arn if isinstance(each, iam.GroupPolicyAttachment) else each.id for each in made]
pulumi.export("ids", pulumi.Output.all(*ids).apply(keep_journal))
