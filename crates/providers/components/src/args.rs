//! A component's arguments, in whichever form an SDK sent them.
//!
//! SDKs put secret and dependency marks on leaves, on whole properties, or beside the values. Reading through
//! [`Args`] gives the same content for all of them, with the marks of every level above it.

use std::collections::BTreeMap;

use purlin_model::json::{Secrets, to_plain};
use purlin_model::{Diagnostic, Marks, Properties, PropertyPath, Result, Urn, Value, nearest};

/// An object of arguments. Each is taken once, and what is left is passed on or refused.
#[derive(Clone, Debug, Default)]
pub(crate) struct Args {
    /// The package whose component takes these, for messages.
    package: &'static str,
    fields: Properties,
    /// The marks on the object as a whole.
    marks: Marks,
    path: PropertyPath,
    /// The names that were there at first, for messages.
    arrived: Vec<String>,
    /// The names that have been asked for, for suggestions.
    asked: Vec<&'static str>,
    /// In a preview, the object as a whole may be unknown. It then reads as empty, so its default children show.
    pub(crate) is_unknown: bool,
}

impl Args {
    pub(crate) fn of_component(
        package: &'static str,
        mut inputs: Properties,
        dependencies: BTreeMap<String, Vec<Urn>>,
    ) -> Self {
        for (name, resources) in dependencies {
            // A list beside a value that has its own marks only repeats them, less exactly.
            if let Some(input) = inputs.get_mut(&name).filter(|input| input.marks().dependencies.is_empty()) {
                *input = std::mem::take(input).depending_on(resources);
            }
        }
        Self { package, ..Self::default() }.part(inputs, Marks::default(), PropertyPath::default())
    }

    fn part(&self, mut fields: Properties, marks: Marks, path: PropertyPath) -> Self {
        fields.retain(|_, value| !value.is_null());
        Self {
            package: self.package,
            arrived: fields.keys().cloned().collect(),
            fields,
            marks,
            path,
            ..Self::default()
        }
    }

    fn of_value(&self, value: &Value, path: PropertyPath) -> Result<Self> {
        match value.unmarked() {
            Value::Object(fields) => Ok(self.part(fields.clone(), value.outer_marks(), path)),
            Value::Null | Value::Unknown => {
                Ok(Self { is_unknown: value.is_unknown(), ..self.part(Properties::new(), value.outer_marks(), path) })
            }
            _ => Err(mismatch("an object", value).with_property(path)),
        }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.fields.contains_key(name)
    }

    /// An argument, left in place. Null if it is not there.
    pub(crate) fn peek(&self, name: &str) -> Value {
        self.fields.get(name).map(|value| self.marks.apply(value.clone())).unwrap_or_default()
    }

    /// An argument of any shape. Null if it is not there.
    pub(crate) fn take(&mut self, name: &'static str) -> Value {
        self.asked.push(name);
        self.fields.remove(name).map(|value| self.marks.apply(value)).unwrap_or_default()
    }

    /// What a value that is worked out from this unknown object is.
    pub(crate) fn unknown(&self) -> Value {
        self.marks.apply(Value::Unknown)
    }

    /// An object; an empty one if it is not there.
    pub(crate) fn object(&mut self, name: &'static str) -> Result<Self> {
        let value = self.take(name);
        self.of_value(&value, self.path.key(name))
    }

    /// Takes some arguments as an object of their own, each under the second name of its pair.
    pub(crate) fn split_off(&mut self, names: &[(&'static str, &str)]) -> Self {
        let fields = names.iter().map(|(name, there)| ((*there).to_owned(), self.take(name))).collect();
        self.part(fields, Marks::default(), self.path.clone())
    }

    /// Takes some arguments, for a child that has inputs of the same names.
    pub(crate) fn pass_on(&mut self, names: &[&'static str]) -> Properties {
        let taken = names.iter().map(|name| ((*name).to_owned(), self.take(name)));
        taken.filter(|(_, value)| !value.is_null()).collect()
    }

    /// The elements of a list. `None` if it is not there, or not known.
    pub(crate) fn list(&mut self, name: &'static str) -> Result<Option<Vec<Value>>> {
        let value = self.take(name);
        let marks = value.outer_marks();
        self.expect(name, &value, "a list", |value| {
            Some(value.as_array()?.iter().map(|item| marks.apply(item.clone())).collect())
        })
    }

    /// A list of objects. `None` if it is not there, or not known.
    pub(crate) fn objects(&mut self, name: &'static str) -> Result<Option<Vec<Self>>> {
        let (items, path) = (self.list(name)?, self.path.key(name));
        let each = |items: Vec<Value>| {
            items.iter().enumerate().map(|(at, item)| self.of_value(item, path.index(at))).collect()
        };
        items.map(each).transpose()
    }

    /// Every argument as an object, in the order of their names.
    pub(crate) fn entries(self) -> Result<Vec<(String, Self)>> {
        self.fields
            .keys()
            .map(|name| Ok((name.clone(), self.of_value(&self.peek(name), self.path.key(name))?)))
            .collect()
    }

    /// A string that decides which children there are. `None` if it is not there, or not known.
    pub(crate) fn text(&mut self, name: &'static str) -> Result<Option<String>> {
        let value = self.take(name);
        self.expect(name, &value, "a string", |value| value.as_str().map(str::to_owned))
    }

    /// As [`Self::text`], for a whole number.
    pub(crate) fn number<N: TryFrom<i64>>(&mut self, name: &'static str) -> Result<Option<N>> {
        let value = self.take(name);
        self.expect(name, &value, "a whole number in range", |value| value.as_i64()?.try_into().ok())
    }

    /// As [`Self::text`], for a boolean that is false by default.
    pub(crate) fn flag(&mut self, name: &'static str) -> Result<bool> {
        Ok(self.switch(name)?.unwrap_or_default())
    }

    /// As [`Self::text`], for a boolean.
    pub(crate) fn switch(&mut self, name: &'static str) -> Result<Option<bool>> {
        let value = self.take(name);
        self.expect(name, &value, "a boolean", Value::as_bool)
    }

    /// As [`Self::text`], for one of a few words in any case.
    pub(crate) fn choice<T: Copy>(&mut self, name: &'static str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(word) = self.text(name)? else { return Ok(None) };
        let chosen = choices.iter().find(|(choice, _)| choice.eq_ignore_ascii_case(&word));
        chosen.map(|(_, meaning)| Some(*meaning)).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            self.error_at(name, format!("purlin's {} takes one of {} here", self.package, words.join(", ")))
        })
    }

    fn expect<T>(
        &self,
        name: &str,
        value: &Value,
        what: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        if value.is_null() || value.is_unknown() {
            return Ok(None);
        }
        read(value).map(Some).ok_or_else(|| mismatch(what, value).with_property(self.path.key(name)))
    }

    /// Fails if more than one of `names` is there.
    pub(crate) fn at_most_one(&self, names: &[&str]) -> Result<()> {
        if names.iter().filter(|name| self.has(name)).count() > 1 {
            Err(self.count_error("only one", names))
        } else {
            Ok(())
        }
    }

    /// Fails unless one of `names`, and no other of them, is there.
    pub(crate) fn exactly_one(&self, names: &[&str]) -> Result<()> {
        let count = names.iter().filter(|name| self.has(name)).count();
        if count == 1 || self.is_unknown { Ok(()) } else { Err(self.count_error("exactly one", names)) }
    }

    fn count_error(&self, how_many: &str, names: &[&str]) -> Diagnostic {
        let arrived = match self.arrived.as_slice() {
            [] => "no fields arrived; if the program sets some, its SDK did not send them".to_owned(),
            names => format!("the fields that arrived: {}", names.join(", ")),
        };
        let mut error = match names {
            [name] => Diagnostic::error(format!("`{name}` must be set")),
            _ => Diagnostic::error(format!("{how_many} of `{}` must be set", names.join("` and `"))),
        };
        error.property = Some(self.path.clone()).filter(|path| !path.segments().is_empty());
        error.with_detail(arrived)
    }

    pub(crate) fn error_at(&self, name: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).with_property(self.path.key(name))
    }

    /// What has not been taken, for a child whose provider checks it.
    pub(crate) fn rest(self) -> Properties {
        self.fields.into_iter().map(|(name, value)| (name, self.marks.apply(value))).collect()
    }

    /// Refuses by name what has not been taken, unless it is `allowed`.
    pub(crate) fn refuse_others(&self, allowed: &[&str]) -> Result<()> {
        Diagnostic::fail_on(self.fields.keys().filter(|name| !allowed.contains(&name.as_str())).map(|name| {
            let help = match nearest(name, self.asked.iter().chain(allowed).copied()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => way_out(self.package),
            };
            self.error_at(name, format!("purlin's {} has no input named `{name}`", self.package)).with_help(help)
        }))
    }
}

pub(crate) fn way_out(package: &str) -> String {
    format!("to use Pulumi's plugin in a new stack, run `purlin config set --path purlin:providers.{package} plugin`")
}

fn mismatch(expected: &str, value: &Value) -> Diagnostic {
    Diagnostic::error(format!("expected {expected}, found {}", value.kind_name()))
}

/// What `work` makes of a value, with all its marks. It is unknown if any part of the value is.
pub(crate) fn derive(value: &Value, work: impl FnOnce(&Value) -> Value) -> Value {
    value.marks().apply(if value.contains_unknown() { Value::Unknown } else { work(value) })
}

/// As [`derive`], for work that can fail.
pub(crate) fn try_derive(value: &Value, work: impl FnOnce(&Value) -> Result<Value>) -> Result<Value> {
    Ok(value.marks().apply(if value.contains_unknown() { Value::Unknown } else { work(value)? }))
}

/// A value as text: a string as it is, and anything else as JSON. Null stays null.
pub(crate) fn text(value: &Value) -> Value {
    match value.unmarked() {
        Value::Null | Value::String(_) => value.clone(),
        _ => derive(value, |value| to_plain(value, Secrets::Shown).to_string().into()),
    }
}

/// Strings, one after another.
pub(crate) fn concat<const N: usize>(parts: [Value; N]) -> Value {
    derive(&Value::from_iter(parts.clone()), |_| parts.iter().filter_map(Value::as_str).collect::<String>().into())
}

/// Lists, one after another.
pub(crate) fn chain<const N: usize>(lists: [&Value; N]) -> Value {
    let marks = lists.iter().map(|list| list.outer_marks().apply(Value::Null)).collect::<Value>().marks();
    let items = lists.iter().filter_map(|list| list.as_array()).flatten().cloned();
    marks.apply(if lists.iter().any(|list| list.is_unknown()) { Value::Unknown } else { items.collect() })
}

/// What `work` makes of each element of a list. Null and unknown stay as they are.
pub(crate) fn each(list: &Value, work: impl FnMut(&Value) -> Value) -> Value {
    list.as_array().map_or_else(|| list.clone(), |items| list.outer_marks().apply(items.iter().map(work).collect()))
}

/// An object of the fields that are set, or null if none is.
pub(crate) fn block<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Some(properties(fields)).filter(|fields| !fields.is_empty()).map(Value::Object).unwrap_or_default()
}

/// The first of `values` that is set.
pub(crate) fn first<const N: usize>(values: [&Value; N]) -> Value {
    values.into_iter().find(|value| !value.is_null()).cloned().unwrap_or_default()
}

/// Properties, less the null ones.
pub(crate) fn properties<const N: usize>(fields: [(&str, Value); N]) -> Properties {
    fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// Layers of properties, of which the later win.
pub(crate) fn merged<const N: usize>(layers: [Properties; N]) -> Properties {
    layers.into_iter().flatten().collect()
}

/// Layers of maps, of which the later win.
pub(crate) fn merged_maps<const N: usize>(layers: [&Value; N]) -> Value {
    let marks = layers.iter().map(|layer| layer.outer_marks().apply(Value::Null)).collect::<Value>().marks();
    let entries =
        layers.iter().filter_map(|layer| layer.as_object()).flatten().map(|(key, value)| (key, value.clone()));
    marks.apply(if layers.iter().any(|layer| layer.is_unknown()) { Value::Unknown } else { Value::object(entries) })
}
