//! Turns Terraform state into a program's outputs.

use purlin_model::{Properties, Value};

use super::mapping::{Mapping, Member, with_fields};
use super::secrets;
use super::table::Holds;
use crate::host::{self, Type};

impl Mapping {
    /// Every output of `state`, null ones included. What is sensitive, or comes from a secret in `inputs`, is secret.
    pub(super) fn outputs(&self, state: &host::Value, inputs: &Properties) -> Properties {
        let output = |(member, field): (&Member, &host::Field)| {
            let value = match member.holds {
                Holds::File => inputs.get(&member.name).cloned().unwrap_or_default(),
                _ => of_field(state.get(&member.key), &field.ty, member),
            };
            (member.name.clone(), value)
        };
        let mut outputs = self.fields().map(output).collect();
        self.mark_sensitive(&mut outputs);
        secrets::carry_over(inputs, &mut outputs);
        outputs
    }
}

fn of_field(value: &host::Value, ty: &Type, member: &Member) -> Value {
    match (value, ty.element()) {
        (host::Value::List(elements), Some(element)) if member.single => {
            elements.first().map(|only| convert(only, element, member)).unwrap_or_default()
        }
        _ => convert(value, ty, member),
    }
}

fn convert(value: &host::Value, ty: &Type, member: &Member) -> Value {
    match value {
        host::Value::Null => Value::Null,
        host::Value::Unknown => Value::Unknown,
        host::Value::Bool(flag) => Value::Bool(*flag),
        host::Value::Number(number) => Value::Number(number.to_f64()),
        host::Value::String(text) => match member.holds {
            Holds::Number => text.parse().map(Value::Number).unwrap_or_default(),
            Holds::Bool => text.parse().map(Value::Bool).unwrap_or_default(),
            _ => text.as_str().into(),
        },
        host::Value::List(elements) => {
            elements.iter().map(|each| convert(each, ty.element().unwrap_or(&Type::Dynamic), member)).collect()
        }
        host::Value::Map(_) if ty.fields().is_some() => {
            let fields = with_fields(&member.members, ty)
                .map(|(inner, field)| (&inner.name, of_field(value.get(&inner.key), &field.ty, inner)));
            Value::object(fields.filter(|(_, value)| !value.is_null()))
        }
        host::Value::Map(entries) => {
            let element = ty.element().unwrap_or(&Type::Dynamic);
            Value::object(entries.iter().map(|(key, each)| (key, convert(each, element, member))))
        }
        host::Value::Dynamic(typed) => convert(&typed.1, &Type::Dynamic, member),
    }
}
