//! Lists, a page at a time.

use serde_json::{Value, json};

use super::{Call, lookup};
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::Id;
use crate::azure::json::Json;
use crate::azure::message::{Reply, Request};
use crate::azure::record::Record;
use crate::azure::types;

const CURSOR: &str = "$skiptoken";

pub(super) fn answer(cloud: &Cloud, call: &Call) -> Outcome<Reply> {
    lookup::place(cloud, &call.id)?;
    let scope = call.id.parent().unwrap_or_else(|| Id::new(""));
    let built_in = types::built_in_list(cloud, &call.id);
    let mut records: Vec<_> = cloud.of_type(&scope, &call.route.resource_type).chain(&built_in).collect();
    if !built_in.is_empty() {
        records.sort_by_key(|record| record.id.key());
    }
    page(cloud, call.request, &scope, records, |record| cloud.view(record))
}

/// One page of `records`, which are in the order of their keys. A cursor is a key, so deletes cannot shift a page.
pub(super) fn page(
    cloud: &Cloud,
    request: &Request,
    scope: &Id,
    mut records: Vec<&Record>,
    view: impl Fn(&Record) -> Value,
) -> Outcome<Reply> {
    for clause in request.parameter("$filter").iter().flat_map(|filter| filter.split(" and ")) {
        let clause =
            Clause::parse(clause).ok_or_else(|| ArmError::not_simulated(format!("the filter \"{clause}\"")))?;
        records.retain(|record| clause.holds(record, scope));
    }
    let after = request.parameter(CURSOR).unwrap_or_default();
    let rest = &records[records.partition_point(|record| record.id.key() <= after)..];
    let top = request.parameter("$top").and_then(|top| top.parse().ok());
    let size = top.unwrap_or(usize::MAX).min(cloud.settings.page_size).max(1);

    let mut body = json!({"value": rest.iter().take(size).map(|record| view(record)).collect::<Vec<_>>()});
    if rest.len() > size {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(request.parameters().filter(|(name, _)| name != CURSOR));
        query.append_pair(CURSOR, &rest[size - 1].id.key());
        body.set("nextLink", format!("{}{}?{}", cloud.endpoint, request.path, query.finish()));
    }
    Ok(Reply::json(200, &body))
}

/// One condition of a `$filter`.
enum Clause<'a> {
    AtScope,
    Equals { path: &'static str, text: &'a str },
}

impl<'a> Clause<'a> {
    fn parse(clause: &'a str) -> Option<Self> {
        if clause.trim() == "atScope()" {
            return Some(Self::AtScope);
        }
        let (field, text) = clause.split_once(" eq ")?;
        let path = match field.trim() {
            "name" => "name",
            "location" => "location",
            "resourceType" => "type",
            "principalId" => "properties.principalId",
            "roleName" => "properties.roleName",
            "type" => "properties.type",
            _ => return None,
        };
        Some(Self::Equals { path, text: text.trim().trim_matches('\'') })
    }

    fn holds(&self, record: &Record, scope: &Id) -> bool {
        match self {
            Self::AtScope => record.id.parent().as_ref() == Some(scope),
            Self::Equals { path, text } => record.body.text(path).eq_ignore_ascii_case(text),
        }
    }
}
