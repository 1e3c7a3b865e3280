//! Following `.key` and `[0]` into a value.

use purlin_model::{Certainty, Diagnostic, Marks, Registered, Result, Segment, TypeToken, Urn, Value, nearest};

/// The value under its outermost marks, which are added to `marks`.
pub(crate) fn peel<'a>(value: &'a Value, marks: &mut Marks) -> &'a Value {
    match value {
        Value::Secret(inner) => {
            marks.secret = true;
            peel(inner, marks)
        }
        Value::Dependent(dependent) => {
            marks.dependencies.extend(dependent.dependencies.iter().cloned());
            peel(&dependent.value, marks)
        }
        plain => plain,
    }
}

/// Who made a value, which decides what a key that it lacks means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The program or its config: the key is a mistake.
    Program,
    /// A provider, which leaves out what has no value: the key is null, and suspect if it resembles another.
    Provider,
    /// Another stack: the key is null, and always suspect.
    Stack,
}

/// One walk along a path.
pub(crate) struct Walk<'a> {
    pub(crate) resource: &'a dyn Fn(&Urn) -> Option<Registered>,
    pub(crate) origin: Origin,
    pub(crate) marks: Marks,
    pub(crate) warning: Option<Diagnostic>,
}

impl Walk<'_> {
    /// What `path` leads to, with the marks of everything on the way.
    pub(crate) fn follow(&mut self, value: &Value, path: &[Segment]) -> Result<Value> {
        let Some((step, rest)) = path.split_first() else { return Ok(self.marks.apply(value.clone())) };
        match (peel(value, &mut self.marks), step) {
            (Value::Unknown, _) => self.follow(&Value::Unknown, &[]),
            (Value::Null, _) if self.origin != Origin::Program => self.follow(&Value::Null, &[]),
            (Value::Reference(reference), Segment::Key(key)) => {
                self.marks.dependencies.insert(reference.urn.clone());
                match key.as_str() {
                    "urn" => self.follow(&reference.urn.as_str().into(), rest),
                    "id" if !reference.id.is_null() => self.follow(&reference.id, rest),
                    _ => self.output(&reference.urn, key, rest),
                }
            }
            (Value::Object(fields), Segment::Key(key)) => match fields.get(key) {
                Some(field) => self.follow(field, rest),
                None => self.absent(key, fields.keys().map(String::as_str)),
            },
            (Value::Array(items), Segment::Index(index)) => match items.get(*index) {
                Some(item) => self.follow(item, rest),
                None => Err(Diagnostic::error(format!("there is no item {index} in a list of {}", items.len()))),
            },
            (other, Segment::Key(key)) => Err(Diagnostic::error(format!("{} has no `{key}`", other.kind_name()))),
            (other, _) => Err(Diagnostic::error(format!("{} has no numbered items", other.kind_name()))),
        }
    }

    fn output(&mut self, urn: &Urn, key: &str, rest: &[Segment]) -> Result<Value> {
        let foreign = || {
            Diagnostic::error(format!(
                "`{}` is not a resource of this stack, so only its `id` and `urn` are known",
                urn.name()
            ))
        };
        let resource = (self.resource)(urn).ok_or_else(foreign)?;
        self.origin = if urn.type_name() == TypeToken::STACK_REFERENCE { Origin::Stack } else { Origin::Provider };
        self.marks.dependencies.extend(resource.output_dependencies.get(key).into_iter().flatten().cloned());
        match resource.outputs.get(key) {
            Some(output) => self.follow(output, rest),
            None if resource.certainty == Certainty::Planned => self.follow(&Value::Unknown, &[]),
            None => self.absent(key, resource.outputs.keys().map(String::as_str)),
        }
    }

    fn absent<'k>(&mut self, key: &str, present: impl Iterator<Item = &'k str>) -> Result<Value> {
        // The keys of a secret are part of it.
        let similar = nearest(key, present).filter(|_| !self.marks.secret);
        let mut problem = match self.origin {
            Origin::Program => Diagnostic::error(format!("there is no key `{key}`")),
            _ => Diagnostic::warning(format!("there is no output `{key}`, so this is null")),
        };
        problem.help = similar.map(|similar| format!("did you mean `{similar}`?"));
        match self.origin {
            Origin::Program => return Err(problem),
            Origin::Provider if similar.is_none() => {}
            _ => self.warning = Some(problem),
        }
        self.follow(&Value::Null, &[])
    }
}
