//! The built-in `eks` package.

use serde_json::json;

use super::{equipped, operations, planned};
use crate::harness::Lab;

fn program(source: &str) -> Lab {
    equipped(Lab::python_program(source).kubernetes_python()).with_kubernetes()
}

const PRELUDE: &str = "import pulumi, pulumi_aws as aws, pulumi_eks as eks";

#[test]
fn a_preview_shows_upstream_s_children_while_the_arguments_are_unknown() {
    let lab = program(&format!(
        "{PRELUDE}
later = aws.ec2.Vpc('later', cidr_block='10.0.0.0/16').id
ids = later.apply(lambda id: [id])
eks.Cluster('web', vpc_id=later, public_subnet_ids=ids, private_subnet_ids=ids, instance_type=later, max_size=later.apply(len))"
    ));
    let steps = planned(&lab);
    let children = "Addon web-coredns, Addon web-kube-proxy, Addon web-vpc-cni, Cluster web, Cluster web-eksCluster, \
        ConfigMap web-nodeAccess, Group web, InstanceProfile web-instanceProfile, LaunchTemplate web-launchTemplate, \
        Role web-eksRole-role, Role web-instanceRole-role, RolePolicyAttachment web-eksRole-4b490823, \
        RolePolicyAttachment web-instanceRole-03516f97, RolePolicyAttachment web-instanceRole-3eb088f2, \
        RolePolicyAttachment web-instanceRole-e1b295bd, SecurityGroup web-eksClusterSecurityGroup, \
        SecurityGroup web-nodeSecurityGroup, SecurityGroupRule web-eksClusterIngressRule, \
        SecurityGroupRule web-eksClusterInternetEgressRule, SecurityGroupRule web-eksExtApiServerClusterIngressRule, \
        SecurityGroupRule web-eksNodeClusterIngressRule, SecurityGroupRule web-eksNodeIngressRule, \
        SecurityGroupRule web-eksNodeInternetEgressRule, ServiceRole web-eksRole, ServiceRole web-instanceRole, \
        Vpc later, VpcCniAddon web-vpc-cni, kubernetes web-eks-k8s";
    assert_eq!(Vec::from_iter(steps.keys().cloned()).join(", "), children);
    let group = &steps["Group web"]["newState"]["inputs"];
    assert_eq!([&group["minSize"], &group["desiredCapacity"]], [1, 2]);
}

mod full {
    use serde_json::Value as Json;

    use super::super::{boto, inventory, outputs};
    use super::*;

    #[test]
    fn what_cannot_work_is_refused_at_preview() {
        let lab = program("");
        for (mistake, expected) in [
            ("eks.Cluster('web', proxy='http://127.0.0.1:1')", "has no input named `proxy`"),
            ("eks.Cluster('web', desired_capacity=3)", "`desiredCapacity` is 3, which is more than `maxSize`, 2"),
            ("eks.Cluster('web', vpc_id='vpc-1')", "a cluster in a given VPC needs subnets"),
            ("eks.Cluster('web', auto_mode={'enabled': True})", "Auto Mode needs access entries"),
            ("eks.ClusterCreationRoleProvider('web')", "purlin:providers.eks plugin"),
        ] {
            lab.write("__main__.py", format!("{PRELUDE}\n{mistake}\n"));
            lab.fails("preview --sandbox").says_once(expected).says("__main__.py:2");
        }
    }

    #[test]
    fn auto_mode_and_fargate_need_no_nodes_of_their_own() {
        let lab = program(&format!(
            "{PRELUDE}
eks.Cluster('auto', auto_mode={{'enabled': True}}, authentication_mode=eks.AuthenticationMode.API)
eks.Cluster('pods', fargate=True)"
        ));
        let steps = planned(&lab);
        let has = |label: &str| steps.contains_key(label);
        assert!(has("Role auto-nodeRole-role") && has("FargateProfile pods-fargateProfile"), "{:?}", steps.keys());
        for absent in ["Group auto", "Group pods", "ConfigMap auto-nodeAccess", "Addon auto-kube-proxy"] {
            assert!(!has(absent), "{absent}");
        }
        let compute = &steps["Cluster auto-eksCluster"]["newState"]["inputs"]["computeConfig"];
        assert_eq!(compute["nodePools"], json!(["general-purpose", "system"]));
    }

    #[test]
    fn a_cluster_with_options_and_more_node_groups_goes_through_its_whole_life() {
        let lab = program(include_str!("eks_options.py"));
        lab.ok("up --sandbox --yes").never_says("warning");
        assert_eq!(operations(&lab), json!({}));

        let exported = outputs(&lab);
        let kubeconfig = &exported["kubeconfig"];
        assert_eq!(kubeconfig["users"][0]["user"]["exec"]["apiVersion"], "client.authentication.k8s.io/v1beta1");
        assert_eq!(&serde_json::from_str::<Json>(exported["asAdmin"].as_str().unwrap()).unwrap(), kubeconfig);
        lab.write("kubeconfig", kubeconfig.to_string());
        let access = lab.kubectl("--kubeconfig kubeconfig -n kube-system get configmap aws-auth -o yaml");
        access.says("role/admin").says("role/web-instanceRole-role-").says("system:node:{{EC2PrivateDNSName}}");
        lab.kubectl("--kubeconfig kubeconfig get storageclass").says("web-fast").says("(default)");

        let witness = format!(
            "import base64
eks, name = boto3.client('eks'), {}
[group] = boto3.client('autoscaling').describe_auto_scaling_groups(AutoScalingGroupNames=[{}])['AutoScalingGroups']
template = boto3.client('ec2').describe_launch_template_versions(LaunchTemplateName=group['LaunchTemplate']['LaunchTemplateName'])
machine = template['LaunchTemplateVersions'][-1]['LaunchTemplateData']
boot = base64.b64decode(machine['UserData']).decode()
print(json.dumps({{
    'add-ons': sorted(eks.list_addons(clusterName=name)['addons']),
    'entries': len(eks.list_access_entries(clusterName=name)['accessEntries']),
    'managed groups': len(eks.list_nodegroups(clusterName=name)['nodegroups']),
    'nodes': [machine['InstanceType'], group['MinSize'], group['DesiredCapacity'], group['MaxSize']],
    'boot': [text in boot for text in (eks.describe_cluster(name=name)['cluster']['endpoint'], 'team=web')],
    'issuers': [each['Arn'] for each in boto3.client('iam').list_open_id_connect_providers()['OpenIDConnectProviderList']],
}}))",
            exported["name"], exported["group"]
        );
        let expected = json!({
            "add-ons": ["aws-ebs-csi-driver", "coredns", "kube-proxy", "vpc-cni"], "entries": 2, "managed groups": 1,
            "nodes": ["t3.large", 1, 2, 5], "boot": [true, true], "issuers": [exported["oidc"]],
        });
        assert_eq!(boto(&lab, &witness), expected);

        lab.edit("__main__.py", "t3.large", "t3.xlarge");
        assert_eq!(operations(&lab), json!({"Group web": "update", "LaunchTemplate web-launchTemplate": "update"}));
        lab.ok("destroy --sandbox --yes --skip-preview");
        assert_eq!(inventory(&lab), json!({}));
    }
}
