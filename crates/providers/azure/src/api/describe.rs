//! Building the catalogue's description of a type that it does not have.

use purlin_azure_catalogue::{Method, Object, Operation, Place, Property, Removal, Resource, Type};

/// A type whose path inputs replace it. Its operations are never used, as it brings its own `Api`.
pub(super) fn resource(token: &str, path: String, inputs: Vec<Property>, outputs: Vec<Property>) -> Resource {
    let operation = |method| Operation { method, statuses: Vec::new(), long_running: false };
    let in_path = inputs.iter().filter(|input| matches!(input.place, Place::Path(_)));
    Resource {
        token: token.to_owned(),
        path,
        raw_placeholders: Vec::new(),
        api_version: String::new(),
        put: operation(Method::Put),
        read: operation(Method::Get),
        read_suffix: String::new(),
        patch: None,
        removal: Removal::Delete(operation(Method::Delete)),
        always_exists: false,
        naming: None,
        default_location: false,
        replace_on_change: in_path.map(|input| input.name.clone()).collect(),
        inputs: object(inputs),
        outputs: object(outputs),
        description: String::new(),
    }
}

fn object(mut properties: Vec<Property>) -> Object {
    properties.sort_by(|a, b| a.name.cmp(&b.name));
    Object { name: String::new(), properties }
}

/// An optional property that the JSON has under its own name.
pub(super) fn field(name: &str, ty: Type) -> Property {
    Property {
        name: name.to_owned(),
        ty,
        place: Place::Body(vec![name.to_owned()]),
        required: false,
        secret: false,
        never_returned: false,
        sub_resources: false,
        default: None,
        description: String::new(),
    }
}

pub(super) fn text(name: &str) -> Property {
    field(name, Type::String)
}

/// An input for the placeholder of the same name.
pub(super) fn parameter(name: &str) -> Property {
    Property { place: Place::Path(name.to_owned()), required: true, ..text(name) }
}
