//! A value as the engine sent it, before it is read into a Rust type.

use std::rc::Rc;

use purlin_model::{Diagnostic, Value};

use crate::later::Later;
use crate::{Data, Output, Result};

/// A value that may be unknown or secret in parts. Taking a part of it keeps the marks of that part alone.
#[derive(Clone)]
pub struct Source {
    pub(crate) value: Later<Value>,
    /// What messages call it, such as "`ipAddress` of `web`".
    pub(crate) label: Rc<str>,
}

impl Source {
    pub(crate) fn new(value: Later<Value>, label: impl Into<Rc<str>>) -> Self {
        Self { value, label: label.into() }
    }

    /// A field, which is null if this value is null or lacks it.
    pub fn field<T: Data>(&self, key: &str) -> Output<T> {
        Output::read(self.member(key))
    }

    pub(crate) fn member(&self, key: &str) -> Self {
        let label = format!("`{key}` of {}", self.label);
        let key = key.to_owned();
        self.part(label, move |object| Ok(object.get(&key).cloned().unwrap_or_default()))
    }

    pub(crate) fn item(&self, index: usize) -> Self {
        let list_label = Rc::clone(&self.label);
        self.part(format!("item {index} of {list_label}"), move |list| {
            let items = list.as_array().unwrap_or_default();
            let too_short = || Diagnostic::error(format!("{list_label} has no item {index}: it has {}", items.len()));
            Ok(items.get(index).cloned().ok_or_else(too_short)?)
        })
    }

    /// The same value, or an error if it is null.
    pub(crate) fn present(&self) -> Self {
        let label = Rc::clone(&self.label);
        self.part(Rc::clone(&label), move |value| match value {
            Value::Null => Err(Diagnostic::error(format!("{label} has no value")).into()),
            present => Ok(present.clone()),
        })
    }

    /// `take` sees the value without its outer marks, and only if it is known.
    fn part(&self, label: impl Into<Rc<str>>, take: impl FnOnce(&Value) -> Result<Value> + 'static) -> Self {
        let part = self.value.then(|whole| {
            let part = if whole.is_unknown() { Value::Unknown } else { take(whole.unmarked())? };
            Ok(whole.outer_marks().apply(part))
        });
        Self::new(part, label)
    }
}
