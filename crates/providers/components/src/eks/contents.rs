//! What a cluster is given once its control plane is up.

use futures::join;
use purlin_model::{Properties, ResourceOptions, Result, Value};

use super::access::{Access, Granted};
use super::addons::{Target, VPC_CNI, VpcCni};
use super::fargate::Fargate;
use super::network::Network;
use super::own_nodes::NodeIdentity;
use super::storage::StorageClasses;
use super::{control_plane, named};
use crate::args::{Args, first, merged, properties, text};
use crate::scope::{Scope, after};

/// What goes into the cluster before any node does.
pub(super) struct Contents {
    provider_settings: Properties,
    access: Access,
    storage: StorageClasses,
    cni: Option<VpcCni>,
    fargate: Option<Fargate>,
}

/// What [`Contents`] came to.
pub(super) struct Installed {
    pub(super) provider: Value,
    pub(super) granted: Granted,
    pub(super) storage: Value,
    pub(super) cni: Value,
    pub(super) fargate: Value,
}

impl Contents {
    pub(super) fn read(
        scope: &Scope,
        args: &mut Args,
        access: Access,
        fargate: Option<Fargate>,
        control_plane: &control_plane::Settings,
    ) -> Result<Self> {
        let cni = VpcCni::read(args.object("vpcCniOptions")?)?;
        Ok(Self {
            // Replacing `aws-auth` would lock every node out for a while, and perhaps whoever is replacing it.
            provider_settings: properties([(
                "enableConfigMapMutable",
                first([&args.take("enableConfigMapMutable"), &true.into()]),
            )]),
            storage: StorageClasses::read(scope, args)?,
            cni: (!args.switch("useDefaultVpcCni")?.unwrap_or(control_plane.is_auto_mode())).then_some(cni),
            access,
            fargate,
        })
    }

    pub(super) fn has_kubernetes_objects(&self) -> bool {
        self.access.has_config_map()
            || !self.storage.is_empty()
            || self.cni.as_ref().is_some_and(|cni| cni.is_privileged)
    }

    pub(super) async fn add(
        self,
        scope: &Scope,
        cluster: &Value,
        kubeconfig: Value,
        network: &Network,
        node: &NodeIdentity,
        target: &Target,
    ) -> Result<Installed> {
        let settings = merged([self.provider_settings, properties([("kubeconfig", text(&kubeconfig))])]);
        let provider = scope.add("pulumi:providers:kubernetes", &named(scope, "eks-k8s"), settings).await?;
        let kubernetes = |options| ResourceOptions { provider: Some(provider.as_provider()), ..options };
        let granted = self.access.add(scope, cluster, kubernetes(after([])), &node.roles, &node.role).await?;
        let admitted = kubernetes(after([&granted.resources]));

        let cni = async {
            let Some(cni) = self.cni else { return Ok(Value::Null) };
            let component = scope.add_component(VPC_CNI, &named(scope, "vpc-cni")).await?;
            let outputs = cni.add(&component, target, admitted.clone()).await?;
            component.close(outputs).await.map(|_| component.reference())
        };
        let fargate = async {
            let Some(fargate) = self.fargate else { return Ok(Value::Null) };
            fargate.add(scope, cluster, &network.subnets, &target.tags, after([&granted.config_map])).await
        };
        let (storage, cni, fargate) = join!(self.storage.add(scope, &admitted), cni, fargate);
        Ok(Installed { provider: provider.reference(), storage: storage?, cni: cni?, fargate: fargate?, granted })
    }
}
