//! What pulumi-aws adds to its Terraform provider, and what purlin adds to find interrupted creates.

pub(crate) mod config;
pub(crate) mod functions;
pub(crate) mod identity;
mod import_id;
pub(crate) mod naming;
mod recipes;
pub(crate) mod settle;

use std::collections::{BTreeSet, HashMap};

use purlin_model::{CheckRequest, Properties, Value};
use tokio::sync::OnceCell;

pub use self::config::Sandbox;
use crate::host::{self, Host, Kind, Schema};

/// Types of which AWS allows one at a time, or whose delete would undo the create of its replacement.
const DELETE_FIRST: [&str; 11] = [
    "aws_api_gateway_integration",
    "aws_cloudwatch_log_subscription_filter",
    "aws_ec2_transit_gateway_vpc_attachment",
    "aws_ecr_lifecycle_policy",
    "aws_efs_mount_target",
    "aws_iam_account_alias",
    "aws_iam_group_policy_attachment",
    "aws_iam_policy_attachment",
    "aws_iam_role_policy_attachment",
    "aws_iam_user_policy_attachment",
    "aws_security_group_rule",
];

/// One configured AWS provider.
pub(crate) struct Aws {
    default_tags: BTreeSet<String>,
    create_tags: bool,
    account: OnceCell<Account>,
    identities: OnceCell<HashMap<String, Schema>>,
}

/// Where a provider's objects are.
pub(crate) struct Account {
    pub(crate) id: String,
    partition: String,
    region: String,
}

impl Aws {
    pub(crate) fn new(config: &host::Value, create_tags: bool) -> Self {
        let configured = config.get("default_tags").elements().iter().flat_map(|block| keys(block.get("tags")));
        let from_environment = std::env::vars_os()
            .filter_map(|(name, _)| Some(name.to_str()?.strip_prefix("TF_AWS_DEFAULT_TAGS_")?.to_owned()));
        Self {
            default_tags: configured.cloned().chain(from_environment).collect(),
            create_tags,
            account: OnceCell::new(),
            identities: OnceCell::new(),
        }
    }

    /// Asked once. Stores that only imitate S3 have no answer, and then the id is empty.
    pub(crate) async fn account(&self, host: &Host) -> &Account {
        let ask = async |source| {
            let schema = host.catalogue().schema(Kind::DataSource, source).ok()?;
            host.look_up(&schema, &schema.root.blank()).await.ok()
        };
        let identify = async || {
            let (caller, region) = tokio::join!(ask("aws_caller_identity"), ask("aws_region"));
            let text = |answer: &Option<host::Value>, key| answer.as_ref()?.get(key).as_str().map(str::to_owned);
            Account {
                id: text(&caller, "account_id").unwrap_or_default(),
                partition: text(&caller, "arn").unwrap_or_default().split(':').nth(1).unwrap_or_default().to_owned(),
                region: text(&region, "region").unwrap_or_default(),
            }
        };
        self.account.get_or_init(identify).await
    }

    /// The provider overlooks a default tag that has been removed until a refresh shows it among the object's own.
    pub(crate) fn expose_dropped_default_tags(&self, prior: &mut host::Value) {
        let mut tags = prior.get("tags").clone();
        let all = prior.get("tags_all");
        keys(all)
            .filter(|key| !self.default_tags.contains(*key))
            .for_each(|key| tags.insert(key, all.get(key).clone()));
        if !tags.is_null() {
            prior.insert("tags", tags);
        }
    }
}

fn keys(map: &host::Value) -> impl Iterator<Item = &String> {
    let entries = if let host::Value::Map(entries) = map { Some(entries) } else { None };
    entries.into_iter().flat_map(|entries| entries.keys())
}

pub(crate) fn deletes_first(terraform_type: &str) -> bool {
    DELETE_FIRST.contains(&terraform_type)
}

/// Whether a failed change may have been made all the same, because AWS never said that it was not.
pub(crate) fn may_have_happened(error: &host::Error) -> bool {
    const NO_VERDICT: [&str; 7] = [
        "StatusCode: 5",
        "StatusCode: 0",
        "StatusCode: 200",
        "request send failed",
        "timeout while waiting",
        "context deadline exceeded",
        "context canceled",
    ];
    !matches!(error, host::Error::Refused(_)) || mentions(error, &NO_VERDICT)
}

/// Whether a create was refused because its name is in use.
pub(crate) fn found_name_taken(error: &host::Error) -> bool {
    mentions(error, &["already exists", "AlreadyExists", "AlreadyOwnedByYou", "Duplicate", "ResourceInUse"])
}

/// The provider has no error codes, only words.
fn mentions(error: &host::Error, phrases: &[&str]) -> bool {
    let host::Error::Refused(problems) = error else { return false };
    let mut texts = problems.iter().flat_map(|problem| [&problem.summary, &problem.detail]);
    texts.any(|text| phrases.iter().any(|phrase| text.contains(phrase)))
}

/// The inputs that pulumi-aws rewrites before the provider sees them.
pub(crate) fn adjust_inputs(terraform_type: &str, name: &str, request: &CheckRequest<'_>, inputs: &mut Properties) {
    match terraform_type {
        "aws_db_instance" if !inputs.contains_key("dbName") => {
            let old_spelling = inputs.remove("name");
            inputs.extend(old_spelling.map(|name| ("dbName".to_owned(), name)));
        }
        // A policy with no name would be dropped without a word.
        "aws_iam_role" => {
            let Some(Value::Array(policies)) = inputs.get_mut("inlinePolicies").map(Value::unmarked_mut) else {
                return;
            };
            for (index, policy) in policies.iter_mut().enumerate() {
                let before =
                    request.prior.and_then(|prior| prior.get("inlinePolicies")?.as_array()?.get(index)?.get("name"));
                let generated = || Value::from(format!("{name}-{index}-{}", request.seed.hex(7)));
                if let Value::Object(policy) = policy.unmarked_mut()
                    && policy.get("policy").is_some_and(|document| !document.is_null())
                    && policy.get("name").is_none_or(Value::is_null)
                {
                    let kept = before
                        .filter(|kept| kept.as_str().is_some_and(|kept| kept.starts_with(&format!("{name}-{index}-"))));
                    policy.insert("name".to_owned(), kept.cloned().unwrap_or_else(generated));
                }
            }
        }
        _ => {}
    }
}
