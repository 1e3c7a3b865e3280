//! How to find an object from the configuration that makes it.

use super::import_id::{self, ImportId};

/// A row for each type whose documented import id follows from its inputs: the type, its kind of [`Recipe`], and one or
/// more templates. Types that the provider can import by an identity made of their inputs need no row.
const LISTED: &str = include_str!("../../tables/aws-imports.tsv");

/// One way to find the objects of a type. A template names fields in braces; see [`import_id::render`].
#[derive(Clone, Copy, Debug)]
pub(super) enum Recipe {
    /// The import id follows from the inputs, and the create must not take over an object that has it.
    Unique(ImportId),
    /// The import id follows from the inputs. If an object has it, AWS overwrites that or refuses, as under Pulumi.
    Setting(ImportId),
    /// A data source finds the one object with these arguments, and gives its import id as an attribute.
    Search { source: &'static str, arguments: &'static [(&'static str, &'static str)], id: &'static str },
    /// The server assigns the id, so the create adds a tag that a data source can filter by.
    Tagged { source: &'static str, ids: &'static str },
    /// Each create of a task definition adds a revision to its family.
    Revision,
    /// A create leaves nothing that a delete would remove.
    Harmless,
}

/// The ways to find a type's objects. The first whose fields are all set is used.
pub(super) fn of(terraform_type: &str) -> Vec<Recipe> {
    use Recipe::{Harmless, Revision, Setting};
    let tagged = |source, ids| Recipe::Tagged { source, ids };
    let by_name = |source, id| Recipe::Search { source, arguments: &[("name", "{name}")], id };
    let name = terraform_type.strip_prefix("aws_").unwrap_or_default();
    match name {
        "vpc" => vec![tagged("aws_vpcs", "ids")],
        "subnet" => vec![tagged("aws_subnets", "ids")],
        "security_group" => vec![tagged("aws_security_groups", "ids")],
        "route_table" => vec![tagged("aws_route_tables", "ids")],
        "internet_gateway" => vec![tagged("aws_internet_gateway", "id")],
        "nat_gateway" => vec![tagged("aws_nat_gateways", "ids")],
        "eip" => vec![tagged("aws_eips", "allocation_ids")],
        "instance" => vec![tagged("aws_instances", "ids")],
        "network_acl" => vec![tagged("aws_network_acls", "ids")],
        "network_interface" => vec![tagged("aws_network_interfaces", "ids")],
        "ebs_volume" => vec![tagged("aws_ebs_volumes", "ids")],
        "vpc_endpoint" => vec![tagged("aws_vpc_endpoint", "id")],
        "ec2_transit_gateway" => vec![tagged("aws_ec2_transit_gateway", "id")],
        "ec2_transit_gateway_route_table" => vec![tagged("aws_ec2_transit_gateway_route_tables", "ids")],
        "ec2_transit_gateway_vpc_attachment" => vec![tagged("aws_ec2_transit_gateway_vpc_attachments", "ids")],
        "ec2_managed_prefix_list" => vec![tagged("aws_ec2_managed_prefix_lists", "ids")],
        "vpc_peering_connection" => vec![tagged("aws_vpc_peering_connections", "ids")],
        "customer_gateway" => vec![tagged("aws_customer_gateway", "id")],
        "vpn_gateway" => vec![tagged("aws_vpn_gateway", "id")],
        "ebs_snapshot" => vec![tagged("aws_ebs_snapshot_ids", "ids")],
        "vpc_security_group_egress_rule" | "vpc_security_group_ingress_rule" => {
            vec![tagged("aws_vpc_security_group_rules", "ids")]
        }
        "launch_template" => vec![by_name("aws_launch_template", "id"), tagged("aws_launch_template", "id")],
        "alb" | "lb" => vec![by_name("aws_lb", "arn"), tagged("aws_lbs", "arns")],
        "alb_target_group" | "lb_target_group" => {
            vec![by_name("aws_lb_target_group", "arn"), tagged("aws_lb_target_group", "arn")]
        }
        "alb_listener" | "lb_listener" => vec![Recipe::Search {
            source: "aws_lb_listener",
            arguments: &[("load_balancer_arn", "{load_balancer_arn}"), ("port", "{port}")],
            id: "arn",
        }],
        "alb_listener_rule" | "lb_listener_rule" => vec![Recipe::Search {
            source: "aws_lb_listener_rule",
            arguments: &[("listener_arn", "{listener_arn}"), ("priority", "{priority}")],
            id: "arn",
        }],
        "efs_file_system" => vec![Recipe::Search {
            source: "aws_efs_file_system",
            arguments: &[("creation_token", "{creation_token}")],
            id: "id",
        }],
        "secretsmanager_secret" => vec![by_name("aws_secretsmanager_secret", "arn")],
        "sqs_queue" => vec![by_name("aws_sqs_queue", "url")],
        "ecs_task_definition" => vec![Revision],
        "acm_certificate_validation" | "secretsmanager_secret_version" => vec![Harmless],
        "iam_openid_connect_provider" => vec![Setting(ImportId::Computed(import_id::of_openid_provider))],
        "iam_user_group_membership" => vec![Setting(ImportId::Computed(import_id::of_group_membership))],
        "security_group_rule" => vec![Setting(ImportId::Computed(import_id::of_security_group_rule))],
        _ => listed(terraform_type).unwrap_or_default(),
    }
}

fn listed(terraform_type: &str) -> Option<Vec<Recipe>> {
    let mut cells = LISTED.lines().find_map(|row| row.strip_prefix(terraform_type)?.strip_prefix('\t'))?.split('\t');
    let recipe = if cells.next()? == "unique" { Recipe::Unique } else { Recipe::Setting };
    Some(cells.map(ImportId::Template).map(recipe).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_well_formed_and_in_use() {
        let types: Vec<_> = LISTED.lines().filter_map(|row| row.split('\t').next()).collect();
        assert!(types.is_sorted_by(|a, b| a < b));
        for row in LISTED.lines() {
            let [name, "unique" | "setting", templates @ ..] = &row.split('\t').collect::<Vec<_>>()[..] else {
                panic!("{row}")
            };
            let used = of(name).into_iter().filter_map(|recipe| match recipe {
                Recipe::Unique(ImportId::Template(used)) | Recipe::Setting(ImportId::Template(used)) => Some(used),
                _ => None,
            });
            assert_eq!(used.collect::<Vec<_>>(), templates);
        }
    }
}
