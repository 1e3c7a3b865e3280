//! Groups of nodes: the cluster's own, `eks.NodeGroupV2` and `eks.ManagedNodeGroup`.

mod image;
mod managed;
mod self_managed;
mod user_data;

use purlin_model::{Result, Value};

pub(super) use self::managed::managed_node_group;
pub(super) use self::self_managed::{NodeGroup, node_group};
use crate::args::{Args, first};
use crate::scope::Scope;

const LAUNCH_TEMPLATE: &str = "aws:ec2/launchTemplate:LaunchTemplate";
const USUAL_INSTANCE_TYPE: &str = "t3.medium";

/// The `core` of the cluster that a group joins. The argument is the cluster, or its `core`.
fn core(scope: &Scope, args: &mut Args) -> Result<Value> {
    args.exactly_one(&["cluster"])?;
    let cluster = args.take("cluster");
    let core = first([&scope.field(&cluster, "core"), &cluster]);
    match scope.field(&core, "cluster").is_null() {
        true => Err(args.error_at("cluster", "expected an `eks.Cluster`, or its `core`")),
        false => Ok(core),
    }
}
