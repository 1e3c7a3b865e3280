"""Changes to nested blocks and sets, declared to purlin and written out for OpenTofu. The file `after` makes them."""

import json
import pathlib

import pulumi_aws as aws

is_after = pathlib.Path("after").exists()
resources = {}

# The blocks that Terraform names in the singular.
SINGULAR = {
    "attributes",
    "global_secondary_indexes",
    "local_secondary_indexes",
    "rules",
    "transitions",
    "encryption_configurations",
}
# Terraform's JSON syntax wants every field of an object attribute.
NO_RULE = dict.fromkeys(["description", "ipv6_cidr_blocks", "prefix_list_ids", "security_groups", "self"])


def for_terraform(value):
    if isinstance(value, list):
        return [for_terraform(each) for each in value]
    if not isinstance(value, dict):
        return value
    singular = {key: key.removesuffix("s").replace("indexe", "index") if key in SINGULAR else key for key in value}
    fields = {singular[key]: for_terraform(each) for key, each in value.items()}
    return NO_RULE | fields if "from_port" in value else fields


def case(kind, terraform_type, name, fixed, before, after, key="name"):
    inputs = fixed | (after if is_after else before)
    kind(name, **inputs, **{key: f"ours-{name}"})
    resources.setdefault(terraform_type, {})[name] = for_terraform(inputs) | {key: f"theirs-{name}"}


def group(name, before, after):
    def rules(ports):
        same = {"protocol": "tcp", "cidr_blocks": ["10.0.0.0/8", "192.168.0.0/16"]}
        return {"ingress": [same | {"from_port": port, "to_port": port} for port in ports]}

    case(aws.ec2.SecurityGroup, "aws_security_group", name, {"description": "x"}, rules(before), rules(after))


group("reordered", [22, 80, 443], [443, 22, 80])
group("rule-added", [22], [22, 80])
group("rule-changed", [22, 80], [22, 8080])


def table(name, before, after):
    attributes = [{"name": each, "type": "S"} for each in ("id", "at", "kind")]
    fixed = {"hash_key": "id", "range_key": "at", "billing_mode": "PAY_PER_REQUEST", "attributes": attributes}
    case(aws.dynamodb.Table, "aws_dynamodb_table", name, fixed, before, after)


def index(scope, projection):
    key = "hash_key" if scope == "global" else "range_key"
    return {f"{scope}_secondary_indexes": [{"name": "by-kind", key: "kind", "projection_type": projection}]}


table("index-kept", index("global", "ALL"), index("global", "ALL"))
table("global-index", index("global", "ALL"), index("global", "KEYS_ONLY"))
table("local-index", index("local", "ALL"), index("local", "KEYS_ONLY"))
table("ttl", index("local", "ALL"), index("local", "ALL") | {"ttl": {"attribute_name": "until", "enabled": True}})


def targets(name, before, after):
    fixed = {"port": 80, "protocol": "HTTP", "vpc_id": aws.ec2.get_vpc(default=True).id}
    case(aws.lb.TargetGroup, "aws_lb_target_group", name, fixed, before, after)


targets("check-changed", {"health_check": {"path": "/a"}}, {"health_check": {"path": "/b"}})
targets("check-removed", {"health_check": {"path": "/a"}}, {})
targets("check-kept", {"health_check": {"interval": 60}}, {"health_check": {"interval": 60}})


def repository(name, before, after):
    case(aws.ecr.Repository, "aws_ecr_repository", name, {}, before, after)


scans = {"image_scanning_configuration": {"scan_on_push": True}}
repository("scan-added", {}, scans)
repository("scan-removed", scans, {})
repository("encrypted", *({"encryption_configurations": [{"encryption_type": kind}]} for kind in ("AES256", "KMS")))

# A type of the newer plugin framework, whose nested blocks have computed fields.
buckets = ("days-changed", "rules-kept")
for name, days in zip(buckets, (60, 30), strict=True):

    def rules(days):
        expiring = {"id": "old", "status": "Enabled", "filter": {"prefix": "a/"}, "expiration": {"days": 365}}
        return {"rules": [expiring | {"transitions": [{"days": days, "storage_class": "STANDARD_IA"}]}]}

    inputs = rules(days if is_after else 30)
    aws.s3.BucketLifecycleConfiguration(name, bucket=aws.s3.Bucket(f"{name}-bucket").id, **inputs)
    resources.setdefault("aws_s3_bucket", {})[f"{name}-bucket"] = {}
    theirs = for_terraform(inputs) | {"bucket": f"${{aws_s3_bucket.{name}-bucket.id}}"}
    resources.setdefault("aws_s3_bucket_lifecycle_configuration", {})[name] = theirs

document = {
    "terraform": {"required_providers": {"aws": {"source": "registry.terraform.io/hashicorp/aws"}}},
    "provider": {"aws": {"s3_use_path_style": True, "skip_metadata_api_check": True, "max_retries": 2}},
    "resource": resources,
}
pathlib.Path("main.tf.json").write_text(json.dumps(document))
