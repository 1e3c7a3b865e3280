//! How to find an object from the configuration that makes it.

use crate::host::Value;

/// One way to find the objects of a type. A template names fields in braces; see [`render`].
#[derive(Clone, Copy, Debug)]
pub(super) enum Recipe {
    /// The import id follows from the inputs, and the create must not take over an object that has it.
    Unique(&'static str),
    /// The import id follows from the inputs, and a create overwrites what is there, as it does under Pulumi.
    Setting(&'static str),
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
    use Recipe::{Harmless, Revision, Setting, Unique};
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
        "secretsmanager_secret" => vec![by_name("aws_secretsmanager_secret", "arn")],
        "sqs_queue" => vec![by_name("aws_sqs_queue", "url")],
        "ecs_task_definition" => vec![Revision],
        "acm_certificate_validation" | "secretsmanager_secret_version" => vec![Harmless],
        "lambda_permission" => {
            vec![Unique("{function_name}:{qualifier}/{statement_id}"), Unique("{function_name}/{statement_id}")]
        }
        "route" => vec![
            Unique("{route_table_id}_{destination_cidr_block}"),
            Unique("{route_table_id}_{destination_ipv6_cidr_block}"),
            Unique("{route_table_id}_{destination_prefix_list_id}"),
        ],
        "route_table_association" => {
            vec![Unique("{subnet_id}/{route_table_id}"), Unique("{gateway_id}/{route_table_id}")]
        }
        "cloudwatch_event_rule" => vec![Setting("{event_bus_name}/{name}"), Setting("{name}")],
        "route53_record" => {
            vec![Setting("{zone_id}_{name}_{type}_{set_identifier}"), Setting("{zone_id}_{name}_{type}")]
        }
        _ => unique(name).map(Unique).or(setting(name).map(Setting)).into_iter().collect(),
    }
}

fn unique(name: &str) -> Option<&'static str> {
    Some(match name {
        "athena_workgroup"
        | "autoscaling_group"
        | "backup_vault"
        | "cloudformation_stack"
        | "cloudwatch_event_bus"
        | "cloudwatch_log_group"
        | "codepipeline"
        | "db_option_group"
        | "db_parameter_group"
        | "db_subnet_group"
        | "dynamodb_table"
        | "ecr_repository"
        | "ecs_cluster"
        | "eks_cluster"
        | "elasticache_parameter_group"
        | "elasticache_subnet_group"
        | "elb"
        | "glue_crawler"
        | "glue_job"
        | "iam_group"
        | "iam_instance_profile"
        | "iam_role"
        | "iam_user"
        | "kinesis_stream"
        | "kms_alias"
        | "launch_configuration"
        | "placement_group"
        | "rds_cluster_parameter_group"
        | "ssm_document" => "{name}",
        "db_instance" | "rds_cluster_instance" => "{identifier}",
        "rds_cluster" | "redshift_cluster" => "{cluster_identifier}",
        "elasticsearch_domain" | "opensearch_domain" => "{domain_name}",
        "api_gateway_stage" => "{rest_api_id}/{stage_name}",
        "apigatewayv2_stage" => "{api_id}/{name}",
        "cloudwatch_log_stream" => "{log_group_name}:{name}",
        "ecs_service" => "{cluster=default}/{name}",
        "eks_access_entry" => "{cluster_name}:{principal_arn}",
        "eks_addon" => "{cluster_name}:{addon_name}",
        "eks_fargate_profile" => "{cluster_name}:{fargate_profile_name}",
        "eks_node_group" => "{cluster_name}:{node_group_name}",
        "elasticache_cluster" => "{cluster_id}",
        "elasticache_replication_group" => "{replication_group_id}",
        "iam_policy" => "arn:{partition}:iam::{account}:policy{path=/}{name}",
        "key_pair" => "{key_name}",
        "lambda_alias" => "{function_name}/{name}",
        "lambda_function" => "{function_name}",
        "s3_bucket" => "{bucket}",
        "sfn_state_machine" => "arn:{partition}:states:{region}:{account}:stateMachine:{name}",
        "sns_topic" => "arn:{partition}:sns:{region}:{account}:{name}",
        _ => return None,
    })
}

fn setting(name: &str) -> Option<&'static str> {
    Some(match name {
        "s3_bucket_cors_configuration"
        | "s3_bucket_lifecycle_configuration"
        | "s3_bucket_logging"
        | "s3_bucket_notification"
        | "s3_bucket_ownership_controls"
        | "s3_bucket_policy"
        | "s3_bucket_public_access_block"
        | "s3_bucket_server_side_encryption_configuration"
        | "s3_bucket_versioning"
        | "s3_bucket_website_configuration" => "{bucket}",
        "s3_bucket_object" | "s3_object" => "{bucket}/{key}",
        "api_gateway_integration" | "api_gateway_method" => "{rest_api_id}/{resource_id}/{http_method}",
        "ecr_lifecycle_policy" | "ecr_repository_policy" => "{repository}",
        "sqs_queue_policy" | "sqs_queue_redrive_allow_policy" | "sqs_queue_redrive_policy" => "{queue_url}",
        "appautoscaling_policy" => "{service_namespace}/{resource_id}/{scalable_dimension}/{name}",
        "appautoscaling_target" => "{service_namespace}/{resource_id}/{scalable_dimension}",
        "autoscaling_policy" => "{autoscaling_group_name}/{name}",
        "cloudwatch_dashboard" => "{dashboard_name}",

        "cloudwatch_event_target" => "{event_bus_name=default}/{rule}/{target_id}",
        "cloudwatch_log_metric_filter" => "{log_group_name}:{name}",
        "cloudwatch_log_subscription_filter" => "{log_group_name}|{name}",
        "cloudwatch_metric_alarm" => "{alarm_name}",
        "ecs_cluster_capacity_providers" => "{cluster_name}",
        "eks_access_policy_association" => "{cluster_name}#{principal_arn}#{policy_arn}",
        "iam_group_policy" => "{group}:{name}",
        "iam_group_policy_attachment" => "{group}/{policy_arn}",
        "iam_role_policy" => "{role}:{name}",
        "iam_role_policy_attachment" => "{role}/{policy_arn}",
        "iam_user_policy" => "{user}:{name}",
        "iam_user_policy_attachment" => "{user}/{policy_arn}",
        "secretsmanager_secret_policy" => "{secret_arn}",
        "sns_topic_policy" => "{arn}",
        "ssm_parameter" => "{name}",
        _ => return None,
    })
}

/// Fills a template: `{field}` is a field's value, and `{field=text}` has a default. `None` if a field is not set.
pub(super) fn render(template: &str, fields: &Value) -> Option<String> {
    let mut pieces = template.split('{');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let (slot, literal) = piece.split_once('}')?;
        let (name, default) = slot.split_once('=').map_or((slot, None), |(name, default)| (name, Some(default)));
        match fields.get(name) {
            // An ECS service is given its cluster's ARN, and is imported by the cluster's name.
            Value::String(arn) if name == "cluster" && arn.starts_with("arn:") => text += arn.rsplit('/').next()?,
            // The import id becomes the object's id, in which the provider leaves the default event bus out.
            Value::String(bus) if name == "event_bus_name" && bus == "default" => text += default?,
            Value::String(value) if !value.is_empty() => text += value,
            Value::Number(number) => text += &number.to_string(),
            Value::Unknown => return None,
            _ => text += default?,
        }
        text += literal;
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_need_every_field_that_has_no_default() {
        let fields = Value::from([("name", "web".into()), ("cluster", "arn:aws:ecs:r:1:cluster/main".into())]);
        assert_eq!(render("{cluster=default}/{name}", &fields).as_deref(), Some("main/web"));
        assert_eq!(render("policy{path=/}{name}", &fields).as_deref(), Some("policy/web"));
        assert_eq!(render("{name}:{qualifier}", &fields), None);
        assert_eq!(render("{path=/}", &[("path", Value::Unknown)].into()), None);
    }
}
