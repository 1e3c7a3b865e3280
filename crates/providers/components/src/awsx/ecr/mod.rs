//! `awsx.ecr.Repository` and `awsx.ecr.Image`.

mod builder;
mod context;
mod image;

use purlin_model::{Properties, Result, Value};

pub(crate) use self::image::{BUILT_IMAGE, Images};
use crate::args::{Args, merged, properties};
use crate::scope::Scope;

pub(super) async fn repository(scope: &Scope, mut args: Args) -> Result<Properties> {
    let mut lifecycle = args.object("lifecyclePolicy")?;
    let (skip, policy) = (lifecycle.flag("skip")?, lifecycle_policy(&mut lifecycle)?);
    lifecycle.refuse_others(&[])?;

    let (name, region) = (scope.name().to_lowercase(), args.peek("region"));
    let repository = scope.add("aws:ecr/repository:Repository", &name, args.rest()).await?;
    let mut outputs = properties([("repository", repository.reference()), ("url", repository.output("repositoryUrl"))]);
    if !skip {
        let inputs = properties([("repository", repository.output("name")), ("policy", policy), ("region", region)]);
        let policy = scope.add("aws:ecr/lifecyclePolicy:LifecyclePolicy", &name, inputs).await?;
        outputs.insert("lifecyclePolicy".to_owned(), policy.reference());
    }
    Ok(outputs)
}

fn lifecycle_policy(lifecycle: &mut Args) -> Result<Value> {
    if lifecycle.is_unknown || lifecycle.peek("rules").contains_unknown() {
        return Ok(lifecycle.take("rules").marks().apply(lifecycle.unknown()));
    }
    let usual = || {
        let rule = [
            ("description", "remove untagged images".into()),
            ("tagStatus", "untagged".into()),
            ("maximumNumberOfImages", 1.into()),
        ];
        vec![Args::of_component("awsx", properties(rule), Default::default())]
    };
    let mut rules = lifecycle.objects("rules")?.unwrap_or_else(usual);
    // ECR wants the rule for any image to come last.
    let is_for_any = |rule: &Args| rule.peek("tagStatus").as_str() == Some("any");
    if rules.iter().filter(|rule| is_for_any(rule)).count() > 1 {
        return Err(lifecycle.error_at("rules", "only one rule can have the `tagStatus` any"));
    }
    rules.sort_by_key(is_for_any);
    let rules = rules.into_iter().zip(1..).map(|(rule, priority)| lifecycle_rule(rule, priority));
    Ok(Value::object([("rules", rules.collect::<Result<Value>>()?)]))
}

fn lifecycle_rule(mut rule: Args, priority: u32) -> Result<Properties> {
    rule.exactly_one(&["tagStatus"])?;
    rule.exactly_one(&["maximumNumberOfImages", "maximumAgeLimit"])?;
    let status = rule.choice("tagStatus", &["any", "untagged", "tagged"].map(|word| (word, word)))?.unwrap_or_default();
    let prefixes = rule.take("tagPrefixList");
    if (status == "tagged") == prefixes.as_array().is_none_or(<[_]>::is_empty) {
        return Err(rule.error_at("tagPrefixList", "a rule needs prefixes if its `tagStatus` is tagged, and only then"));
    }
    let limit = match (rule.take("maximumNumberOfImages"), rule.take("maximumAgeLimit")) {
        (Value::Null, days) => {
            properties([("countType", "sinceImagePushed".into()), ("countNumber", days), ("countUnit", "days".into())])
        }
        (count, _) => properties([("countType", "imageCountMoreThan".into()), ("countNumber", count)]),
    };
    let prefixes = if status == "tagged" { prefixes } else { Value::Null };
    let converted = properties([
        ("rulePriority", priority.into()),
        ("description", rule.take("description")),
        ("selection", merged([properties([("tagStatus", status.into()), ("tagPrefixList", prefixes)]), limit]).into()),
        ("action", Value::object([("type", "expire".into())])),
    ]);
    rule.refuse_others(&[]).map(|()| converted)
}
