//! The schemas of the packages that purlin serves with no plugin.

use purlin_model::Result;

use crate::azure;
use crate::schema::Schema;

/// The schema of a built-in package. A bridged package's comes from its Terraform provider.
pub fn builtin_schema(package: &str) -> Option<Result<Schema>> {
    match package {
        "azure-native" => Some(azure::schema()),
        "awsx" => Some(Schema::parse(include_str!("../schemas/awsx.json"))),
        "eks" => Some(Schema::parse(include_str!("../schemas/eks.json"))),
        "kubernetes" => Some(Schema::parse(include_str!("../schemas/kubernetes.json"))),
        _ => None,
    }
}
