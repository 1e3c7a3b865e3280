//! The Azure catalogue as a schema.

use std::collections::{BTreeMap, BTreeSet};

use purlin_azure_catalogue::{self as catalogue, Place, Sdk, Type};
use purlin_model::Result;

use crate::schema::{Choice, Function, Object, Properties, Property, Resource, Schema};

/// The provider's settings, and the types that it implements in code.
const WRITTEN: &str = include_str!("../schemas/azure-native.json");

pub(crate) fn schema() -> Result<Schema> {
    let mut schema = Schema::parse(WRITTEN)?;
    for (module, namespace) in
        Sdk::LATEST.namespace_names().filter_map(|name| Some((name, Sdk::LATEST.namespace(name)?)))
    {
        schema.version = Some(namespace.sdk_version.clone());
        let mut converter = Converter { module, types: &mut schema.types };
        schema.resources.extend(namespace.resources.iter().map(|it| (it.token.clone(), converter.resource(it))));
        schema.functions.extend(namespace.functions.iter().map(|it| (it.token.clone(), converter.function(it))));
    }
    Ok(schema)
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The inputs of a resource or a function.
    Inputs,
    NestedInput,
    Output,
}

struct Converter<'a> {
    module: &'static str,
    types: &'a mut BTreeMap<String, Object>,
}

impl Converter<'_> {
    fn resource(&mut self, resource: &catalogue::Resource) -> Resource {
        let (inputs, outputs) =
            (self.object(&resource.inputs, Role::Inputs), self.object(&resource.outputs, Role::Output));
        Resource {
            description: resource.description.clone(),
            input_properties: inputs.properties,
            required_inputs: inputs.required,
            properties: outputs.properties,
            required: outputs.required,
            ..Resource::default()
        }
    }

    fn function(&mut self, function: &catalogue::Function) -> Function {
        let (inputs, outputs) =
            (self.object(&function.inputs, Role::Inputs), self.object(&function.outputs, Role::Output));
        Function { description: function.description.clone(), inputs, outputs, ..Function::default() }
    }

    /// What the provider would refuse or never fill is left out.
    fn object(&mut self, object: &catalogue::Object, role: Role) -> Object {
        let mapped = || object.properties.iter().filter(|property| property.place != Place::Unmapped);
        // The SDK calls every read-only field required, yet ARM leaves many out. Only a resource's identity is certain.
        let is_certain = |name: &str| object.name.is_empty() && ["id", "location", "name", "type"].contains(&name);
        let required = mapped().filter(|it| it.required && (role != Role::Output || is_certain(&it.name)));
        let required: BTreeSet<_> = required.map(|it| it.name.clone()).collect();
        let properties: Properties = mapped().map(|it| (it.name.clone(), self.property(it, role))).collect();
        Object { properties, required, ..Object::default() }
    }

    fn property(&mut self, property: &catalogue::Property, role: Role) -> Property {
        // Inside an object, a default is what ARM does anyway; only a discriminator has to be sent.
        let default = property.default.clone().filter(|_| role == Role::Inputs || property.required);
        let inner = if role == Role::Output { Role::Output } else { Role::NestedInput };
        Property { description: property.description.clone(), default, ..self.ty(&property.ty, inner) }
    }

    fn ty(&mut self, ty: &Type, role: Role) -> Property {
        let of_kind = |kind: &str| Property { kind: kind.to_owned(), ..Property::default() };
        match ty {
            Type::String => of_kind("string"),
            Type::Integer => of_kind("integer"),
            Type::Number => of_kind("number"),
            Type::Boolean => of_kind("boolean"),
            Type::Any => Property::default(),
            Type::ListAsMap => Property { items: Some(Box::new(of_kind("string"))), ..of_kind("array") },
            Type::List(item) => Property { items: Some(Box::new(self.ty(item, role))), ..of_kind("array") },
            Type::Map(item) => {
                Property { additional_properties: Some(Box::new(self.ty(item, role))), ..of_kind("object") }
            }
            Type::Enum(link) => self.define(&link.get().name, |_| {
                let choice = |it: &catalogue::EnumValue| Choice {
                    name: Some(it.name.clone()),
                    value: it.value.as_str().into(),
                    ..Choice::default()
                };
                Object {
                    kind: "string".to_owned(),
                    choices: link.get().values.iter().map(choice).collect(),
                    ..Object::default()
                }
            }),
            Type::Object(link) => {
                // The SDK has enums and objects of one name, which it tells apart by a suffix.
                let name = &link.get().name;
                let name = if role == Role::Output { name.clone() } else { format!("{name}Args") };
                self.define(&name, |this| this.object(link.get(), role))
            }
        }
    }

    fn define(&mut self, name: &str, describe: impl FnOnce(&mut Self) -> Object) -> Property {
        let token = format!("azure-native:{}:{name}", self.module);
        if !self.types.contains_key(&token) {
            // The place is taken first, as an object may hold itself.
            self.types.insert(token.clone(), Object::default());
            let object = describe(self);
            self.types.insert(token.clone(), object);
        }
        Property { reference: Some(format!("#/types/{token}")), ..Property::default() }
    }
}
