//! Subnets, and what has to span two zones of them.

use purlin_model::Diagnostic;

use crate::Rule;
use crate::node::overlap;
use crate::rule::Subject;

const VPC: &str = "aws:ec2:Vpc";
const SUBNET: &str = "aws:ec2:Subnet";

pub(super) const OVERLAP: Rule = Rule {
    id: "aws-subnet-overlap",
    summary: "Two subnets of one VPC overlap",
    explanation: "No address may be in two subnets of a VPC. AWS answers InvalidSubnet.Conflict.",
    source: "https://github.com/hashicorp/terraform/issues/33470",
    types: &[SUBNET],
    check: |subnet| overlapping(subnet).into_iter().collect(),
};

fn overlapping(subnet: &Subject<'_>) -> Option<Diagnostic> {
    let block = subnet.at("cidrBlock");
    let range = block.network()?;
    let siblings = subnet.siblings("vpcId", VPC, SUBNET);
    let other =
        siblings.iter().find(|other| other.at("cidrBlock").network().is_some_and(|other| overlap(range, other)))?;
    let message = format!("{block} overlaps {} of the subnet `{}`", other.at("cidrBlock"), other.name());
    Some(block.error(message).with_help("choose a free range"))
}

pub(super) const BALANCER_ZONES: Rule = Rule {
    id: "aws-balancer-zones",
    summary: "An application load balancer is in one availability zone",
    explanation: "It needs subnets in at least two zones. A network load balancer does not.",
    source: "https://github.com/aws-samples/aws-cdk-examples/issues/635",
    types: &["aws:lb:LoadBalancer", "aws:alb:LoadBalancer"],
    check: |balancer| {
        let is_application = balancer.at("loadBalancerType").text_or("application") == Some("application");
        let is_regional = balancer.at("customerOwnedIpv4Pool").is_absent();
        one_zone(balancer, "subnets").filter(|_| is_application && is_regional).into_iter().collect()
    },
};

pub(super) const DATABASE_ZONES: Rule = Rule {
    id: "aws-database-zones",
    summary: "A database subnet group is in one availability zone",
    explanation: "It needs subnets in at least two zones, even for a database that runs in one. AWS answers \
        DBSubnetGroupDoesNotCoverEnoughAZs.",
    source: "https://github.com/hashicorp/terraform-provider-aws/issues/17373",
    types: &["aws:rds:SubnetGroup"],
    check: |group| one_zone(group, "subnetIds").into_iter().collect(),
};

pub(super) const CLUSTER_ZONES: Rule = Rule {
    id: "aws-eks-zones",
    summary: "An EKS cluster is in one availability zone",
    explanation: "The control plane needs subnets in at least two zones, wherever the nodes run.",
    source: "https://github.com/pulumi/pulumi-eks/issues/311",
    types: &["aws:eks:Cluster"],
    check: |cluster| {
        one_zone(cluster, "vpcConfig.subnetIds")
            .filter(|_| cluster.at("outpostConfig").is_absent())
            .into_iter()
            .collect()
    },
};

/// Outposts and Local Zones are exempt, so a subnet that the program does not declare is only a suspicion.
fn one_zone(subject: &Subject<'_>, keys: &str) -> Option<Diagnostic> {
    let list = subject.at(keys);
    let count = list.all_items().map(|items| items.len()).filter(|count| *count > 0)?;
    let subnets = subject.sources(keys.split('.').next()?, SUBNET);
    let help = "add a subnet in another availability zone";
    let Some(first) = subnets.first().filter(|_| subnets.len() == count) else {
        return (count == 1)
            .then(|| list.warning("one subnet is in one zone, and two zones are needed").with_help(help));
    };
    let zone = first.at("availabilityZone");
    let is_local_zone =
        zone.text().is_some_and(|zone| zone.split('-').skip_while(|part| part.parse::<u8>().is_err()).count() > 1);
    let is_shared = count == 1
        || subnets.iter().all(|subnet| zone.text().is_some_and(|zone| subnet.at("availabilityZone").is(zone)));
    let is_regional = !is_local_zone && subnets.iter().all(|subnet| subnet.at("outpostArn").is_absent());
    (is_shared && is_regional)
        .then(|| list.error("the subnets are all in one zone, and two zones are needed").with_help(help))
}

#[cfg(test)]
mod tests {
    use purlin_model::ResourceState;
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::testing::{assert_rule, assert_warning, findings, resource};

    fn network(range: Json, zone: Json) -> Vec<ResourceState> {
        let subnet = |name, range, zone| {
            resource(
                "aws:ec2/subnet:Subnet",
                name,
                json!({"vpcId": "@vpc", "cidrBlock": range, "availabilityZone": zone}),
            )
        };
        vec![
            resource("aws:ec2/vpc:Vpc", "vpc", json!({})),
            subnet("a", json!("10.0.0.0/23"), json!("eu-west-1a")),
            subnet("b", range, zone),
        ]
    }

    #[test]
    fn subnets_keep_apart() {
        let inside = (json!("10.0.1.0/24"), "`10.0.1.0/24` overlaps `10.0.0.0/23` of the subnet `a`");
        assert_rule(&OVERLAP, |range| network(range, json!(null)), inside, [json!("10.0.2.0/24")]);
    }

    #[test]
    fn balancers_databases_and_clusters_span_two_zones() {
        let ids = json!(["@a", "@b"]);
        let users = [
            (&BALANCER_ZONES, "aws:lb/loadBalancer:LoadBalancer", json!({"subnets": ids})),
            (&DATABASE_ZONES, "aws:rds/subnetGroup:SubnetGroup", json!({"subnetIds": ids})),
            (&CLUSTER_ZONES, "aws:eks/cluster:Cluster", json!({"vpcConfig": {"subnetIds": ids}})),
        ];
        for (rule, token, inputs) in users {
            let program =
                |zone| [network(json!("10.0.2.0/24"), zone), vec![resource(token, "user", inputs.clone())]].concat();
            let shared = (json!("eu-west-1a"), "the subnets are all in one zone, and two zones are needed");
            assert_rule(rule, program, shared, [json!("eu-west-1b"), json!(null)]);
        }
    }

    #[test]
    fn a_lone_foreign_subnet_is_a_suspicion_and_only_for_an_application_balancer() {
        let balancer = |kind| {
            [resource(
                "aws:lb/loadBalancer:LoadBalancer",
                "b",
                json!({"subnets": ["subnet-1"], "loadBalancerType": kind}),
            )]
        };
        assert_warning(&BALANCER_ZONES, balancer(json!(null)), "one subnet is in one zone, and two zones are needed");
        assert_eq!(findings(&BALANCER_ZONES, balancer(json!("network"))), []);
    }
}
