"""A cluster with the options and the companions that the platform example leaves out."""

import pulumi
import pulumi_eks as eks

admin = "arn:aws:iam::123456789012:role/admin"
view = {"policy_arn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy", "access_scope": {"type": "cluster"}}
cluster = eks.Cluster(
    "web",
    version="1.33",
    authentication_mode=eks.AuthenticationMode.API_AND_CONFIG_MAP,
    role_mappings=[{"role_arn": admin, "username": "admin", "groups": ["system:masters"]}],
    access_entries={"admin": eks.AccessEntryArgs(principal_arn=admin, access_policies={"view": view})},
    node_group_options={"instance_type": "t3.large", "max_size": 5, "labels": {"team": "web"}},
    vpc_cni_options={"enable_prefix_delegation": True},
    storage_classes={"fast": eks.StorageClassArgs(type="gp3", encrypted=True, default=True)},
    create_oidc_provider=True,
    tags={"team": "web"},
)
role = cluster.instance_roles[0]
eks.ManagedNodeGroup("managed", cluster=cluster, node_role=role, instance_types=["t4g.small"], enable_imd_sv2=True)
eks.NodeGroupV2("extra", cluster=cluster, operating_system=eks.OperatingSystem.BOTTLEROCKET, spot_price="0.1")
eks.Addon("volumes", cluster=cluster, addon_name="aws-ebs-csi-driver", addon_version="v1.0.0-eksbuild.1")

pulumi.export("name", cluster.eks_cluster.name)
pulumi.export("kubeconfig", cluster.kubeconfig)
pulumi.export("asAdmin", cluster.get_kubeconfig(role_arn=admin))
pulumi.export("oidc", cluster.core.oidc_provider.arn)
pulumi.export("group", cluster.default_node_group_asg_name)
