//! The name tables that `tools/bridge` generates.
//!
//! A table is lines of `key<TAB>JSON` in byte order, so a row is found by bisection and nothing else is parsed.
//! `!about` has the versions. A token's row has its Terraform type. A `#hash` row is a shape: how an object's fields
//! differ from the default, which is the same shape under a camelCase name.

use std::collections::HashMap;

use serde::Deserialize;

use crate::install::Release;

const FORMAT: u32 = 1;

/// One package's table.
#[derive(Clone, Copy, Debug)]
pub(super) struct Table {
    pub(super) release: Release,
    /// The SDK that it was generated from.
    pub(super) sdk_version: &'static str,
    pub(super) names: Names,
    text: &'static str,
}

/// Whose names a table holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Names {
    /// Those of Pulumi's SDK, for a provider whose ways the bridge knows.
    Published,
    /// Ones made from Terraform's, for any provider.
    Derived,
}

#[derive(Deserialize)]
struct About {
    format: u32,
    sdk: &'static str,
    provider: &'static str,
}

/// What stands behind a token.
#[derive(Deserialize)]
pub(super) struct Row {
    #[serde(rename = "type")]
    pub(super) terraform_type: &'static str,
    /// Whether the type is a data source.
    #[serde(default)]
    pub(super) function: bool,
    pub(super) fields: Option<&'static str>,
}

/// How one field differs from the default.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Entry {
    pub(super) name: Option<&'static str>,
    /// The SDK has no property for it.
    pub(super) hidden: bool,
    /// A list in Terraform, and its one element in the SDK.
    pub(super) single: bool,
    pub(super) holds: Holds,
    pub(super) default: Option<&'static str>,
    /// The key of its objects' shape.
    pub(super) fields: Option<&'static str>,
}

/// What the SDK has where Terraform has a string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Holds {
    #[default]
    Text,
    Number,
    Bool,
    /// An object, which stands for its JSON, or the JSON itself.
    Document,
    /// An asset or an archive, which stands for the path of a file with its content.
    #[serde(alias = "asset", alias = "archive")]
    File,
}

impl Table {
    pub(super) fn of(package: &str) -> Option<Self> {
        let (name, text) = match package {
            "aws" => ("aws", include_str!("../../tables/aws.tsv")),
            "random" => ("random", include_str!("../../tables/random.tsv")),
            "tls" => ("tls", include_str!("../../tables/tls.tsv")),
            _ => return None,
        };
        let about = parse::<About>(text, "!about").filter(|about| about.format == FORMAT)?;
        let release = Release::hashicorp(name, about.provider);
        Some(Self { release, sdk_version: about.sdk, names: Names::Published, text })
    }

    pub(super) fn derived(release: Release, text: &'static str) -> Self {
        Self { release, sdk_version: release.version, names: Names::Derived, text }
    }

    pub(super) fn row(&self, token: &str) -> Option<Row> {
        token.contains(':').then(|| parse(self.text, token))?
    }

    pub(super) fn shape(&self, key: Option<&str>) -> HashMap<&'static str, Entry> {
        key.and_then(|key| parse(self.text, key)).unwrap_or_default()
    }

    pub(super) fn tokens(&self) -> impl Iterator<Item = &'static str> {
        self.text.lines().filter_map(|line| Some(line.split_once('\t')?.0)).filter(|key| key.contains(':'))
    }
}

fn parse<T: Deserialize<'static>>(text: &'static str, key: &str) -> Option<T> {
    serde_json::from_str(find(text, key)?).ok()
}

fn find(mut lines: &'static str, key: &str) -> Option<&'static str> {
    loop {
        let start = lines.get(..lines.len() / 2)?.rfind('\n').map_or(0, |newline| newline + 1);
        let (line, after) = lines[start..].split_once('\n')?;
        let (found, json) = line.split_once('\t')?;
        lines = match key.cmp(found) {
            std::cmp::Ordering::Equal => return Some(json),
            std::cmp::Ordering::Less => &lines[..start],
            std::cmp::Ordering::Greater => after,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_found_and_parses() {
        for table in ["aws", "random", "tls"].map(|package| Table::of(package).unwrap()) {
            assert!(table.tokens().all(|token| table.row(token).is_some()));
            for (key, _) in table.text.lines().filter_map(|line| line.split_once('\t')) {
                assert!(!key.starts_with('#') || !table.shape(Some(key)).is_empty(), "{key}");
            }
            assert!(["", "!about", "a:b:c", "zzz:z:z"].iter().all(|token| table.row(token).is_none()));
        }
    }

    #[test]
    fn a_type_with_a_misleading_name_has_the_right_row() {
        let aws = Table::of("aws").unwrap();
        let terraform_type = |token| aws.row(token).unwrap().terraform_type;
        assert_eq!(terraform_type("aws:rds/instance:Instance"), "aws_db_instance");
        assert_eq!(terraform_type("aws:autoscaling/getAmiIds:getAmiIds"), "aws_autoscaling_groups");
        assert_eq!(terraform_type("aws:s3/bucketObjectv2:BucketObjectv2"), "aws_s3_object");
    }
}
