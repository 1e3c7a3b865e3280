//! `eks.Cluster`: reads all its arguments, and then adds its parts in the order that they need each other.

use futures::join;
use purlin_model::{Properties, ResourceOptions, Result, Value};

use super::access::Access;
use super::addons::{Addon, Target};
use super::contents::Contents;
use super::control_plane::{self, ControlPlane};
use super::fargate::Fargate;
use super::kubeconfig::{Identity, Login};
use super::named;
use super::network::{Network, NodeSecurity};
use super::own_nodes::Nodes;
use crate::args::{Args, block, derive, first, merged, merged_maps, properties, text};
use crate::scope::{Scope, after};

const ISSUER: &str = "identities.0.oidcs.0.issuer";

struct Cluster {
    network: Network,
    control_plane: control_plane::Settings,
    contents: Contents,
    nodes: Nodes,
    kube_proxy: Option<Addon>,
    dns: Option<Addon>,
    identity: Identity,
    has_oidc_provider: bool,
    tags: Value,
}

pub(super) async fn cluster(scope: &Scope, args: Args, login: &Login) -> Result<Properties> {
    let mut cluster = Cluster::read(scope, args)?;
    if cluster.contents.has_kubernetes_objects() {
        login.check(scope, &cluster.identity).await?;
    }
    cluster.network.complete(scope).await?;
    cluster.add(scope, login).await
}

impl Cluster {
    fn read(scope: &Scope, mut args: Args) -> Result<Self> {
        let access = Access::read(&mut args)?;
        let control_plane = control_plane::Settings::read(&mut args, &access)?;
        let is_auto_mode = control_plane.is_auto_mode();
        let fargate = Fargate::read(&mut args)?;
        let nodes = Nodes::read(&mut args, is_auto_mode || fargate.is_some())?;

        let kube_proxy = addon("kube-proxy", args.object("kubeProxyAddonOptions")?, !is_auto_mode)?;
        let dns_options = args.object("corednsAddonOptions")?;
        // With nothing to run on, the add-on would never become healthy.
        let has_compute = nodes.group.is_some() || fargate.is_some() || is_auto_mode;
        let wants_dns = has_compute || dns_options.has("configurationValues");
        let mut dns = addon("coredns", dns_options, wants_dns)?;
        if let Some(dns) = dns.as_mut().filter(|_| fargate.is_some()) {
            dns.configuration = merged_maps([&block([("computeType", "Fargate".into())]), &dns.configuration]);
        }
        let contents = Contents::read(scope, &mut args, access, fargate, &control_plane)?;
        let identity = match args.has("providerCredentialOpts") {
            true => Identity::read(&mut args.object("providerCredentialOpts")?)?,
            false => Identity::creator(scope),
        };
        let (network, has_oidc_provider, tags) =
            (Network::read(&mut args)?, args.flag("createOidcProvider")?, args.take("tags"));
        args.refuse_others(&[])?;
        Ok(Self { network, control_plane, contents, nodes, kube_proxy, dns, identity, has_oidc_provider, tags })
    }

    async fn add(self, scope: &Scope, login: &Login) -> Result<Properties> {
        let Self { network, control_plane, contents, nodes, kube_proxy, dns, identity, has_oidc_provider, tags } = self;
        let (plane, node) = join!(control_plane.add(scope, &network, &tags), nodes.identity(scope, &tags));
        let (plane, node) = (plane?, node?);
        let cluster = &plane.cluster;
        let target =
            Target { name: scope.field(cluster, "name"), version: scope.field(cluster, "version"), tags: tags.clone() };
        let kubeconfig = |identity: &Identity| login.kubeconfig(&*scope.registrar, cluster, identity);

        let security = async {
            if !control_plane.makes_security_groups {
                return Ok(NodeSecurity::default());
            }
            let tags = merged_maps([&nodes.group_tags, &tags]);
            NodeSecurity::add(scope, &network.vpc_id, cluster, &scope.field(&plane.group, "id"), &tags).await
        };
        let (installed, security, kube_proxy, oidc) = join!(
            contents.add(scope, cluster, kubeconfig(&identity), &network, &node, &target),
            security,
            add_addon(scope, "kube-proxy", kube_proxy, &target, ResourceOptions::default()),
            oidc_provider(scope, cluster, has_oidc_provider),
        );
        let (installed, security, (), oidc) = (installed?, security?, kube_proxy?, oidc?);

        let made = properties([
            ("instanceProfile", node.profile),
            ("nodeSecurityGroup", security.group.clone()),
            ("clusterIngressRule", security.ingress_rule.clone()),
        ]);
        // A profile's name means something on this machine only.
        let kubeconfig = kubeconfig(&Identity { profile: Value::Null, ..identity });
        let core = block([
            ("cluster", cluster.clone()),
            ("endpoint", scope.field(cluster, "endpoint")),
            ("encryptionConfig", scope.field(cluster, "encryptionConfig")),
            ("clusterIamRole", plane.role.clone()),
            ("clusterSecurityGroup", plane.group.clone()),
            ("vpcId", network.vpc_id),
            ("subnetIds", network.subnets),
            ("publicSubnetIds", network.public),
            ("privateSubnetIds", network.private),
            ("kubeconfig", kubeconfig.clone()),
            ("provider", installed.provider),
            ("eksNodeAccess", installed.granted.config_map),
            ("accessEntries", installed.granted.entries),
            ("storageClasses", installed.storage),
            ("vpcCni", installed.cni),
            ("fargateProfile", installed.fargate.clone()),
            ("oidcProvider", oidc),
            ("instanceRoles", node.roles),
            ("nodeGroupOptions", merged([made, nodes.options]).into()),
            ("nodeSecurityGroupTags", nodes.group_tags),
            ("tags", tags),
        ]);
        let group = match nodes.group {
            Some(group) => Value::Object(group.add(scope, &core, Some(&security), &installed.granted.resources).await?),
            None => Value::Null,
        };
        add_addon(scope, "coredns", dns, &target, after([&group, &installed.fargate])).await?;
        Ok(outputs(scope, core, &plane, security, group))
    }
}

fn outputs(scope: &Scope, core: Value, plane: &ControlPlane, security: NodeSecurity, group: Value) -> Properties {
    let or_empty = |holder: &Value, path| first([&scope.field(holder, path), &"".into()]);
    let eks_group = scope.field(&plane.cluster, "vpcConfig.clusterSecurityGroupId");
    let issuer = or_empty(&plane.cluster, ISSUER);
    let kubeconfig = scope.field(&core, "kubeconfig");
    properties([
        ("eksCluster", plane.cluster.clone()),
        ("kubeconfigJson", text(&kubeconfig)),
        ("kubeconfig", kubeconfig),
        ("instanceRoles", scope.field(&core, "instanceRoles")),
        ("autoModeNodeRoleName", or_empty(&plane.auto_mode_role, "name")),
        ("clusterSecurityGroupId", first([&scope.field(&plane.group, "id"), &eks_group])),
        ("clusterSecurityGroup", plane.group.clone()),
        ("nodeSecurityGroupId", first([&scope.field(&security.group, "id"), &eks_group])),
        ("nodeSecurityGroup", security.group),
        ("clusterIngressRuleId", or_empty(&security.ingress_rule, "securityGroupRuleId")),
        ("eksClusterIngressRule", security.ingress_rule),
        ("defaultNodeGroupAsgName", or_empty(&group, "autoScalingGroup.name")),
        ("defaultNodeGroup", group),
        ("fargateProfileId", or_empty(&core, "fargateProfile.id")),
        ("fargateProfileStatus", or_empty(&core, "fargateProfile.status")),
        ("oidcProviderArn", or_empty(&core, "oidcProvider.arn")),
        ("oidcIssuer", derive(&issuer, |url| url.as_str().unwrap_or_default().trim_start_matches("https://").into())),
        ("oidcProviderUrl", issuer),
        ("core", core),
    ])
}

fn addon(name: &'static str, mut args: Args, by_default: bool) -> Result<Option<Addon>> {
    let (is_enabled, addon) = (args.switch("enabled")?.unwrap_or(by_default), Addon::read(name, "version", &mut args));
    args.refuse_others(&[]).map(|()| is_enabled.then_some(addon))
}

async fn add_addon(
    scope: &Scope,
    suffix: &str,
    addon: Option<Addon>,
    target: &Target,
    options: ResourceOptions,
) -> Result<()> {
    let Some(addon) = addon else { return Ok(()) };
    addon.add(scope, &named(scope, suffix), target, options).await.map(drop)
}

/// IAM trusts EKS's certificate authority itself, so the provider needs no thumbprint.
async fn oidc_provider(scope: &Scope, cluster: &Value, is_wanted: bool) -> Result<Value> {
    if !is_wanted {
        return Ok(Value::Null);
    }
    let inputs =
        properties([("url", scope.field(cluster, ISSUER)), ("clientIdLists", Value::from_iter(["sts.amazonaws.com"]))]);
    let provider =
        scope.add("aws:iam/openIdConnectProvider:OpenIdConnectProvider", &named(scope, "oidcProvider"), inputs).await?;
    Ok(provider.reference())
}
