//! What a schema's types mean in Rust, and what each is called.

use std::collections::{BTreeMap, BTreeSet};

use crate::names::{self, INDEX, Scope, camel, split_token};
use crate::schema::{Function, Object, Properties, Property, Resource, Schema};

/// Names that generated code takes from Rust's prelude or imports.
const TAKEN_TYPES: [&str; 13] = [
    "Box",
    "Clone",
    "Default",
    "Err",
    "Into",
    "Missing",
    "None",
    "Ok",
    "Option",
    "PhantomData",
    "Some",
    "String",
    "Vec",
];

/// A type, with its references followed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type<'a> {
    /// A type of Rust's or the SDK's, by its path.
    Plain(&'static str),
    List(Box<Type<'a>>),
    Map(Box<Type<'a>>),
    Enum(&'a str),
    Object(&'a str),
    /// A resource of this package, or of another.
    Resource(String),
}

const JSON: Type = Type::Plain("sdk::Json");

/// Something that a module defines.
pub(crate) enum Item<'a> {
    Resource {
        token: String,
        resource: &'a Resource,
        name: String,
        builder: String,
    },
    Function {
        token: &'a str,
        function: &'a Function,
        name: String,
        builder: String,
        result: String,
        fields: String,
    },
    Enum {
        object: &'a Object,
        name: String,
    },
    /// An object that is passed to the provider.
    Args {
        token: &'a str,
        object: &'a Object,
    },
    /// An object that the provider returns.
    Record {
        token: &'a str,
        object: &'a Object,
        fields: String,
    },
}

/// Every item of a package, named.
pub(crate) struct Plan<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) modules: BTreeMap<String, Vec<Item<'a>>>,
    /// By token: the names of resources, of enums and records, and of builders of objects.
    pub(crate) resources: BTreeMap<String, String>,
    pub(crate) values: BTreeMap<&'a str, String>,
    pub(crate) args: BTreeMap<&'a str, String>,
    scopes: BTreeMap<String, Scope>,
}

impl<'a> Plan<'a> {
    /// Resources are named first: another package's bindings must know their names from their tokens alone.
    pub(crate) fn new(schema: &'a Schema) -> Self {
        let (modules, resources, values, args, scopes) = Default::default();
        let mut plan = Self { schema, modules, resources, values, args, scopes };
        plan.add_resource(format!("pulumi:providers:{}", schema.name), &schema.provider);
        let resources: Vec<_> = schema.resources.iter().filter(|(_, it)| !it.is_overlay).collect();
        resources.iter().for_each(|(token, resource)| plan.add_resource((*token).clone(), resource));
        // A function with this argument is a resource's method.
        let is_plain =
            |function: &Function| !function.is_overlay && !function.inputs.properties.contains_key("__self__");
        let functions: Vec<_> = schema.functions.iter().filter(|(_, it)| is_plain(it)).collect();
        functions.iter().for_each(|(token, function)| plan.add_function(token, function));

        let resources = || resources.iter().map(|(_, resource)| *resource).chain([&schema.provider]);
        let functions = || functions.iter().map(|(_, function)| *function);
        let passed =
            plan.reach(resources().map(|it| &it.input_properties).chain(functions().map(|it| &it.inputs.properties)));
        let returned =
            plan.reach(resources().map(|it| &it.properties).chain(functions().map(|it| &it.outputs.properties)));
        for (token, object) in &schema.types {
            let (is_passed, is_returned) = (passed.contains(token.as_str()), returned.contains(token.as_str()));
            if object.choices.is_empty() {
                is_returned.then(|| plan.add_record(token, object));
                is_passed.then(|| plan.add_args(token, object));
            } else if is_passed || is_returned {
                plan.add_enum(token, object);
            }
        }
        plan
    }

    pub(crate) fn type_of(&self, property: &Property) -> Type<'a> {
        if let Some(reference) = &property.reference {
            return self.referred(reference);
        }
        if !property.one_of.is_empty() {
            // "A known value or any other string" is an enum. Rust has no other unions.
            let mut others =
                property.one_of.iter().map(|it| self.type_of(it)).filter(|it| *it != Type::Plain("String"));
            return match (others.next(), others.next()) {
                (Some(known @ Type::Enum(_)), None) => known,
                _ => JSON,
            };
        }
        let item = |item: &Option<Box<Property>>| item.as_ref().map(|item| Box::new(self.type_of(item)));
        match property.kind.as_str() {
            "array" => Type::List(item(&property.items).unwrap_or_else(|| Box::new(JSON))),
            "object" => {
                Type::Map(item(&property.additional_properties).unwrap_or_else(|| Box::new(Type::Plain("String"))))
            }
            scalar => scalar_type(scalar),
        }
    }

    /// Whether the object `token` holds the object `owner` by value, at any depth.
    pub(crate) fn holds(&self, token: &'a str, owner: &str) -> bool {
        let (mut pending, mut seen) = (vec![token], BTreeSet::from([token]));
        while let Some(token) = pending.pop() {
            for property in self.schema.types[token].properties.values() {
                match self.type_of(property) {
                    Type::Object(inner) if seen.insert(inner) => pending.push(inner),
                    _ => {}
                }
            }
        }
        seen.contains(owner)
    }

    fn referred(&self, reference: &str) -> Type<'a> {
        let (document, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let pointer = pointer.replace("%2F", "/").replace("%2f", "/");
        if let Some(token) = pointer.strip_prefix("/resources/") {
            let is_known = self.resources.contains_key(token) || !token.starts_with(&format!("{}:", self.schema.name));
            return if is_known { Type::Resource(token.to_owned()) } else { Type::Plain("sdk::Resource") };
        }
        // Another package's object may have another name in that package's bindings, so it stays untyped.
        let own = pointer.strip_prefix("/types/").and_then(|token| self.schema.types.get_key_value(token));
        match (document, pointer.as_str(), own) {
            (_, _, Some((token, object))) if object.choices.is_empty() => Type::Object(token),
            (_, _, Some((token, object))) if object.kind == "string" => Type::Enum(token),
            (_, _, Some((_, object))) => scalar_type(&object.kind),
            ("pulumi.json", "/Asset", _) => Type::Plain("sdk::Asset"),
            ("pulumi.json", "/Archive", _) => Type::Plain("sdk::Archive"),
            (_, "/provider", _) => Type::Plain("sdk::Resource"),
            _ => JSON,
        }
    }

    /// The objects and enums that some properties hold, at any depth.
    fn reach(&self, roots: impl Iterator<Item = &'a Properties>) -> BTreeSet<&'a str> {
        let mut pending: Vec<_> = roots.flat_map(Properties::values).map(|it| self.type_of(it)).collect();
        let mut reached = BTreeSet::new();
        while let Some(next) = pending.pop() {
            match next {
                Type::List(item) | Type::Map(item) => pending.push(*item),
                Type::Enum(token) | Type::Object(token) if reached.insert(token) => {
                    pending.extend(self.schema.types[token].properties.values().map(|it| self.type_of(it)));
                }
                _ => {}
            }
        }
        reached
    }

    fn add_resource(&mut self, token: String, resource: &'a Resource) {
        let (module, name) = resource_home(&token);
        let (name, builder) = (self.claim(&module, name.clone()), self.claim(&module, format!("{name}Builder")));
        self.resources.insert(token.clone(), name.clone());
        self.modules.entry(module).or_default().push(Item::Resource { token, resource, name, builder });
    }

    fn add_function(&mut self, token: &'a str, function: &'a Function) {
        let (module, name) = split_token(token);
        let [builder, result, fields] =
            ["Builder", "Result", "ResultFields"].map(|suffix| self.claim(&module, camel(name) + suffix));
        let name = self.claim(&module, names::snake(name));
        self.modules.entry(module).or_default().push(Item::Function { token, function, name, builder, result, fields });
    }

    fn add_enum(&mut self, token: &'a str, object: &'a Object) {
        let (module, name) = split_token(token);
        let name = self.claim(&module, camel(name));
        self.values.insert(token, name.clone());
        self.modules.entry(module).or_default().push(Item::Enum { object, name });
    }

    fn add_record(&mut self, token: &'a str, object: &'a Object) {
        let (module, name) = split_token(token);
        let (name, fields) = (self.claim(&module, camel(name)), self.claim(&module, camel(name) + "Fields"));
        self.values.insert(token, name);
        self.modules.entry(module).or_default().push(Item::Record { token, object, fields });
    }

    fn add_args(&mut self, token: &'a str, object: &'a Object) {
        let (module, name) = split_token(token);
        let name = self.claim(&module, camel(name.strip_suffix("Args").unwrap_or(name)) + "Args");
        self.args.insert(token, name);
        self.modules.entry(module).or_default().push(Item::Args { token, object });
    }

    fn claim(&mut self, module: &str, wanted: String) -> String {
        self.scopes.entry(module.to_owned()).or_insert_with(|| Scope::new(&TAKEN_TYPES)).claim(wanted)
    }
}

/// The module of a resource, and its name there unless that is taken.
pub(crate) fn resource_home(token: &str) -> (String, String) {
    if token.starts_with("pulumi:providers:") {
        return (INDEX.to_owned(), "Provider".to_owned());
    }
    let (module, name) = split_token(token);
    (module, camel(name))
}

fn scalar_type(kind: &str) -> Type<'static> {
    match kind {
        "string" => Type::Plain("String"),
        "integer" => Type::Plain("i64"),
        "number" => Type::Plain("f64"),
        "boolean" => Type::Plain("bool"),
        _ => JSON,
    }
}
