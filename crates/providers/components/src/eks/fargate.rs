//! A cluster's `fargate` profile.

use purlin_model::{ResourceOptions, Result, Value};
use serde_json::json;

use super::network::prefer_private;
use super::roles;
use crate::args::{Args, first, properties};
use crate::scope::Scope;

#[derive(Default)]
pub(super) struct Fargate {
    role_arn: Value,
    selectors: Value,
    subnets: Value,
}

impl Fargate {
    /// The argument is a boolean or an object.
    pub(super) fn read(args: &mut Args) -> Result<Option<Self>> {
        if args.peek("fargate").as_object().is_none() {
            return Ok(args.flag("fargate")?.then(Self::default));
        }
        let mut args = args.object("fargate")?;
        let fargate = Self {
            role_arn: args.take("podExecutionRoleArn"),
            selectors: args.take("selectors"),
            subnets: args.take("subnetIds"),
        };
        args.refuse_others(&[]).map(|()| Some(fargate))
    }

    pub(super) async fn add(
        self,
        scope: &Scope,
        cluster: &Value,
        subnets: &Value,
        tags: &Value,
        options: ResourceOptions,
    ) -> Result<Value> {
        let role_arn = match self.role_arn.is_null() {
            true => scope.field(&roles::FARGATE_POD.add(scope, tags).await?, "arn"),
            false => self.role_arn,
        };
        let has_subnets = !scope.field(&self.subnets, "0").is_null();
        let usual = json!([{"namespace": "default"}, {"namespace": "kube-system"}]).into();
        let inputs = properties([
            ("clusterName", scope.field(cluster, "name")),
            ("podExecutionRoleArn", role_arn),
            ("selectors", first([&self.selectors, &usual])),
            ("subnetIds", prefer_private(scope, if has_subnets { &self.subnets } else { subnets }).await?),
        ]);
        let profile = scope
            .add_with("aws:eks/fargateProfile:FargateProfile", &profile_name(scope.name()), inputs, options)
            .await?;
        Ok(profile.reference())
    }
}

/// AWS keeps names that start with `eks-` for itself.
fn profile_name(cluster: &str) -> String {
    match cluster == "eks" || cluster.to_lowercase().starts_with("eks-") {
        true => format!("{}fargateProfile", cluster.replacen('-', "_", 1)),
        false => format!("{cluster}-fargateProfile"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_profile_s_name_avoids_the_reserved_prefix() {
        let names = ["web", "eks", "EKS-a-b"].map(super::profile_name);
        assert_eq!(names, ["web-fargateProfile", "eksfargateProfile", "EKS_a-bfargateProfile"]);
    }
}
