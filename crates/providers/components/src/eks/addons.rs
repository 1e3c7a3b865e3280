//! The add-ons that EKS manages: `kube-proxy`, `coredns` and `vpc-cni`.

use purlin_model::{Properties, ResourceOptions, Result, Value};
use serde_json::json;

use super::{add_object, shared_with_eks};
use crate::args::{Args, block, derive, first, merged, merged_maps, properties, text};
use crate::scope::{Scope, after};

pub(super) const VPC_CNI: &str = "eks:index:VpcCniAddon";
const ADDON: &str = "aws:eks/addon:Addon";

/// An option of the CNI, the variable that it sets, and the variable's default.
const CNI_VARIABLES: [(&str, &str, Option<&str>); 18] = [
    ("cniConfigureRpfilter", "AWS_VPC_K8S_CNI_CONFIGURE_RPFILTER", None),
    ("cniCustomNetworkCfg", "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", Some("false")),
    ("cniExternalSnat", "AWS_VPC_K8S_CNI_EXTERNALSNAT", Some("false")),
    ("customNetworkConfig", "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", None),
    ("enablePodEni", "ENABLE_POD_ENI", Some("false")),
    ("enablePrefixDelegation", "ENABLE_PREFIX_DELEGATION", None),
    ("eniConfigLabelDef", "ENI_CONFIG_LABEL_DEF", None),
    ("eniMtu", "AWS_VPC_ENI_MTU", Some("9001")),
    ("externalSnat", "AWS_VPC_K8S_CNI_EXTERNALSNAT", None),
    ("logFile", "AWS_VPC_K8S_CNI_LOG_FILE", Some("/host/var/log/aws-routed-eni/ipamd.log")),
    ("logLevel", "AWS_VPC_K8S_CNI_LOGLEVEL", Some("DEBUG")),
    ("nodePortSupport", "AWS_VPC_CNI_NODE_PORT_SUPPORT", None),
    ("pluginLogFile", "AWS_VPC_K8S_PLUGIN_LOG_FILE", Some("/var/log/aws-routed-eni/plugin.log")),
    ("pluginLogLevel", "AWS_VPC_K8S_PLUGIN_LOG_LEVEL", Some("DEBUG")),
    ("vethPrefix", "AWS_VPC_K8S_CNI_VETHPREFIX", Some("eni")),
    ("warmEniTarget", "WARM_ENI_TARGET", Some("1")),
    ("warmIpTarget", "WARM_IP_TARGET", None),
    ("warmPrefixTarget", "WARM_PREFIX_TARGET", None),
];

/// The cluster that an add-on goes into.
pub(super) struct Target {
    pub(super) name: Value,
    pub(super) version: Value,
    pub(super) tags: Value,
}

/// An add-on that stays in the cluster when its resource is deleted.
pub(super) struct Addon {
    name: &'static str,
    version: Value,
    pub(super) configuration: Value,
    inputs: Properties,
}

impl Addon {
    /// `version` is the name of the argument that pins it.
    pub(super) fn read(name: &'static str, version: &'static str, args: &mut Args) -> Self {
        let usual = properties([
            ("addonName", name.into()),
            ("preserve", true.into()),
            ("resolveConflictsOnCreate", "OVERWRITE".into()),
            ("resolveConflictsOnUpdate", "OVERWRITE".into()),
        ]);
        let inputs = merged([usual, args.pass_on(&["resolveConflictsOnCreate", "resolveConflictsOnUpdate"])]);
        Self { name, version: args.take(version), configuration: args.take("configurationValues"), inputs }
    }

    pub(super) async fn add(
        self,
        scope: &Scope,
        name: &str,
        target: &Target,
        options: ResourceOptions,
    ) -> Result<Scope> {
        let mut version = self.version;
        if version.is_null() {
            let newest = [
                ("addonName", self.name.into()),
                ("kubernetesVersion", target.version.clone()),
                ("mostRecent", true.into()),
            ];
            version = scope
                .field(&scope.invoke("aws:eks/getAddonVersion:getAddonVersion", properties(newest)).await?, "version");
        }
        let own = properties([
            ("clusterName", target.name.clone()),
            ("addonVersion", version),
            ("configurationValues", text(&self.configuration)),
            ("tags", target.tags.clone()),
        ]);
        scope.add_with(ADDON, name, merged([self.inputs, own]), options).await
    }
}

/// The add-on that gives pods addresses in the VPC.
pub(super) struct VpcCni {
    addon: Addon,
    pub(super) is_privileged: bool,
}

impl VpcCni {
    pub(super) fn read(mut args: Args) -> Result<Self> {
        args.at_most_one(&["cniExternalSnat", "externalSnat"])?;
        let mut addon = Addon::read("vpc-cni", "addonVersion", &mut args);
        addon.inputs.extend(args.pass_on(&["serviceAccountRoleArn"]));

        let defaults = CNI_VARIABLES.iter().filter_map(|(_, variable, usual)| Some((*variable, (*usual)?.into())));
        let set = CNI_VARIABLES.iter().map(|(option, variable, _)| (*variable, text(&args.take(option))));
        let env = Value::object(defaults.chain(set.filter(|(_, value)| !value.is_null())));
        let early_demux = first([&text(&args.take("disableTcpEarlyDemux")), &"false".into()]);
        let policy = block([("enableNetworkPolicy", text(&args.take("enableNetworkPolicy")))]);
        addon.configuration = derive(&addon.configuration, |given| {
            let at = |holder: &Value, name| holder.get(name).cloned().unwrap_or_default();
            let init = at(given, "init");
            let init_env = merged_maps([&block([("DISABLE_TCP_EARLY_DEMUX", early_demux)]), &at(&init, "env")]);
            let init = merged_maps([&init, &block([("env", init_env)])]);
            merged_maps([&policy, given, &block([("env", merged_maps([&env, &at(given, "env")])), ("init", init)])])
        });
        let is_privileged = args.flag("securityContextPrivileged")?;
        args.refuse_others(&[]).map(|()| Self { addon, is_privileged })
    }

    /// Adds the children of the component `scope`, and returns its outputs.
    pub(super) async fn add(self, scope: &Scope, target: &Target, kubernetes: ResourceOptions) -> Result<Properties> {
        let waiting = ResourceOptions { depends_on: kubernetes.depends_on.clone(), ..ResourceOptions::default() };
        let addon = self.addon.add(scope, scope.name(), target, waiting).await?.reference();
        if self.is_privileged {
            let containers = json!([{"name": "aws-node", "securityContext": {"privileged": true}}]);
            let spec = json!({"template": {"spec": {"containers": containers}}});
            let fields = properties([("metadata", shared_with_eks("aws-node")), ("spec", spec.into())]);
            let options =
                ResourceOptions { provider: kubernetes.provider, retain_on_delete: Some(true), ..after([&addon]) };
            add_object(scope, "apps/v1:DaemonSetPatch", scope.name(), fields, options).await?;
        }
        Ok(properties([("addon", addon)]))
    }
}

/// `eks.VpcCniAddon`.
pub(super) async fn vpc_cni_addon(scope: &Scope, mut args: Args) -> Result<Properties> {
    args.exactly_one(&["clusterName"])?;
    if !args.has("addonVersion") {
        args.exactly_one(&["addonVersion", "clusterVersion"])?;
    }
    let target =
        Target { name: args.take("clusterName"), version: args.take("clusterVersion"), tags: args.take("tags") };
    VpcCni::read(args)?.add(scope, &target, ResourceOptions::default()).await
}

/// `eks.Addon`.
pub(super) async fn addon(scope: &Scope, mut args: Args) -> Result<Properties> {
    args.exactly_one(&["cluster"])?;
    let own = properties([
        ("clusterName", scope.field(&args.take("cluster"), "eksCluster.name")),
        ("configurationValues", text(&args.take("configurationValues"))),
    ]);
    scope.add(ADDON, scope.name(), merged([args.rest(), own])).await?;
    Ok(Properties::new())
}
