//! What the bridge adds to the AWS provider.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::json;

use super::{boto, inventory, operations, outputs, program};

#[test]
fn a_sandbox_stack_reaches_the_sandbox_whatever_its_settings_say() {
    let elsewhere = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", elsewhere.local_addr().unwrap());
    let mut lab = program(&format!(
        "other = aws.Provider('other', region='eu-west-1', profile='production', http_proxy='{url}',
    endpoints=[{{'s3': '{url}', 'sts': '{url}'}}], assume_roles=[{{'role_arn': 'arn:aws:iam::111111111111:role/admin'}}],
    default_tags={{'tags': {{'team': 'web'}}}})
bucket = aws.s3.Bucket('Site', tags={{'secret': pulumi.Output.secret('2'.join(['hunter', '']))}}, opts=pulumi.ResourceOptions(provider=other))
pulumi.export('bucket', bucket.bucket)
pulumi.export('region', bucket.region)"
    ));
    for variable in ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "TF_AWS_STS_ENDPOINT"] {
        lab.set_env(variable, &url);
    }
    lab.set_env("AWS_PROFILE", "production");
    lab.ok("up --sandbox --yes --skip-preview").never_says("hunter2");
    elsewhere.set_nonblocking(true).unwrap();
    assert_eq!(elsewhere.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(lab.files_containing("hunter2").is_empty());
    let exported = outputs(&lab);
    assert!(
        exported["bucket"].as_str().unwrap().starts_with("site-") && exported["region"] == "eu-west-1",
        "{exported}"
    );

    lab.edit("__main__.py", "{'tags': {'team': 'web'}}", "None");
    lab.ok("up --sandbox --yes --skip-preview");
    ["AWS_PROFILE", "AWS_ENDPOINT_URL_S3"].iter().for_each(|variable| lab.unset_env(variable));
    let tags = boto(
        &lab,
        &format!("print(json.dumps(boto3.client('s3').get_bucket_tagging(Bucket={})['TagSet']))", exported["bucket"]),
    );
    assert_eq!(tags, json!([{"Key": "secret", "Value": "hunter2"}]));
}

mod full {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use rustix::process::{Pid, Signal, kill_process};
    use serde_json::Value as Json;

    use super::super::label;
    use super::*;
    use crate::harness::{files_under, tool, wait_until};

    #[test]
    fn what_cannot_work_is_refused_at_preview() {
        let lab = program("");
        let prelude = "import pulumi, pulumi_aws as aws, pulumi_awsx as awsx
class Raw(pulumi.CustomResource):
    def __init__(self, token, inputs): super().__init__(token, 'raw', inputs)";
        for (mistake, expected) in [
            ("aws.lb.TargetGroup('a-name-that-is-far-too-long')", "has 35 characters, and AWS allows 32"),
            ("aws.sqs.Queue('q', name='q', name_prefix='p')", "conflicts with"),
            ("Raw('aws:sqs/queue:Queue', {'delaySecond': 1})", "did you mean `delaySeconds`?"),
            ("Raw('aws:sqs/pipe:Pipe', {})", "purlin:providers.aws plugin"),
            ("awsx.lb.NetworkLoadBalancer('web')", "does not have `awsx:lb:NetworkLoadBalancer`"),
            ("awsx.ecr.Image('web', repository_url='x', builder_version='BuilderV1')", "builderVersion"),
            ("awsx.ecs.FargateService('web')", "no fields arrived"),
        ] {
            lab.write("__main__.py", format!("{prelude}\n{mistake}\n"));
            lab.fails("preview --sandbox").says(expected).says("__main__.py:4");
        }
    }

    #[test]
    fn drift_is_seen_and_undone_and_another_s_object_is_left_alone() {
        let lab = program(
            "logs = aws.cloudwatch.LogGroup('logs', name='logs', retention_in_days=7)
vpc = awsx.ec2.DefaultVpc('default')
older = vpc.vpc_id.apply(lambda id: pulumi.runtime.invoke('aws:ec2/getSubnetIds:getSubnetIds', {'vpcId': id}).value['ids'])
pulumi.export('agree', pulumi.Output.all(older, vpc.public_subnet_ids).apply(lambda ids: ids[0] and sorted(ids[0]) == sorted(ids[1])))
pulumi.export('read', aws.ec2.Vpc.get('read', vpc.vpc_id).cidr_block)",
        );
        let logs = |call: &str| boto(&lab, &format!("print(json.dumps(boto3.client('logs').{call}))"));
        logs("create_log_group(logGroupName='logs')");
        lab.fails("up --sandbox --yes --skip-preview").says("already exists");
        logs("delete_log_group(logGroupName='logs')");
        lab.ok("up --sandbox --yes --skip-preview");
        assert_eq!(outputs(&lab), json!({"agree": true, "read": "172.31.0.0/16"}));

        logs("put_retention_policy(logGroupName='logs', retentionInDays=1)");
        lab.ok("refresh --sandbox --yes --skip-preview").says("1 drifted");
        assert_eq!(operations(&lab)["LogGroup logs"], "update");
        lab.ok("up --sandbox --yes --skip-preview");
        assert_eq!(logs("describe_log_groups()")["logGroups"][0]["retentionInDays"], 7);

        logs("delete_log_group(logGroupName='logs')");
        lab.ok("destroy --sandbox --yes --skip-preview");
    }

    #[test]
    fn a_half_made_object_is_kept_and_a_write_only_value_is_not_returned() {
        let lab = program(
            "aws.ssm.Parameter('key', name='key', type='SecureString', value_wo='2'.join(['hunter', '']), value_wo_version=1)
aws.ec2.SecurityGroup('web', ingress=[{'protocol': 'tcp', 'from_port': 1, 'to_port': 1, 'security_groups': ['sg-0000000a']}])",
        );
        lab.fails("up --sandbox --yes --skip-preview --continue-on-error").says("sg-0000000a");
        assert_eq!(inventory(&lab), json!({"security groups": 1}));
        let read = "print(json.dumps(boto3.client('ssm').get_parameter(Name='key', WithDecryption=True)['Parameter']['Value']))";
        assert_eq!(boto(&lab, read), "hunter2");
        assert!(lab.files_containing("hunter2").is_empty());

        lab.edit("__main__.py", "'security_groups': ['sg-0000000a']", "'self': True");
        assert_eq!(operations(&lab), json!({"SecurityGroup web": "update"}));
        lab.ok("up --sandbox --yes --skip-preview");
        lab.ok("destroy --sandbox --yes --skip-preview");
        assert_eq!(inventory(&lab), json!({}));
    }

    #[test]
    fn a_program_for_the_previous_major_sdks_runs_unchanged() {
        let lab = program(include_str!("older_sdk.py"));
        lab.link("venv", &tool("python-aws-6"));
        lab.ok("up --sandbox --yes --skip-preview");
        let exported = outputs(&lab);
        assert_eq!(exported["regions"], json!(["us-east-1", "us-west-2"]));
        let site = format!(
            "s3, site = boto3.client('s3'), {{'Bucket': {}}}
print(json.dumps([s3.get_bucket_versioning(**site)['Status'], s3.get_bucket_website(**site)['IndexDocument']['Suffix'],
    s3.get_object(Key='index.html', **site)['Body'].read().decode()]))",
            exported["site"]
        );
        assert_eq!(boto(&lab, &site), json!(["Enabled", "index.html", "hello"]));
        assert_eq!(operations(&lab), json!({}));
        lab.ok("destroy --sandbox --yes --skip-preview");
        assert_eq!(inventory(&lab), json!({}));
    }

    #[test]
    fn custom_timeouts_reach_the_provider_and_one_that_runs_out_loses_nothing() {
        // The provider waits for a minute after moto has made a load balancer.
        let lab = program(
            "within = lambda limit: pulumi.ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create=limit, delete='5m'))
group = aws.ec2.SecurityGroup('web', opts=within('7m'))
aws.lb.LoadBalancer('web', subnets=aws.ec2.get_subnets().ids[:2], security_groups=[group.id], opts=within('1s'))",
        );
        lab.fails("up --sandbox --yes --skip-preview").says("limit of 1 s").says("is in the stack's state");
        let made = json!({"load balancers": 1, "security groups": 1});
        assert_eq!(inventory(&lab), made);

        // The provider notes the limits that it worked to, in nanoseconds.
        let state = lab.ok("stack export --stack sandbox").json();
        let resources = state["deployment"]["resources"].as_array().unwrap();
        let group = resources.iter().find(|resource| label(resource) == "SecurityGroup web").unwrap();
        let saved: Json = serde_json::from_str(group["outputs"]["__purlin"].as_str().unwrap()).unwrap();
        let private = String::from_utf8(BASE64_STANDARD.decode(saved["private"].as_str().unwrap()).unwrap()).unwrap();
        assert!(private.contains(r#""create":420000000000"#), "{private}");

        lab.ok("up --sandbox --yes --skip-preview").says("1 updated");
        assert_eq!(inventory(&lab), made);
        lab.ok("destroy --sandbox --yes --skip-preview");
        assert_eq!(inventory(&lab), json!({}));
    }

    #[test]
    fn the_create_tag_can_be_turned_off_and_the_log_on() {
        let lab = program("aws.ec2.Vpc('web', cidr_block='10.0.0.0/16')");
        let log = lab.path("provider.log");
        let lab = lab.env("PURLIN_PROVIDER_LOG", log);
        lab.ok("stack init sandbox --sandbox");
        lab.ok("config set purlin:awsCreateTags false");
        lab.ok("up --yes --skip-preview");
        assert_eq!(boto(&lab, "print(json.dumps(boto3.client('ec2').describe_tags()['Tags']))"), json!([]));
        assert!(lab.read("provider.log").contains("CreateVpc"));
    }

    #[test]
    fn a_provider_that_crashes_or_freezes_in_a_create_loses_nothing() {
        let mut lab = program("").env("PURLIN_PROVIDER_PATIENCE", "30");
        let mirror = tool("terraform/mirror").canonicalize().unwrap();
        let real =
            files_under(&mirror).into_iter().find(|file| file.to_string_lossy().contains("provider-aws")).unwrap();
        let script = lab.path("mirror").join(real.strip_prefix(&mirror).unwrap());
        lab.write_executable(
            script,
            format!("#!/bin/sh\necho $$ >{}\nexec {}\n", lab.path("pid").display(), real.display()),
        );
        lab.set_env("PURLIN_PROVIDER_MIRROR", lab.path("mirror"));

        // The provider waits for a minute after moto has made a load balancer.
        for (count, signal, message) in
            [(1, Signal::KILL, "was killed by signal 9"), (2, Signal::STOP, "stopped answering")]
        {
            let balancers = format!(
                "for n in range({count}): aws.lb.LoadBalancer(f'web{{n}}', subnets=aws.ec2.get_subnets().ids[:2])"
            );
            lab.write("__main__.py", format!("import pulumi_aws as aws\n{balancers}\n"));
            let up = lab.spawn("up --sandbox --yes --skip-preview");
            up.wait_for("creating");
            wait_until("the load balancer exists", || inventory(&lab)["load balancers"] == count);
            kill_process(Pid::from_raw(lab.read("pid").trim().parse().unwrap()).unwrap(), signal).unwrap();
            up.wait().failed().says(&format!("terraform-provider-aws {message}"));

            lab.ok("up --sandbox --yes --skip-preview");
            assert_eq!(inventory(&lab), json!({"load balancers": count}));
        }
        lab.ok("destroy --sandbox --yes --skip-preview");
        assert_eq!(inventory(&lab), json!({}));
    }
}
