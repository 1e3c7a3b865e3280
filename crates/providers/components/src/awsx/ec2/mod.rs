//! `awsx.ec2`, and the parts of a network that other components share.

mod layout;
mod specs;
mod vpc;

use purlin_model::{Properties, Result, Value};
use serde_json::json;

pub(super) use self::vpc::vpc;
use crate::args::{Args, merged, properties};
use crate::scope::{Scope, all};

pub(crate) const SECURITY_GROUP: &str = "aws:ec2/securityGroup:SecurityGroup";
pub(crate) const GET_SUBNET: &str = "aws:ec2/getSubnet:getSubnet";

/// A region's default VPC.
pub(crate) struct DefaultVpc {
    pub(crate) id: Value,
    /// The subnets that give public addresses.
    pub(crate) public: Value,
    pub(crate) private: Value,
}

impl DefaultVpc {
    /// In the provider's region if `region` is null.
    pub(crate) async fn find(scope: &Scope, region: &Value) -> Result<Self> {
        let ask = |token, name, value| scope.invoke(token, properties([(name, value), ("region", region.clone())]));
        let id = scope.field(&ask("aws:ec2/getVpc:getVpc", "default", true.into()).await?, "id");
        let ids =
            scope.field(&ask("aws:ec2/getSubnets:getSubnets", "filters", filter("vpc-id", id.clone())).await?, "ids");
        let Some(ids) = ids.as_array() else { return Ok(Self { id, public: Value::Unknown, private: Value::Unknown }) };
        let subnets = all(ids.iter().map(|id| ask(GET_SUBNET, "id", id.clone()))).await?;
        let those = |public| {
            let is_wanted = |subnet: &&Value| scope.field(subnet, "mapPublicIpOnLaunch").as_bool() == Some(public);
            subnets.iter().filter(is_wanted).map(|subnet| scope.field(subnet, "id")).collect()
        };
        Ok(Self { id, public: those(true), private: those(false) })
    }
}

pub(super) async fn default_vpc(scope: &Scope, args: Args) -> Result<Properties> {
    args.refuse_others(&[])?;
    let DefaultVpc { id, public, private } = DefaultVpc::find(scope, &Value::Null).await?;
    Ok(properties([("vpcId", id), ("publicSubnetIds", public), ("privateSubnetIds", private)]))
}

/// The `filters` of an EC2 look-up with one condition.
pub(crate) fn filter(name: &str, value: Value) -> Value {
    vec![Value::object([("name", name.into()), ("values", vec![value].into())])].into()
}

/// The inputs of awsx's default security group: all traffic in, and all TCP out.
pub(super) fn open_security_group(vpc_id: Value, region: Value) -> Properties {
    let rule = |protocol, to_port| json!([{"protocol": protocol, "fromPort": 0, "toPort": to_port, "cidrBlocks": ["0.0.0.0/0"], "ipv6CidrBlocks": ["::/0"]}]);
    let rules = purlin_model::json::properties(json!({"ingress": rule("-1", 0), "egress": rule("tcp", 65535)}));
    merged([rules, properties([("vpcId", vpc_id), ("region", region)])])
}
