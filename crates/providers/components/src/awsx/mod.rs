//! The `awsx` package, with the child names and defaults of Pulumi's.

mod ec2;
mod ecr;
mod ecs;
mod lb;

use purlin_model::{Diagnostic, Properties, Result};

pub(crate) use self::ec2::{DefaultVpc, GET_SUBNET, SECURITY_GROUP, filter};
pub(crate) use self::ecr::{BUILT_IMAGE, Images};
use crate::args::Args;
use crate::scope::Scope;

pub(crate) const COMPONENTS: [&str; 7] = [
    "awsx:ec2:DefaultVpc",
    "awsx:ec2:Vpc",
    "awsx:ecr:Image",
    "awsx:ecr:Repository",
    "awsx:ecs:FargateService",
    ecs::TASK_DEFINITION,
    "awsx:lb:ApplicationLoadBalancer",
];

/// Adds the children of one of [`COMPONENTS`], and returns its outputs.
pub(crate) async fn build(scope: &Scope, args: Args, images: &Images) -> Result<Properties> {
    match scope.urn().type_name() {
        "awsx:ec2:DefaultVpc" => ec2::default_vpc(scope, args).await,
        "awsx:ec2:Vpc" => ec2::vpc(scope, args).await,
        "awsx:ecr:Image" => images.component(scope, args).await,
        "awsx:ecr:Repository" => ecr::repository(scope, args).await,
        "awsx:ecs:FargateService" => ecs::service(scope, args).await,
        ecs::TASK_DEFINITION => ecs::task_definition(scope, args).await,
        "awsx:lb:ApplicationLoadBalancer" => lb::application_load_balancer(scope, args).await,
        other => Err(Diagnostic::error(format!("`{other}` is not a component of awsx"))),
    }
}
