//! Holding inputs against a description.

use purlin_azure_catalogue::{Object, Place, Property, Type};
use purlin_model::{Diagnostic, Properties, PropertyPath, Value, nearest};

use crate::kind::USE_THE_PLUGIN;

/// The inputs without nulls, with resources given by their ids, and with the URL parameters that have one legal value.
pub(crate) fn tidy(object: &Object, inputs: &Properties) -> Properties {
    let mut tidied = inputs.clone();
    tidied.retain(|key, value| !value.is_null() && !key.starts_with("__"));
    for value in tidied.values_mut() {
        value.rewrite(&mut |value| if let Value::Reference(resource) = value { resource.id } else { value });
    }
    for property in object.properties.iter().filter(|property| matches!(property.place, Place::Path(_))) {
        if let Some(default) = &property.default {
            tidied.entry(property.name.clone()).or_insert_with(|| default.clone().into());
        }
    }
    tidied
}

/// Everything wrong with the inputs of `owner`. The provider fills in the top-level ones that are `supplied`.
pub(crate) fn problems(
    object: &Object,
    inputs: &Properties,
    owner: &str,
    supplied: &dyn Fn(&str) -> bool,
) -> Vec<Diagnostic> {
    let mut validator = Validator { owner, supplied, problems: Vec::new() };
    validator.object(object, inputs, &PropertyPath::default());
    validator.problems
}

struct Validator<'a> {
    owner: &'a str,
    supplied: &'a dyn Fn(&str) -> bool,
    problems: Vec<Diagnostic>,
}

impl Validator<'_> {
    fn object(&mut self, object: &Object, fields: &Properties, path: &PropertyPath) {
        let owner = if object.name.is_empty() { self.owner } else { &object.name };
        let mut meant_instead = Vec::new();
        for (key, value) in fields.iter().filter(|(key, value)| !value.is_null() && !key.starts_with("__")) {
            let path = path.key(key);
            match object.property(key) {
                Some(property) if property.place == Place::Unmapped => self.refuse(
                    &path,
                    Diagnostic::error(format!("the built-in Azure provider cannot send `{key}` of {owner}"))
                        .with_detail(
                            "Microsoft's clients have no such property, so its place in a request is not known.",
                        )
                        .with_help(format!("remove it, or {USE_THE_PLUGIN}")),
                ),
                Some(property) => self.value(&property.ty, value, &path),
                None => {
                    let meant = nearest(key, object.properties.iter().map(|property| property.name.as_str()));
                    let help = meant.map_or_else(
                        || format!("remove it; if a newer SDK added it, {USE_THE_PLUGIN}"),
                        |meant| format!("did you mean `{meant}`?"),
                    );
                    self.refuse(&path, Diagnostic::error(format!("{owner} has no input `{key}`")).with_help(help));
                    meant_instead.extend(meant);
                }
            }
        }
        for missing in object.properties.iter().filter(|property| is_missing(property, fields)) {
            let name = missing.name.as_str();
            if !(meant_instead.contains(&name) || path.segments().is_empty() && (self.supplied)(name)) {
                self.refuse(&path.key(name), Diagnostic::error(format!("{owner} needs the input `{name}`")));
            }
        }
    }

    fn value(&mut self, ty: &Type, value: &Value, path: &PropertyPath) {
        match (ty, value.unmarked()) {
            (Type::Object(object), Value::Object(fields)) => self.object(object.get(), fields, path),
            (Type::List(item), Value::Array(items)) => self.items(item, items, path),
            (Type::ListAsMap, Value::Array(items)) => self.items(&Type::String, items, path),
            // The keys of a secret map are secret too.
            (Type::Map(item), Value::Object(entries)) if value.is_secret() => {
                entries.values().for_each(|entry| self.value(item, entry, path));
            }
            (Type::Map(item), Value::Object(entries)) => {
                entries.iter().for_each(|(key, entry)| self.value(item, entry, &path.key(key)));
            }
            (Type::Integer, Value::Number(number)) if number.fract() == 0.0 => {}
            (Type::Any, _)
            | (_, Value::Unknown | Value::Null)
            | (Type::String | Type::Enum(_), Value::String(_))
            | (Type::Number, Value::Number(_))
            | (Type::Boolean, Value::Bool(_)) => {}
            _ => self.refuse(path, Diagnostic::error(format!("expected {}, found {}", name_of(ty), value.kind_name()))),
        }
    }

    fn items(&mut self, ty: &Type, items: &[Value], path: &PropertyPath) {
        items.iter().enumerate().for_each(|(index, item)| self.value(ty, item, &path.index(index)));
    }

    fn refuse(&mut self, path: &PropertyPath, problem: Diagnostic) {
        self.problems.push(problem.with_property(path.clone()));
    }
}

fn is_missing(property: &Property, fields: &Properties) -> bool {
    let in_url = matches!(&property.place, Place::Path(placeholder) if placeholder != "subscriptionId");
    let needed = in_url || (property.required && property.default.is_none());
    needed && fields.get(&property.name).is_none_or(Value::is_null)
}

fn name_of(ty: &Type) -> &'static str {
    match ty {
        Type::String | Type::Enum(_) => "a string",
        Type::Integer => "a whole number",
        Type::Number => "a number",
        Type::Boolean => "a boolean",
        Type::List(_) | Type::ListAsMap => "a list",
        Type::Map(_) | Type::Object(_) | Type::Any => "an object",
    }
}
