//! Groups of nodes: the cluster's own, `eks.NodeGroupV2` and `eks.ManagedNodeGroup`.

mod image;
mod managed;
mod self_managed;
mod user_data;

use purlin_model::{Diagnostic, Result, Value};

pub(super) use self::managed::managed_node_group;
pub(super) use self::self_managed::{NodeGroup, node_group};
use crate::args::{Args, first};
use crate::scope::Scope;

const LAUNCH_TEMPLATE: &str = "aws:ec2/launchTemplate:LaunchTemplate";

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

/// AWS would refuse these only after the cluster is up. `names` are those of the least, the wanted and the most.
fn check_sizes(sizes: &Value, names: [&str; 3]) -> Result<()> {
    let known: Vec<_> = names
        .into_iter()
        .filter_map(|name| Some((name, sizes.get(name).filter(|size| !size.is_secret())?.as_i64()?)))
        .collect();
    match known.windows(2).find(|pair| pair[0].1 > pair[1].1) {
        Some([(low, least), (high, most)]) => {
            Err(Diagnostic::error(format!("`{low}` is {least}, which is more than `{high}`, {most}"))
                .with_detail(format!("by default `{}` is 1, and `{}` and `{}` are 2", names[0], names[1], names[2])))
        }
        _ => Ok(()),
    }
}
