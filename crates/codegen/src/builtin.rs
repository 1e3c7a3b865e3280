//! The schemas of the packages that purlin serves with no plugin.

use purlin_model::Result;

use crate::azure;
use crate::schema::Schema;

/// The schema of `azure-native` or `awsx`. A bridged package's comes from its Terraform provider.
pub fn builtin_schema(package: &str) -> Option<Result<Schema>> {
    match package {
        "azure-native" => Some(azure::schema()),
        "awsx" => Some(Schema::parse(include_str!("../schemas/awsx.json"))),
        _ => None,
    }
}
