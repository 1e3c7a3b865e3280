//! The value of an expression, once the items that it refers to have theirs.

use purlin_model::{Diagnostic, Marks, Properties, Registrar, Result, Value};
use purlin_project::document::{MAX_BYTES, MAX_DEPTH, Position};

use crate::YamlProgram;
use crate::access::{Origin, Walk, peel};
use crate::functions::scalar_text;
use crate::plan::{Access, Expr, Root};

/// A finished item's value.
#[derive(Clone)]
pub(crate) struct Done {
    pub(crate) value: Value,
    pub(crate) origin: Origin,
}

pub(crate) struct Scope<'a> {
    pub(crate) program: &'a YamlProgram,
    /// `None` while compiling, when only expressions that refer to no item are evaluated.
    pub(crate) registrar: Option<&'a dyn Registrar>,
    pub(crate) items: &'a [Option<Done>],
}

impl Scope<'_> {
    pub(crate) fn evaluate(&self, expr: &Expr) -> Result<Value> {
        match expr {
            Expr::Literal(value) => Ok(value.clone()),
            Expr::Access(access) => self.access(access),
            Expr::Template(position, parts) => self.template(*position, parts),
            Expr::List(items) => items.iter().map(|item| self.evaluate(item)).collect(),
            Expr::Object(position, fields) => self.object(*position, fields),
            Expr::Function(position, function, argument) => function
                .apply(self.evaluate(argument)?, self.program.directory())
                .map_err(|problem| self.program.document.error(*position, format!("`{}` {problem}", function.name()))),
        }
    }

    /// Whether the value of `expr` is, or holds, something that a provider made.
    pub(crate) fn origin(&self, expr: &Expr) -> Origin {
        match expr {
            Expr::Access(access) => match self.root(access) {
                Some((value, _)) if matches!(value.unmarked(), Value::Reference(_)) => Origin::Provider,
                root => root.map_or(Origin::Program, |(_, origin)| origin),
            },
            Expr::Function(_, _, argument) => self.origin(argument),
            _ => Origin::Program,
        }
    }

    fn root<'s>(&'s self, access: &'s Access) -> Option<(&'s Value, Origin)> {
        match &access.root {
            Root::Constant(value) => Some((value, Origin::Program)),
            Root::Item(id) => self.items.get(*id)?.as_ref().map(|done| (&done.value, done.origin)),
        }
    }

    fn access(&self, access: &Access) -> Result<Value> {
        let (root, origin) = self.root(access).ok_or_else(Diagnostic::already_reported)?;
        let resource = |urn: &_| self.registrar?.resource(urn);
        let mut walk = Walk { resource: &resource, origin, marks: Marks::default(), warning: None };
        let value = walk.follow(root, &access.path).map_err(|error| self.at(access, error))?;
        if let (Some(warning), Some(registrar)) = (walk.warning, self.registrar) {
            registrar.log(self.at(access, warning));
        }
        Ok(value)
    }

    fn at(&self, access: &Access, mut problem: Diagnostic) -> Diagnostic {
        let document = &self.program.document;
        problem.message = format!("in `{}`, {}", access.source, problem.message);
        problem.at(document.locate(document.find(access.position, access.source)))
    }

    fn template(&self, position: Position, parts: &[Expr]) -> Result<Value> {
        let (mut text, mut marks, mut known) = (String::new(), Marks::default(), true);
        for part in parts {
            let value = self.evaluate(part)?;
            let value = peel(&value, &mut marks);
            known &= !value.is_unknown();
            match (scalar_text(value), part) {
                (Some(piece), _) => text.push_str(&piece),
                (None, Expr::Access(access)) if !value.is_unknown() => return Err(self.at(access, not_text(value))),
                (None, _) => {}
            }
            if text.len() > MAX_BYTES {
                return Err(too_large().at(self.program.document.locate(position)));
            }
        }
        Ok(marks.apply(if known { text.into() } else { Value::Unknown }))
    }

    fn object(&self, position: Position, fields: &[(Expr, Expr)]) -> Result<Value> {
        let (mut object, mut marks, mut known) = (Properties::new(), Marks::default(), true);
        let error = |message: String| self.program.document.error(position, message);
        for (key, value) in fields {
            let (key, value) = (self.evaluate(key)?, self.evaluate(value)?);
            let key = peel(&key, &mut marks);
            match scalar_text(key) {
                Some(key) if object.contains_key(&key) => {
                    return Err(error("two keys of this map are the same".into()));
                }
                Some(key) => _ = object.insert(key, value),
                None if key.is_unknown() => {
                    known = false;
                    peel(&value.marks().apply(Value::Null), &mut marks);
                }
                None => return Err(error(format!("a key of this map is {}, not a string", key.kind_name()))),
            }
        }
        let object = Value::from(object);
        Ok(marks.apply(if known { object } else { object.marks().apply(Value::Unknown) }))
    }
}

fn not_text(value: &Value) -> Diagnostic {
    let error = Diagnostic::error(format!("{} cannot be part of a string", value.kind_name()));
    match value {
        Value::Reference(_) => error.with_help("name one of its properties, such as `.id`"),
        Value::Array(_) | Value::Object(_) => error.with_help("turn it into text with `fn::toJSON` or `fn::join`"),
        _ => error,
    }
}

/// Holds a variable to the limits of a file. Variables that each double the last would otherwise exhaust memory.
pub(crate) fn check_size(value: &Value) -> Result<()> {
    fn fits(value: &Value, depth: usize, bytes: &mut usize) -> bool {
        *bytes += size_of::<Value>() + value.as_str().map_or(0, str::len);
        let (items, fields) = (value.as_array().into_iter().flatten(), value.as_object().into_iter().flatten());
        let mut children = items.chain(fields.map(|(_, field)| field));
        *bytes <= MAX_BYTES && depth <= MAX_DEPTH && children.all(|child| fits(child, depth + 1, bytes))
    }
    if fits(value, 0, &mut 0) { Ok(()) } else { Err(too_large()) }
}

fn too_large() -> Diagnostic {
    Diagnostic::error(format!(
        "this value is larger than {} MiB or nested more than {MAX_DEPTH} levels deep",
        MAX_BYTES >> 20
    ))
}
