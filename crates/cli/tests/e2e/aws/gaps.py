"""Makes the calls that fail on moto alone, and prints what they return."""

import http.client
import json
import os
import socket

import boto3
from botocore.config import Config

seen = {}
endpoint = os.environ["AWS_ENDPOINT_URL"]
s3, ecs, eks = (boto3.client(service) for service in ("s3", "ecs", "eks"))

# S3 Control puts the account before the endpoint's host, which is then reached only through the proxy.
s3.create_bucket(Bucket="site", CreateBucketConfiguration={"Tags": [{"Key": "team", "Value": "web"}]})
control = boto3.client("s3control", config=Config(proxies={"http": endpoint}))
seen["bucket tags"] = control.list_tags_for_resource(AccountId="123456789012", ResourceArn="arn:aws:s3:::site")["Tags"]

ecs.create_cluster(clusterName="main")
ecs.register_task_definition(family="web", containerDefinitions=[{"name": "web", "image": "nginx", "memory": 64}])
created = ecs.create_service(cluster="main", serviceName="web", taskDefinition="web", desiredCount=3)
updated = ecs.update_service(cluster="main", service="web", desiredCount=5)
seen["running"] = [reply["service"]["deployments"][0]["runningCount"] for reply in (created, updated)]
[brief] = ecs.list_service_deployments(cluster="main", service="web")["serviceDeployments"]
described = ecs.describe_service_deployments(serviceDeploymentArns=[brief["serviceDeploymentArn"]])
seen["deployment"] = described["serviceDeployments"][0]["status"]

role = "arn:aws:iam::123456789012:role/team/admin"
network = {"resourcesVpcConfig": {}, "kubernetesNetworkConfig": {"ipFamily": "ipv4"}}
cluster = eks.create_cluster(name="main", roleArn=role, accessConfig={"authenticationMode": "API"}, **network)[
    "cluster"
]
seen["service range"] = cluster["kubernetesNetworkConfig"]["serviceIpv4Cidr"]
update = eks.update_cluster_version(name="main", version="1.34")["update"]["id"]
cluster = eks.describe_cluster(name="main")["cluster"]
status = eks.describe_update(name="main", updateId=update)["update"]["status"]
seen["cluster"] = [cluster["accessConfig"]["authenticationMode"], cluster["version"], status]
group = eks.create_nodegroup(clusterName="main", nodegroupName="nodes", subnets=["subnet-1"], nodeRole=role)
seen["remote access"] = group["nodegroup"].get("remoteAccess")
for cluster_name, group_name in (("main", "absent"), ("absent", "nodes")):
    try:
        eks.update_nodegroup_version(clusterName=cluster_name, nodegroupName=group_name)
    except eks.exceptions.ResourceNotFoundException as error:
        seen.setdefault("not found", []).append(error.response["Error"]["Message"])
six = eks.create_cluster(name="six", roleArn=role, resourcesVpcConfig={}, kubernetesNetworkConfig={"ipFamily": "ipv6"})
seen["IPv6 range"] = six["cluster"]["kubernetesNetworkConfig"]

addon = {"clusterName": "main", "addonName": "coredns"}
version = eks.describe_addon_versions(addonName="coredns")["addons"][0]["addonVersions"][0]["addonVersion"]
eks.tag_resource(resourceArn=eks.create_addon(**addon, addonVersion=version)["addon"]["addonArn"], tags={"a": "b"})
eks.update_addon(**addon, addonVersion="v2")
seen["add-on"] = [eks.describe_addon(**addon)["addon"][key] for key in ("status", "addonVersion", "tags")]

entry = {"clusterName": "main", "principalArn": role}
eks.create_access_entry(**entry)
policy = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
eks.associate_access_policy(**entry, policyArn=policy, accessScope={"type": "cluster"})
seen["access policies"] = len(eks.list_associated_access_policies(**entry)["associatedAccessPolicies"])
eks.delete_access_entry(**entry)
try:
    eks.describe_access_entry(**entry)
except eks.exceptions.ClientError as error:
    seen["deleted"] = error.response["Error"]["Code"]

name = "/aws/service/eks/optimized-ami/1.31/amazon-linux-2023/x86_64/standard/recommended/image_id"
image = boto3.client("ssm").get_parameter(Name=name)["Parameter"]["Value"]
seen["node image exists"] = bool(boto3.client("ec2").describe_images(ImageIds=[image])["Images"])

ec2 = boto3.client("ec2")
subnet = ec2.describe_subnets()["Subnets"][0]["SubnetId"]
for token in ("a", "b"):
    tags = [{"ResourceType": "natgateway", "Tags": [{"Key": "purlin:create", "Value": token}]}]
    ec2.create_nat_gateway(SubnetId=subnet, ConnectivityType="private", TagSpecifications=tags)
tagged = ec2.describe_nat_gateways(Filters=[{"Name": "tag:purlin:create", "Values": ["b"]}])["NatGateways"]
seen["tagged gateways"] = [gateway["Tags"][0]["Value"] for gateway in tagged]

itself = endpoint.removeprefix("http://")
proxy = http.client.HTTPConnection(itself)
proxy.request("CONNECT", itself)
seen["tunnel"] = proxy.getresponse().status


def first_read() -> bytes:
    with socket.create_connection((proxy.host, proxy.port)) as connection:
        connection.sendall(f"GET /site?tagging HTTP/1.1\r\nHost: {itself}\r\n\r\n".encode())
        return connection.recv(4096)


seen["whole replies"] = all(first_read().partition(b"\r\n\r\n")[2] for _ in range(50))

print(json.dumps(seen))
