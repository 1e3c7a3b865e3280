//! A table's row joined to the provider's schema: the properties of one token, at every depth.

use std::sync::Arc;

use purlin_model::{Properties, PropertyPath, Value};

use super::table::{Holds, Table};
use crate::host::{Field, Schema, Step, Type};

/// One token's type.
pub(super) struct Mapping {
    pub(super) schema: Arc<Schema>,
    pub(super) members: Vec<Member>,
}

/// A property of the SDK, and the field behind it.
pub(super) struct Member {
    /// The SDK's name.
    pub(super) name: String,
    /// Terraform's name.
    pub(super) key: String,
    /// A list in Terraform, and its one element in the SDK.
    pub(super) single: bool,
    pub(super) holds: Holds,
    pub(super) default: Option<&'static str>,
    /// The members of the objects in it.
    pub(super) members: Vec<Member>,
}

impl Mapping {
    pub(super) fn new(table: &Table, shape: Option<&str>, schema: Arc<Schema>) -> Self {
        Self { members: members(table, shape, &schema.root), schema }
    }

    /// The top-level members with their fields.
    pub(super) fn fields(&self) -> impl Iterator<Item = (&Member, &Field)> {
        with_fields(&self.members, &self.schema.root)
    }

    /// The top-level member for Terraform's `key`.
    pub(super) fn member(&self, key: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.key == key)
    }

    /// Gives the SDK's name to whatever has Terraform's. Python's SDK sends a provider's nested settings that way.
    pub(super) fn respell(&self, properties: &mut Properties) {
        respell(properties, &self.members);
    }

    /// As much of a Terraform path as has a meaning in the SDK. It stops at a set, whose order is not the program's.
    pub(super) fn path(&self, steps: &[Step]) -> PropertyPath {
        let (mut path, mut ty, mut members, mut single) =
            (PropertyPath::default(), &self.schema.root, self.members.as_slice(), false);
        for step in steps {
            match (step, ty) {
                (Step::Key(key), Type::Object(fields)) => {
                    let member = members.iter().find(|member| member.key == *key);
                    let Some((member, field)) = member.zip(fields.get(key)) else { break };
                    (path, ty, members, single) = (path.key(&member.name), &field.ty, &member.members, member.single);
                }
                (_, Type::List(element) | Type::Set(element)) if single => (ty, single) = (element, false),
                (Step::Index(index), Type::List(element)) => (path, ty) = (path.index(*index), element),
                (Step::Key(key), Type::Map(element)) => (path, ty) = (path.key(key), element),
                _ => break,
            }
        }
        path
    }
}

fn respell(properties: &mut Properties, members: &[Member]) {
    for member in members {
        if !properties.contains_key(&member.name)
            && let Some(value) = properties.remove(&member.key)
        {
            properties.insert(member.name.clone(), value);
        }
        let objects = match properties.get_mut(&member.name).map(Value::unmarked_mut) {
            Some(Value::Array(items)) => items.as_mut_slice(),
            Some(one) => std::slice::from_mut(one),
            None => continue,
        };
        for object in objects {
            if let Value::Object(nested) = object.unmarked_mut() {
                respell(nested, &member.members);
            }
        }
    }
}

/// Pairs the members of an object with the fields of its type.
pub(super) fn with_fields<'a>(members: &'a [Member], ty: &'a Type) -> impl Iterator<Item = (&'a Member, &'a Field)> {
    members.iter().filter_map(|member| Some((member, ty.fields()?.get(&member.key)?)))
}

fn members(table: &Table, shape: Option<&str>, ty: &Type) -> Vec<Member> {
    let Some(fields) = std::iter::successors(Some(ty), |ty| ty.element()).find_map(Type::fields) else {
        return Vec::new();
    };
    let shape = table.shape(shape);
    let member = |(key, field): (&String, &Field)| {
        let entry = shape.get(key.as_str()).copied().unwrap_or_default();
        (!entry.hidden).then(|| Member {
            name: entry.name.map_or_else(|| camel_case(key), str::to_owned),
            key: key.clone(),
            single: entry.single,
            holds: entry.holds,
            default: entry.default,
            members: members(table, entry.fields, &field.ty),
        })
    };
    fields.iter().filter_map(member).collect()
}

pub(super) fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        name.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        name.extend(letters);
    }
    name
}
