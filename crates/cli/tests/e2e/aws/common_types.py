"""Twenty-three common types. `phase.json` says which version of them to declare, and which ids to import."""

import json
import pathlib

import pulumi
import pulumi_aws as aws

phase = json.loads(pathlib.Path("phase.json").read_text())
word = phase["word"]  # a new one updates every resource
moved = phase.get("moved", False)  # replaces every resource
tags = {"word": word}
ids = {}


def declare(kind, logical, **inputs):
    options = pulumi.ResourceOptions(import_=phase.get("ids", {}).get(logical), retain_on_delete=phase.get("retain"))
    resource = kind(logical, opts=options, **inputs)
    ids[logical] = resource.id
    return resource


def name(text):
    return f"moved-{text}" if moved else None


def policy(**statement):
    return {"Version": "2012-10-17", "Statement": [{"Sid": word, "Effect": "Allow", **statement}]}


bucket = declare(aws.s3.Bucket, "bucket", bucket=name("bucket"), tags=tags)
page = pulumi.StringAsset(f"<p>{word}</p>")
declare(aws.s3.BucketObjectv2, "page.html", bucket=bucket.id, source=page)
readable = policy(Principal="*", Action="s3:GetObject", Resource=pulumi.Output.concat(bucket.arn, "/*"))
declare(aws.s3.BucketPolicy, "bucket-policy", bucket=bucket.id, policy=readable)

trust = policy(Principal={"Service": "lambda.amazonaws.com"}, Action="sts:AssumeRole")
role = declare(aws.iam.Role, "role", name=name("role"), assume_role_policy=trust)
declare(aws.iam.RolePolicy, "role-policy", role=role, policy=policy(Action="logs:*", Resource="*"))
declare(aws.iam.Policy, "policy", name=name("policy"), policy=policy(Action="sqs:*", Resource="*"))

code = pulumi.AssetArchive({"index.py": pulumi.StringAsset(f"def handler(event, context):\n    return '{word}'\n")})
runs = {"runtime": "python3.12", "handler": "index.handler"}
declare(aws.lambda_.Function, "function", name=name("function"), role=role.arn, code=code, **runs)

queue = declare(aws.sqs.Queue, "queue", name=name("queue"), tags=tags)
topic = declare(aws.sns.Topic, "topic", name=name("topic"), display_name=word)
delivery = {"protocol": "sqs", "endpoint": queue.arn, "raw_message_delivery": word != "one"}
declare(aws.sns.TopicSubscription, "subscription", topic=topic, **delivery)

keys = {"hash_key": "id", "attributes": [{"name": "id", "type": "S"}], "billing_mode": "PAY_PER_REQUEST"}
declare(aws.dynamodb.Table, "table", name=name("table"), tags=tags, **keys)

prefix = "10.2" if moved else "10.1"
vpc = declare(aws.ec2.Vpc, "vpc", cidr_block=f"{prefix}.0.0/16", tags=tags)
subnet = declare(aws.ec2.Subnet, "subnet", vpc_id=vpc.id, cidr_block=f"{prefix}.1.0/24", tags=tags)
port = 22 if word == "one" else 443
rules = [{"protocol": "tcp", "from_port": each, "to_port": each, "cidr_blocks": ["10.0.0.0/8"]} for each in (port, 80)]
declare(aws.ec2.SecurityGroup, "group", vpc_id=vpc.id, ingress=rules)
image = aws.ssm.get_parameter(name="/aws/service/eks/optimized-ami/1.31/amazon-linux-2/recommended/image_id")
machine = {"ami": image.insecure_value, "instance_type": "t3.micro"}
declare(aws.ec2.Instance, "instance", subnet_id=subnet.id, tags=tags, **machine)

domain = "example.org" if moved else "example.com"
zone = declare(aws.route53.Zone, "zone", name=domain, comment=word)
declare(aws.route53.Record, "record", zone_id=zone.zone_id, name=f"www.{domain}", type="TXT", ttl=60, records=[word])

declare(aws.secretsmanager.Secret, "secret", name=name("secret"), description=word, recovery_window_in_days=0)
hidden = pulumi.Output.secret("-".join(["hunter2", word]))
declare(aws.ssm.Parameter, "parameter", name=name("parameter"), type="SecureString", value=hidden)
declare(aws.cloudwatch.LogGroup, "logs", name=name("logs"), retention_in_days=7 if word == "one" else 14)
declare(aws.cloudwatch.EventRule, "rule", name=name("rule"), schedule_expression="rate(1 hour)", description=word)
declare(aws.ecr.Repository, "repository", name=name("repository"), tags=tags)
cluster = declare(aws.ecs.Cluster, "cluster", name=name("cluster"), tags=tags)
ids["cluster"] = cluster.name  # its import id

pulumi.export("ids", ids)
