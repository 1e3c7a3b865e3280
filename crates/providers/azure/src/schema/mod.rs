//! Pure functions over a type's description.

pub(crate) mod address;
pub(crate) mod body;
pub(crate) mod diff;
pub(crate) mod drift;
#[cfg(test)]
mod every_type;
pub(crate) mod mapping;
pub(crate) mod naming;
pub(crate) mod plan;
pub(crate) mod secrets;
pub(crate) mod validate;

/// The fields by which the items of a list are told apart, best first.
const ITEM_KEYS: [&str; 3] = ["name", "id", "objectId"];
