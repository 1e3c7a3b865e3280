//! The IAM roles of a cluster and of its nodes.

use purlin_model::{Properties, Result, Value};
use serde_json::json;

use super::named;
use crate::args::{concat, properties};
use crate::scope::{Scope, all, short_hash};

/// A role that an AWS service assumes.
pub(super) struct ServiceRole {
    suffix: &'static str,
    service: &'static str,
    actions: &'static [&'static str],
    policies: &'static [&'static str],
}

pub(super) const CLUSTER: ServiceRole = ServiceRole {
    suffix: "eksRole",
    service: "eks.amazonaws.com",
    actions: &["sts:AssumeRole", "sts:TagSession"],
    policies: &["AmazonEKSClusterPolicy"],
};
pub(super) const AUTO_MODE_CLUSTER: ServiceRole = ServiceRole {
    policies: &[
        "AmazonEKSClusterPolicy",
        "AmazonEKSComputePolicy",
        "AmazonEKSBlockStoragePolicy",
        "AmazonEKSLoadBalancingPolicy",
        "AmazonEKSNetworkingPolicy",
    ],
    ..CLUSTER
};
pub(super) const NODE: ServiceRole = ServiceRole {
    suffix: "instanceRole",
    service: "ec2.amazonaws.com",
    actions: &["sts:AssumeRole"],
    policies: &["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly"],
};
pub(super) const AUTO_MODE_NODE: ServiceRole = ServiceRole {
    suffix: "nodeRole",
    policies: &["AmazonEKSWorkerNodeMinimalPolicy", "AmazonEC2ContainerRegistryPullOnly"],
    ..NODE
};
pub(super) const FARGATE_POD: ServiceRole = ServiceRole {
    suffix: "podExecutionRole",
    service: "eks-fargate-pods.amazonaws.com",
    policies: &["AmazonEKSFargatePodExecutionRolePolicy"],
    ..NODE
};

impl ServiceRole {
    /// The role, as a value that depends on its policies too: EKS needs them until the role's users are deleted.
    pub(super) async fn add(&self, cluster: &Scope, tags: &Value) -> Result<Value> {
        let scope = cluster.add_component("eks:index:ServiceRole", &named(cluster, self.suffix)).await?;
        let statement = json!({"Action": self.actions, "Effect": "Allow", "Principal": {"Service": [self.service]}});
        let trust = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
        let inputs = properties([("assumeRolePolicy", trust.into()), ("tags", tags.clone())]);
        let role = scope.add("aws:iam/role:Role", &named(&scope, "role"), inputs).await?;

        let partition = scope.invoke("aws:index/getPartition:getPartition", Properties::new()).await?;
        let partition = scope.field(&partition, "partition");
        let attach = async |policy: &str| {
            let arn = concat(["arn:".into(), partition.clone(), format!(":iam::aws:policy/{policy}").into()]);
            // The name is the same in every partition.
            let name = named(&scope, &short_hash(&format!("arn:aws:iam::aws:policy/{policy}")));
            let inputs = properties([("role", role.output("name")), ("policyArn", arn)]);
            scope.add("aws:iam/rolePolicyAttachment:RolePolicyAttachment", &name, inputs).await
        };
        let attachments = all(self.policies.iter().copied().map(attach).collect::<Vec<_>>()).await?;
        scope.close(properties([("directRole", role.reference()), ("resolvedRole", role.reference())])).await?;
        Ok(role.reference().depending_on(attachments.iter().map(|attachment| attachment.urn().clone())))
    }
}

/// The profile that gives instances `role`, or the existing one called `name`.
pub(super) async fn instance_profile(scope: &Scope, role: &Value, name: &Value) -> Result<Value> {
    const PROFILE: &str = "aws:iam/instanceProfile:InstanceProfile";
    let child = named(scope, "instanceProfile");
    let profile = match name.is_null() {
        true => scope.add(PROFILE, &child, properties([("role", scope.field(role, "name"))])).await?,
        false => scope.read(PROFILE, &child, name.clone()).await?,
    };
    Ok(profile.reference())
}
