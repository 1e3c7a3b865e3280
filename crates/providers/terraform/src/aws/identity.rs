//! What makes an AWS object the one that it is.

use super::import_id::render;
use super::recipes::{self, Recipe};
use crate::host::{Schema, Value};

/// For types with no `id` attribute: the id that pulumi-aws gives them, where that is not their ARN.
const ID_TEMPLATES: &str = include_str!("../../tables/aws-ids.tsv");

/// An id for an object whose type has none: the one that pulumi-aws gives it, its ARN, or its required arguments.
pub(crate) fn made_up_id(schema: &Schema, state: &Value) -> Option<String> {
    let listed = ID_TEMPLATES.lines().find_map(|line| line.strip_prefix(&schema.name)?.strip_prefix('\t'));
    listed.into_iter().chain(["{arn}"]).find_map(|template| render(template, state)).or_else(|| {
        let required = schema.root.fields()?.iter().filter(|(_, field)| field.required && !field.sensitive);
        let parts: Vec<_> = required.filter_map(|(name, _)| state.get(name).as_str()).collect();
        (!parts.is_empty()).then(|| parts.join(","))
    })
}

/// Whether a create from `config` would land on the object that `prior` is.
pub(crate) fn names_same_object(terraform_type: &str, prior: &Value, config: &Value) -> bool {
    natural_id(terraform_type, config).is_some_and(|id| natural_id(terraform_type, prior) == Some(id))
}

/// What the inputs say about which object this is.
pub(super) fn natural_id(terraform_type: &str, fields: &Value) -> Option<String> {
    recipes::of(terraform_type).into_iter().find_map(|recipe| match recipe {
        Recipe::Unique(id) | Recipe::Setting(id) => id.of(fields),
        Recipe::Search { arguments, .. } => arguments.iter().map(|(_, template)| render(template, fields)).collect(),
        Recipe::Tagged { .. } | Recipe::Revision | Recipe::Harmless => None,
    })
}

/// Equal exactly for the same object. An id alone is not: it can repeat across types, accounts, regions and parents.
pub(crate) fn object_key(terraform_type: &str, account: &str, id: &str, state: &serde_json::Value) -> String {
    let family = terraform_type.replace("aws_alb", "aws_lb").replace("aws_s3_bucket_object", "aws_s3_object");
    if let Some(arn) = state["arn"].as_str().filter(|arn| !arn.is_empty()) {
        return format!("{family} {id} {arn}");
    }
    let texts =
        state.as_object().into_iter().flatten().filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into())));
    let natural = natural_id(terraform_type, &Value::Map(texts.collect())).unwrap_or_default();
    format!("{family} {id} {account} {} {natural}", state["region"].as_str().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_id_can_name_different_objects() {
        let permission = |account, function| {
            let state = json!({"function_name": function, "statement_id": "allow", "region": "us-east-1"});
            object_key("aws_lambda_permission", account, "allow", &state)
        };
        assert_eq!(permission("1", "a"), permission("1", "a"));
        assert_ne!(permission("1", "a"), permission("1", "b"));
        assert_ne!(permission("1", "a"), permission("2", "a"));

        let revision = |arn| object_key("aws_ecs_task_definition", "1", "web", &json!({"arn": arn}));
        assert_ne!(revision("arn:web:1"), revision("arn:web:2"));
        let topic = |terraform_type| object_key(terraform_type, "1", "arn:t", &json!({"arn": "arn:t"}));
        assert_ne!(topic("aws_sns_topic"), topic("aws_sns_topic_policy"));
        assert_eq!(topic("aws_alb"), topic("aws_lb"));
    }
}
