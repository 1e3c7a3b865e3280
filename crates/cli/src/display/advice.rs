//! What someone about to say yes should be told: data that would be lost, and deletes that look like renames.

use std::collections::HashMap;

use purlin_model::{Diagnostic, Op, ResourceState, Urn, Value, diff};

use super::changes::{Action, Change};
use super::{reasons, values};
use crate::ui::text::counted;

/// Types that hold data, as `package:module:Name`, without any API version or file name in the module.
const HOLDS_DATA: &[&str] = &[
    "aws:backup:Vault",
    "aws:cloudwatch:LogGroup",
    "aws:docdb:Cluster",
    "aws:dynamodb:Table",
    "aws:ebs:Snapshot",
    "aws:ebs:Volume",
    "aws:ecr:Repository",
    "aws:efs:FileSystem",
    "aws:elasticache:Cluster",
    "aws:elasticache:ReplicationGroup",
    "aws:kinesis:Stream",
    "aws:kms:Key",
    "aws:opensearch:Domain",
    "aws:rds:Cluster",
    "aws:rds:Instance",
    "aws:redshift:Cluster",
    "aws:s3:Bucket",
    "aws:s3:BucketV2",
    "aws:secretsmanager:Secret",
    "aws:sqs:Queue",
    "azure-native:compute:Disk",
    "azure-native:compute:Snapshot",
    "azure-native:containerregistry:Registry",
    "azure-native:cosmosdb:DatabaseAccount",
    "azure-native:dbformysql:Server",
    "azure-native:dbforpostgresql:Server",
    "azure-native:documentdb:DatabaseAccount",
    "azure-native:keyvault:Key",
    "azure-native:keyvault:Vault",
    "azure-native:operationalinsights:Workspace",
    "azure-native:sql:Database",
    "azure-native:sql:ManagedInstance",
    "azure-native:sql:Server",
    "azure-native:storage:BlobContainer",
    "azure-native:storage:FileShare",
    "azure-native:storage:Queue",
    "azure-native:storage:StorageAccount",
    "azure-native:storage:Table",
    "gcp:bigquery:Dataset",
    "gcp:bigquery:Table",
    "gcp:compute:Disk",
    "gcp:sql:Database",
    "gcp:sql:DatabaseInstance",
    "gcp:storage:Bucket",
    "kubernetes:core:PersistentVolume",
    "kubernetes:core:PersistentVolumeClaim",
];

/// Every delete is compared with every create of its type, so only this many of each are looked at.
const RENAME_CANDIDATES: usize = 200;

/// The warnings and hints for a preview's changes.
pub(super) fn on(changes: &[Change]) -> Vec<Diagnostic> {
    renames(changes).into_iter().map(|(old, new)| offer_rename(old, new)).chain(data_loss(changes)).collect()
}

fn holds_data(urn: &Urn) -> bool {
    let token = urn.token();
    let module = token.module().split('/').next().unwrap_or_default();
    HOLDS_DATA.contains(&format!("{}:{module}:{}", token.package(), token.name()).as_str())
}

fn data_loss(changes: &[Change]) -> Option<Diagnostic> {
    let lost: Vec<_> =
        changes.iter().filter(|change| change.destroyed().is_some() && holds_data(change.urn())).collect();
    let fate =
        |change: &Change| change.doubt().map_or_else(|| format!("is {}", change.action.wording().done), Into::into);
    let mut lines: Vec<_> =
        lost.iter().map(|change| format!("{} {}", reasons::name(change.urn()), fate(change))).collect();
    lines.sort();
    let will = if lost.iter().all(|change| change.doubt().is_some()) { "may" } else { "will" };
    let warning = Diagnostic::warning(format!("the data in {} {will} be lost", counted(lines.len(), "resource")));
    (!lines.is_empty()).then(|| warning.with_detail(lines.join("\n")))
}

/// Each delete and create that match each other and nothing else.
fn renames(changes: &[Change]) -> Vec<(&Urn, &Urn)> {
    let mut by_type: HashMap<&str, (Vec<&ResourceState>, Vec<&ResourceState>)> = HashMap::new();
    for change in changes {
        let (deleted, created) = by_type.entry(change.urn().type_name()).or_default();
        match change.action {
            Action::Delete if change.step.op == Op::Delete => deleted.extend(change.step.old.as_deref()),
            Action::Create => created.extend(change.step.new.as_deref()),
            _ => {}
        }
    }
    let mut renames = Vec::new();
    for (deleted, created) in by_type.values() {
        let (deleted, created) = (deleted.iter().take(RENAME_CANDIDATES), created.iter().take(RENAME_CANDIDATES));
        for old in deleted.clone().filter(|old| old.id.is_some()) {
            let new = only(created.clone().filter(|new| is_alike(old, new)));
            let mutual = new.filter(|new| only(deleted.clone().filter(|old| is_alike(old, new))).is_some());
            renames.extend(mutual.map(|new| (&old.urn, &new.urn)));
        }
    }
    renames.sort();
    renames
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// Whether the inputs are the same, apart from unknowns and names that were generated from the resources' own.
fn is_alike(old: &ResourceState, new: &ResourceState) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let is_generated = |value: Option<&Value>, urn: &Urn| {
        value.and_then(Value::as_str).is_some_and(|name| letters(name).starts_with(&letters(urn.name())))
    };
    diff::between(&old.inputs, &new.inputs).iter().all(|change| {
        let (before, after) = (change.path.find(&old.inputs), change.path.find(&new.inputs));
        change.path.root_key().is_some_and(values::is_internal)
            || after.is_some_and(Value::is_unknown)
            || (is_generated(before, &old.urn) && is_generated(after, &new.urn))
    })
}

fn offer_rename(old: &Urn, new: &Urn) -> Diagnostic {
    let message = format!("{} looks like {}, renamed", reasons::name(new), values::name(old.name()));
    let mut help = format!("to keep the object, give the resource the alias\n  {old}");
    if let Ok(command) = shlex::try_join(["purlin", "state", "rename", old.as_str(), new.name()])
        && old.qualified_type() == new.qualified_type()
    {
        help += &format!("\nor run\n  {command}");
    }
    Diagnostic::info(message).with_help(help)
}
