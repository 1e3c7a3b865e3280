//! Rules for `aws`. They see the children of `awsx` components too.

mod balancers;
mod ecs;
mod lambda;
mod subnets;

use crate::Rule;

pub(crate) const RULES: &[Rule] = &[
    ecs::FARGATE_SIZE,
    ecs::FARGATE_NETWORK_MODE,
    ecs::TARGET_TYPE,
    ecs::CONTAINER_NAME,
    balancers::CERTIFICATE,
    balancers::HEALTH_CHECK,
    subnets::OVERLAP,
    subnets::BALANCER_ZONES,
    subnets::DATABASE_ZONES,
    subnets::CLUSTER_ZONES,
    lambda::QUEUE_VISIBILITY,
];

const TARGET_GROUP: &str = "aws:lb:TargetGroup";
