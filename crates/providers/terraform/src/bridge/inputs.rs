//! Turns a program's inputs into a Terraform configuration.

use purlin_model::json::{Secrets, to_plain};
use purlin_model::{Diagnostic, Properties, PropertyPath, Result, Value, nearest};

use super::assets;
use super::mapping::{Mapping, Member, with_fields};
use super::table::Holds;
use crate::host::{self, Field, Number, Style, Type};

impl Mapping {
    /// The configuration that `inputs` stand for. An error names every input that does not fit.
    pub(super) fn config(&self, inputs: &Properties) -> Result<host::Value> {
        let mut reader = Reader::default();
        let config = reader.object(inputs, &self.schema.root, &self.members, &PropertyPath::default());
        Diagnostic::fail_on(reader.problems).map(|()| config)
    }
}

#[derive(Default)]
struct Reader {
    problems: Vec<Diagnostic>,
}

impl Reader {
    fn object(&mut self, given: &Properties, ty: &Type, members: &[Member], path: &PropertyPath) -> host::Value {
        let settable = || with_fields(members, ty).filter(|(_, field)| field.settable).map(|(member, _)| &*member.name);
        for (name, value) in given {
            if !value.is_null() && !name.starts_with("__") && !settable().any(|known| known == name) {
                let mut problem = Diagnostic::error(format!("there is no input named `{name}`"));
                problem.help = match nearest(name, settable()) {
                    _ if members.iter().any(|member| member.name == *name) => Some("it is an output; remove it".into()),
                    Some(meant) => Some(format!("did you mean `{meant}`?")),
                    None => Some("if a newer SDK added it, the provider that purlin pins does not have it yet".into()),
                };
                self.problems.push(problem.with_property(path.key(name)));
            }
        }
        let mut object = ty.blank();
        for (member, field) in with_fields(members, ty) {
            match (given.get(&member.name).filter(|value| !value.is_null()), member.default) {
                (Some(value), _) => {
                    object.insert(&member.key, self.field(value, field, member, &path.key(&member.name)))
                }
                (None, Some(default)) => object.insert(&member.key, default.into()),
                (None, None) if field.required => {
                    let problem = Diagnostic::error(format!("the required input `{}` is missing", member.name));
                    self.problems.push(problem.with_property(path.key(&member.name)));
                }
                (None, None) => {}
            }
        }
        object
    }

    fn field(&mut self, value: &Value, field: &Field, member: &Member, path: &PropertyPath) -> host::Value {
        let converted = match field.ty.element().filter(|_| member.single && !value.is_unknown()) {
            Some(element) => host::Value::List(vec![self.value(value, element, member, path)]),
            None => self.value(value, &field.ty, member, path),
        };
        // Terraform never sends one unknown block among known ones, so providers do not expect that.
        let has_unknown_block = field.style == Style::Block && converted.elements().contains(&host::Value::Unknown);
        if has_unknown_block { host::Value::Unknown } else { converted }
    }

    fn value(&mut self, value: &Value, ty: &Type, member: &Member, path: &PropertyPath) -> host::Value {
        let value = value.unmarked();
        let converted = match (value, ty) {
            (Value::Unknown, _) => Some(host::Value::Unknown),
            (Value::Reference(resource), Type::String) if !resource.id.is_null() => {
                Some(self.value(&resource.id, ty, member, path))
            }
            (Value::Object(given), Type::Object(_)) => Some(self.object(given, ty, &member.members, path)),
            (Value::Object(entries), Type::Map(element)) => {
                let present = entries.iter().filter(|(_, value)| !value.is_null());
                let entries =
                    present.map(|(key, value)| (key.clone(), self.value(value, element, member, &path.key(key))));
                Some(host::Value::Map(entries.collect()))
            }
            (Value::Array(items), Type::List(element) | Type::Set(element)) => {
                let present = items.iter().enumerate().filter(|(_, item)| !item.is_null());
                Some(ty.collect(
                    present.map(|(index, item)| self.value(item, element, member, &path.index(index))).collect(),
                ))
            }
            (_, Type::Dynamic) => dynamic(value).map(|typed| host::Value::Dynamic(Box::new(typed))),
            _ => scalar(value, ty, member.holds),
        };
        converted.unwrap_or_else(|| {
            let message = format!("expected {}, found {}", expectation(ty, member.holds), value.kind_name());
            self.problems.push(Diagnostic::error(message).with_property(path.clone()));
            host::Value::Unknown
        })
    }
}

fn scalar(value: &Value, ty: &Type, holds: Holds) -> Option<host::Value> {
    Some(match (value, ty) {
        (_, Type::String) if holds == Holds::File => host::Value::String(assets::placeholder(value)?),
        (Value::String(text), Type::String) => text.as_str().into(),
        (Value::Bool(flag), Type::String) => host::Value::String(flag.to_string()),
        (Value::Number(number), Type::String) => host::Value::String(Number::from_f64(*number)?.to_string()),
        (Value::Object(_), Type::String) if holds == Holds::Document => {
            if value.contains_unknown() {
                return Some(host::Value::Unknown);
            }
            let mut document = value.clone();
            document.rewrite(&mut |inner| match inner {
                Value::Object(fields) => Value::object(fields.into_iter().filter(|(_, field)| !field.is_null())),
                other => other,
            });
            host::Value::String(to_plain(&document, Secrets::Shown).to_string())
        }
        (Value::Bool(flag), Type::Bool) => host::Value::Bool(*flag),
        (Value::String(text), Type::Bool) => host::Value::Bool(text.parse().ok()?),
        (Value::Number(number), Type::Number) => host::Value::Number(Number::from_f64(*number)?),
        (Value::String(text), Type::Number) => host::Value::Number(Number::parse(text)?),
        _ => return None,
    })
}

/// A value for a place that takes any type, typed as Terraform types a literal.
fn dynamic(value: &Value) -> Option<(Type, host::Value)> {
    let value = value.unmarked();
    let ty = match value {
        Value::Null => return Some((Type::Dynamic, host::Value::Null)),
        Value::Unknown => return Some((Type::Dynamic, host::Value::Unknown)),
        Value::Array(items) => {
            let (types, values) = items.iter().map(dynamic).collect::<Option<(Vec<_>, Vec<_>)>>()?;
            return Some((Type::Tuple(types), host::Value::List(values)));
        }
        Value::Object(given) => {
            let entry = |(key, value): (&String, _)| {
                dynamic(value).map(|(ty, value)| ((key.clone(), Field::plain(ty)), (key.clone(), value)))
            };
            let (fields, entries) = given.iter().map(entry).collect::<Option<(_, _)>>()?;
            return Some((Type::Object(fields), host::Value::Map(entries)));
        }
        Value::Bool(_) => Type::Bool,
        Value::Number(_) => Type::Number,
        _ => Type::String,
    };
    scalar(value, &ty, Holds::Text).map(|value| (ty, value))
}

fn expectation(ty: &Type, holds: Holds) -> &'static str {
    match (ty, holds) {
        (Type::Bool, _) | (Type::String, Holds::Bool) => "a boolean",
        (Type::Number, _) | (Type::String, Holds::Number) => "a number",
        (Type::String, Holds::File) => "an asset or an archive",
        (Type::String, Holds::Document) => "an object or its JSON",
        (Type::String, Holds::Text) => "a string",
        (Type::List(_) | Type::Set(_) | Type::Tuple(_), _) => "a list",
        (Type::Map(_) | Type::Object(_), _) => "an object",
        (Type::Dynamic, _) => "plain data",
    }
}
