"""What programs for the 6.x SDK commonly use, some of which 7.x has renamed or removed."""

import pulumi
import pulumi_aws as aws
import pulumi_awsx as awsx

role = {"role_arn": "arn:aws:iam::123456789012:role/admin"}
west = pulumi.ResourceOptions(provider=aws.Provider("west", region="us-west-2", assume_role=role))
site = aws.s3.Bucket(
    "site",
    acl="private",
    versioning={"enabled": True},
    website={"index_document": "index.html"},
    tags={"team": "web"},
    force_destroy=True,
)
aws.s3.BucketObject("index.html", bucket=site.id, source=pulumi.StringAsset("hello"))
logs = aws.s3.BucketV2("logs", opts=west)
aws.s3.BucketVersioningV2("logs", bucket=logs.id, versioning_configuration={"status": "Enabled"}, opts=west)
aws.ec2.Eip("address", domain="vpc")
trust = aws.iam.get_policy_document(
    statements=[
        {"actions": ["sts:AssumeRole"], "principals": [{"type": "Service", "identifiers": ["ec2.amazonaws.com"]}]}
    ]
)
aws.iam.Role("web", assume_role_policy=trust.json)
images = awsx.ecr.Repository("images")
awsx.ecs.FargateTaskDefinition("job", container={"name": "job", "image": images.url})

pulumi.export("site", site.bucket)
pulumi.export("regions", [aws.get_region().name, logs.region])
