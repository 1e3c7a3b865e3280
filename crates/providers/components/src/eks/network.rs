//! Where a cluster is placed, and the security groups between its control plane and its nodes.

use futures::join;
use purlin_model::{Properties, Result, Value};

use super::named;
use crate::args::{Args, chain, concat, derive, first, merged, merged_maps, properties};
use crate::awsx::{DefaultVpc, GET_SUBNET, SECURITY_GROUP, filter};
use crate::scope::{Scope, all, references};

/// A cluster's VPC and subnets. What the program did not give is null.
pub(super) struct Network {
    pub(super) vpc_id: Value,
    pub(super) subnets: Value,
    pub(super) public: Value,
    pub(super) private: Value,
}

impl Network {
    pub(super) fn read(args: &mut Args) -> Result<Self> {
        args.at_most_one(&["subnetIds", "publicSubnetIds"])?;
        args.at_most_one(&["subnetIds", "privateSubnetIds"])?;
        let (public, private) = (args.take("publicSubnetIds"), args.take("privateSubnetIds"));
        let both = if public.is_null() && private.is_null() { Value::Null } else { chain([&public, &private]) };
        let (vpc_id, subnets) = (args.take("vpcId"), first([&args.take("subnetIds"), &both]));
        if subnets.is_null() && !vpc_id.is_null() {
            let error = args.error_at("vpcId", "a cluster in a given VPC needs subnets");
            return Err(error.with_help("set `subnetIds`, or `publicSubnetIds` and `privateSubnetIds`"));
        }
        Ok(Self { vpc_id, subnets, public, private })
    }

    /// Fills in the VPC that the subnets are in, or else the default VPC.
    pub(super) async fn complete(&mut self, scope: &Scope) -> Result<()> {
        if self.subnets.is_null() {
            let vpc = DefaultVpc::find(scope, &Value::Null).await?;
            (self.vpc_id, self.subnets) = (vpc.id, chain([&vpc.public, &vpc.private]));
        } else if self.vpc_id.is_null() {
            self.vpc_id = vpc_of(scope, scope.field(&self.subnets, "0")).await?;
        }
        Ok(())
    }
}

async fn vpc_of(scope: &Scope, subnet: Value) -> Result<Value> {
    Ok(scope.field(&scope.invoke(GET_SUBNET, properties([("id", subnet)])).await?, "vpcId"))
}

/// Those of `subnets` that have no route to an internet gateway, or all of them if each has one.
pub(super) async fn prefer_private(scope: &Scope, subnets: &Value) -> Result<Value> {
    let Some(ids) = subnets.as_array() else { return Ok(subnets.clone()) };
    let marks = subnets.outer_marks();
    let verdicts = all(ids.iter().map(|id| is_private(scope, marks.apply(id.clone()))).collect::<Vec<_>>()).await?;
    let private = ids.iter().zip(&verdicts).filter(|(_, verdict)| verdict.as_bool() == Some(true));
    let private: Vec<_> = private.map(|(id, _)| id.clone()).collect();
    Ok(derive(&verdicts.into(), |_| if private.is_empty() { subnets.clone() } else { private.into() }))
}

async fn is_private(scope: &Scope, subnet: Value) -> Result<Value> {
    let table_where = async |name: &str, value: Value, vpc_id: Value| -> Result<Value> {
        let arguments = properties([("filters", filter(name, value)), ("vpcId", vpc_id)]);
        Ok(scope.field(&scope.invoke("aws:ec2/getRouteTables:getRouteTables", arguments).await?, "ids.0"))
    };
    let mut table = table_where("association.subnet-id", subnet.clone(), Value::Null).await?;
    if table.is_null() {
        table = table_where("association.main", "true".into(), vpc_of(scope, subnet).await?).await?;
    }
    let table = scope.invoke("aws:ec2/getRouteTable:getRouteTable", properties([("routeTableId", table)])).await?;
    let is_gateway =
        |route: &Value| route.get("gatewayId").and_then(Value::as_str).is_some_and(|id| id.starts_with("igw-"));
    Ok(derive(&scope.field(&table, "routes"), |routes| {
        (!routes.as_array().unwrap_or_default().iter().any(is_gateway)).into()
    }))
}

async fn security_group(scope: &Scope, suffix: &str, vpc_id: &Value, tags: &Value) -> Result<Scope> {
    let name = named(scope, suffix);
    let tags = merged_maps([&Value::object([("Name", name.as_str().into())]), tags]);
    let inputs = properties([("vpcId", vpc_id.clone()), ("revokeRulesOnDelete", true.into()), ("tags", tags)]);
    scope.add(SECURITY_GROUP, &name, inputs).await
}

/// What a rule lets through.
enum Traffic<'a> {
    AllOut,
    AllWithin,
    TcpFrom(&'a Value, i32, i32),
}

async fn rule(scope: &Scope, suffix: &str, description: &str, group: &Value, traffic: Traffic<'_>) -> Result<Scope> {
    let (direction, protocol, from, to, peer) = match traffic {
        Traffic::AllOut => ("egress", "-1", 0, 0, ("cidrBlocks", Value::from_iter(["0.0.0.0/0"]))),
        Traffic::AllWithin => ("ingress", "-1", 0, 0, ("self", true.into())),
        Traffic::TcpFrom(source, from, to) => ("ingress", "tcp", from, to, ("sourceSecurityGroupId", source.clone())),
    };
    let ports = properties([("protocol", protocol.into()), ("fromPort", from.into()), ("toPort", to.into())]);
    let own =
        [("type", direction.into()), ("description", description.into()), ("securityGroupId", group.clone()), peer];
    scope
        .add("aws:ec2/securityGroupRule:SecurityGroupRule", &named(scope, suffix), merged([ports, properties(own)]))
        .await
}

/// The control plane's security group.
pub(super) async fn cluster_security_group(scope: &Scope, vpc_id: &Value, tags: &Value) -> Result<Value> {
    let group = security_group(scope, "eksClusterSecurityGroup", vpc_id, tags).await?;
    rule(scope, "eksClusterInternetEgressRule", "Control plane to anywhere", &group.id(), Traffic::AllOut).await?;
    Ok(group.reference())
}

/// The nodes' security group. Each field is a resource, or a list of them.
#[derive(Default)]
pub(super) struct NodeSecurity {
    pub(super) group: Value,
    /// The rule on the control plane's group that lets the nodes in.
    pub(super) ingress_rule: Value,
    /// Every rule that a node needs in order to join.
    pub(super) rules: Value,
}

impl NodeSecurity {
    /// `control` is the id of the control plane's group.
    pub(super) async fn add(
        scope: &Scope,
        vpc_id: &Value,
        cluster: &Value,
        control: &Value,
        tags: &Value,
    ) -> Result<Self> {
        let owned =
            derive(&ownership_tag(scope, cluster), |key| Value::object(key.as_str().map(|key| (key, "owned".into()))));
        let group = security_group(scope, "nodeSecurityGroup", vpc_id, &merged_maps([&owned, tags])).await?;
        let nodes = &group.id();
        let (ingress, others) = join!(
            rule(scope, "eksClusterIngressRule", "Nodes to the API server", control, Traffic::TcpFrom(nodes, 443, 443)),
            all([
                rule(scope, "eksNodeIngressRule", "Nodes to each other", nodes, Traffic::AllWithin),
                rule(
                    scope,
                    "eksNodeClusterIngressRule",
                    "Control plane to kubelets and pods",
                    nodes,
                    Traffic::TcpFrom(control, 1025, 65535)
                ),
                rule(
                    scope,
                    "eksExtApiServerClusterIngressRule",
                    "Control plane to extension API servers",
                    nodes,
                    Traffic::TcpFrom(control, 443, 443)
                ),
                rule(scope, "eksNodeInternetEgressRule", "Nodes to anywhere", nodes, Traffic::AllOut),
            ])
        );
        let (ingress, others) = (ingress?, others?);
        Ok(Self {
            group: group.reference(),
            ingress_rule: ingress.reference(),
            rules: references(others.iter().chain([&ingress])),
        })
    }
}

/// The key of the tag by which Kubernetes knows what belongs to a cluster.
pub(super) fn ownership_tag(scope: &Scope, cluster: &Value) -> Value {
    concat(["kubernetes.io/cluster/".into(), scope.field(cluster, "name")])
}

/// `eks.NodeGroupSecurityGroup`.
pub(super) async fn node_group_security_group(scope: &Scope, mut args: Args) -> Result<Properties> {
    ["vpcId", "eksCluster", "clusterSecurityGroup"].iter().try_for_each(|name| args.exactly_one(&[name]))?;
    let (vpc_id, cluster, tags) = (args.take("vpcId"), args.take("eksCluster"), args.take("tags"));
    let control = scope.field(&args.take("clusterSecurityGroup"), "id");
    args.refuse_others(&[])?;
    let security = NodeSecurity::add(scope, &vpc_id, &cluster, &control, &tags).await?;
    Ok(properties([("securityGroup", security.group), ("securityGroupRule", security.ingress_rule)]))
}
