//! Auto-naming: an object that the program leaves unnamed gets its logical name and a random suffix.

use purlin_model::{Autonaming, CheckRequest, Diagnostic, Properties, PropertyPath, Result, Seed, Value};

use crate::host::{Schema, Type};

/// The checked input that lists those that were generated, as in Pulumi's bridge.
pub(crate) const GENERATED: &str = "__defaults";
const HEX: &str = "0123456789abcdef";
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz";

/// How one type is named.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    /// The Terraform field that holds the name.
    pub(crate) field: &'static str,
    limit: usize,
    lower_case: bool,
    prefix: &'static str,
    separator: &'static str,
    alphabet: &'static str,
    random_length: usize,
    suffix: &'static str,
}

const USUAL: Rule = Rule {
    field: "name",
    limit: 255,
    lower_case: false,
    prefix: "",
    separator: "-",
    alphabet: HEX,
    random_length: 7,
    suffix: "",
};

/// `None` for a type that is not auto-named.
pub(crate) fn rule(schema: &Schema, inputs: &Properties) -> Option<Rule> {
    let named = |field, limit| Rule { field, limit, ..USUAL };
    let lower = |field, limit| Rule { lower_case: true, ..named(field, limit) };
    let underscored = Rule { separator: "_", ..USUAL };
    let lettered = Rule { alphabet: LETTERS, random_length: 8, ..underscored };
    let fifo = |flag| {
        let is_fifo = inputs.get(flag).and_then(Value::as_bool) == Some(true);
        Rule { suffix: if is_fifo { ".fifo" } else { "" }, ..named("name", 80) }
    };
    let is_sql_server = inputs.get("engine").and_then(Value::as_str).is_some_and(|engine| engine.contains("sqlserver"));
    let rule = match schema.name.strip_prefix("aws_")? {
        "directory_service_directory" | "route53_record" => return None,
        "alb" | "alb_target_group" | "elb" | "lb" | "lb_target_group" => named("name", 32),
        "appsync_datasource" | "appsync_function" | "athena_database" | "backup_restore_testing_plan" => underscored,
        "cloudwatch_event_rule" | "iam_role" => named("name", 64),
        "cloudwatch_event_target" => named("target_id", 255),
        "cloudwatch_metric_alarm" => named("alarm_name", 255),
        "codedeploy_deployment_config" => Rule { separator: "_", ..named("deployment_config_name", 100) },
        "db_instance" if is_sql_server => Rule { separator: "", random_length: 3, ..named("identifier", 15) },
        "db_instance" => Rule { separator: "", ..named("identifier", 255) },
        "efs_file_system" => named("creation_token", 255),
        "eks_fargate_profile" => named("fargate_profile_name", 255),
        "eks_node_group" => named("node_group_name", 255),
        "elastic_beanstalk_environment" => named("name", 40),
        "elasticache_cluster" => lower("cluster_id", 50),
        "elasticache_replication_group" => lower("replication_group_id", 40),
        "elasticsearch_domain" => lower("domain_name", 28),
        "glue_catalog_database" | "glue_catalog_table" => Rule { lower_case: true, ..lettered },
        "iot_topic_rule" => underscored,
        "key_pair" => named("key_name", 255),
        "kms_alias" => Rule { prefix: "alias/", ..named("name", 244) },
        "lambda_function" => named("function_name", 64),
        "lambda_permission" => named("statement_id", 100),
        "lex_bot" | "lex_bot_alias" | "lex_intent" | "lex_slot_type" => lettered,
        "mq_broker" => named("broker_name", 55),
        "msk_cluster" | "msk_serverless_cluster" => named("cluster_name", 255),
        "opensearch_domain" => named("domain_name", 255),
        "s3_bucket" => lower("bucket", 63),
        "s3_bucket_object" | "s3_object" => Rule { separator: "", random_length: 0, ..named("key", 1024) },
        "sns_topic" => fifo("fifoTopic"),
        "sqs_queue" => fifo("fifoQueue"),
        _ => USUAL,
    };
    schema.field(rule.field).is_some_and(|field| field.settable && field.ty == Type::String).then_some(rule)
}

impl Rule {
    /// Gives `inputs` a name under `input`, unless the program gave one or asked the provider for one by a prefix.
    pub(crate) fn fill(
        &self,
        input: &str,
        logical: &str,
        request: &CheckRequest<'_>,
        inputs: &mut Properties,
    ) -> Result<()> {
        if inputs.contains_key(input) || inputs.contains_key(&format!("{input}Prefix")) {
            return Ok(());
        }
        let still_fits =
            |name: &&Value| name.as_str().is_some_and(|name| name.ends_with(".fifo") == (self.suffix == ".fifo"));
        let name = match (request.prior.and_then(|prior| prior.get(input)).filter(still_fits), &request.autonaming) {
            (Some(kept), _) => Ok(kept.clone()),
            (None, Autonaming::Default) => self.within_limit(self.generate(logical, request.seed)),
            (None, Autonaming::Propose(name)) => self.within_limit(self.dress(name)),
            (None, Autonaming::Enforce(name)) => Ok(name.as_str().into()),
            (None, Autonaming::Disabled) => {
                Err(Diagnostic::error("this resource has no name, and auto-naming is disabled")
                    .with_help(format!("set `{input}`")))
            }
        };
        inputs.insert(input.to_owned(), name.map_err(|error| error.with_property(PropertyPath::of(input)))?);
        inputs.insert(GENERATED.to_owned(), Value::Array(vec![input.into()]));
        Ok(())
    }

    fn generate(&self, logical: &str, seed: Seed) -> String {
        self.dress(&format!("{logical}{}{}", self.separator, seed.text(self.alphabet, self.random_length)))
    }

    fn dress(&self, name: &str) -> String {
        let bare = name.trim_start_matches(self.prefix).trim_end_matches(self.suffix);
        let name = format!("{}{bare}{}", self.prefix, self.suffix);
        if self.lower_case { name.to_lowercase() } else { name }
    }

    fn within_limit(&self, name: String) -> Result<Value> {
        let (length, limit) = (name.chars().count(), self.limit);
        if length <= limit {
            return Ok(name.into());
        }
        Err(Diagnostic::error(format!("the generated name `{name}` has {length} characters, and AWS allows {limit}"))
            .with_help(format!("shorten the resource's name by {}, or set the name yourself", length - limit)))
    }
}

/// Whether purlin, and not the program, chose the name under `input`.
pub(crate) fn is_generated(inputs: &Properties, input: &str) -> bool {
    inputs.get(GENERATED).and_then(Value::as_array).is_some_and(|names| names.contains(&input.into()))
}

/// Whether the name under `input` was generated with the usual random suffix, so that no object can have it yet.
pub(crate) fn is_random(inputs: &Properties, input: &str, logical: &str) -> bool {
    let name = inputs.get(input).and_then(Value::as_str).unwrap_or_default().trim_end_matches(".fifo");
    let has_suffix = name.rsplit_once('-').is_some_and(|(stem, suffix)| {
        stem.eq_ignore_ascii_case(logical)
            && suffix.len() == USUAL.random_length
            && suffix.chars().all(|c| HEX.contains(c))
    });
    has_suffix && is_generated(inputs, input)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::host::Field;

    fn name(terraform_type: &str, logical: &str, inputs: serde_json::Value, autonaming: Autonaming) -> Result<Value> {
        let fields =
            ["name", "bucket", "key", "identifier"].map(|field| (field.to_owned(), Field::plain(Type::String)));
        let schema = Schema { name: terraform_type.to_owned(), version: 0, root: Type::Object(fields.into()) };
        let given = purlin_model::json::properties(inputs);
        let (mut inputs, rule) = (given.clone(), rule(&schema, &given).unwrap());
        let request = CheckRequest { inputs: &given, prior: None, seed: Seed([10; 32]), autonaming };
        rule.fill(rule.field, logical, &request, &mut inputs)?;
        Ok(inputs.remove(rule.field).unwrap_or_default())
    }

    #[test]
    fn names_follow_the_rule_of_their_type() {
        for (terraform_type, inputs, expected) in [
            ("aws_iam_user", json!({}), "Web-aaaaaaa"),
            ("aws_s3_bucket", json!({}), "web-aaaaaaa"),
            ("aws_s3_object", json!({}), "Web"),
            ("aws_sqs_queue", json!({"fifoQueue": true}), "Web-aaaaaaa.fifo"),
            ("aws_kms_alias", json!({}), "alias/Web-aaaaaaa"),
            ("aws_glue_catalog_table", json!({}), "web_kkkkkkkk"),
            ("aws_db_instance", json!({"engine": "sqlserver-ex"}), "Webaaa"),
            ("aws_iam_user", json!({"name": "given"}), "given"),
        ] {
            assert_eq!(name(terraform_type, "Web", inputs, Autonaming::Default), Ok(expected.into()));
        }
        assert_eq!(name("aws_lb", "web", json!({"namePrefix": "x"}), Autonaming::Default), Ok(Value::Null));
    }

    #[test]
    fn a_name_that_is_too_long_is_refused_and_not_cut() {
        let error = name("aws_lb_target_group", &"x".repeat(26), json!({}), Autonaming::Default).unwrap_err();
        assert!(error.to_string().contains("34 characters, and AWS allows 32"), "{error}");
        assert!(error.to_string().contains("by 2"), "{error}");
    }

    #[test]
    fn the_autonaming_setting_is_followed() {
        let bucket = |autonaming| name("aws_s3_bucket", "web", json!({}), autonaming);
        assert_eq!(bucket(Autonaming::Propose("Dev-Web".into())), Ok("dev-web".into()));
        assert_eq!(bucket(Autonaming::Enforce("Dev-Web".into())), Ok("Dev-Web".into()));
        assert!(bucket(Autonaming::Disabled).is_err());
    }
}
