//! Values that arrive while the stack is deployed.

use std::any::Any;
use std::cell::OnceCell;
use std::fmt;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;

use purlin_model::{Diagnostic, Marks, Value};

use crate::bindings::Record;
use crate::later::Later;
use crate::source::Source;
use crate::{Arg, Data, Input, Map, Result};

/// A value that is only there once some resources exist.
///
/// An output remembers which resources it came from, and whether it is secret; whatever is made from it inherits
/// both. In a preview it may be unknown, and then no closure that wants its value runs.
///
/// An output of a generated object has a method for each field, as in `group.ip_address().ip()`.
#[must_use = "an output does nothing until it is passed to a resource or exported"]
pub struct Output<T> {
    pub(crate) resolved: Later<Resolved<T>>,
    /// Where the value came from the engine: the value with its inner marks and unknowns still in place.
    source: Option<Source>,
    /// What [`Deref`] lends out.
    fields: OnceCell<Rc<dyn Any>>,
}

#[derive(Clone)]
pub(crate) struct Resolved<T> {
    /// `None` while the value is unknown.
    pub(crate) value: Option<T>,
    pub(crate) marks: Marks,
}

impl<T: Clone + 'static> Output<T> {
    /// An output whose value is known already.
    pub fn new(value: T) -> Self {
        Self::later(Later::ready(Resolved { value: Some(value), marks: Marks::default() }))
    }

    /// An output computed from this one's value.
    ///
    /// `transform` does not run in a preview while the value is unknown. So it cannot declare resources, which that
    /// preview would miss; see [`Context::defer`](crate::Context::defer) for when there is no other way.
    ///
    /// ```compile_fail,E0277
    /// # fn program(cx: &purlin_sdk::Context, name: purlin_sdk::Output<String>) {
    /// name.map(|name| purlin_sdk::declare("files:index:File", name).create(cx));
    /// # }
    /// ```
    pub fn map<U: Clone + 'static>(&self, transform: impl FnOnce(T) -> U + UnwindSafe + 'static) -> Output<U> {
        self.try_map(|value| Ok(transform(value)))
    }

    /// As [`map`](Self::map), but an error fails the run.
    pub fn try_map<U: Clone + 'static>(
        &self,
        transform: impl FnOnce(T) -> Result<U> + UnwindSafe + 'static,
    ) -> Output<U> {
        Output::later(
            self.resolved.then(|it| Ok(Resolved { value: it.value.map(transform).transpose()?, marks: it.marks })),
        )
    }

    /// Both values, once both are there.
    pub fn zip<U: Clone + 'static>(&self, other: &Output<U>) -> Output<(T, U)> {
        let (first, second) = (self.resolved.clone(), other.resolved.clone());
        Output::later(Later::new(async move {
            let (first, second) = (first.await?, second.await?);
            Ok(Resolved { value: first.value.zip(second.value), marks: merge(first.marks, second.marks) })
        }))
    }

    /// Every value, in order, once all are there.
    pub fn all(outputs: impl IntoIterator<Item = Self>) -> Output<Vec<T>> {
        Output::later(Later::all(outputs.into_iter().map(|output| output.resolved)).then(|all| {
            let (values, marks): (Vec<_>, Vec<_>) = all.into_iter().map(|it| (it.value, it.marks)).unzip();
            Ok(Resolved { value: values.into_iter().collect(), marks: marks.into_iter().fold(Marks::default(), merge) })
        }))
    }

    /// The same value, encrypted in state and hidden in what purlin prints.
    pub fn secret(&self) -> Self {
        let resolved = self.resolved.then(|it| Ok(Resolved { marks: Marks { secret: true, ..it.marks }, ..it }));
        let hide = |source: &Source| Source::new(source.value.then(|it| Ok(it.secret())), Rc::clone(&source.label));
        Self { source: self.source.as_ref().map(hide), ..Self::later(resolved) }
    }

    pub(crate) fn later(resolved: Later<Resolved<T>>) -> Self {
        Self { resolved, source: None, fields: OnceCell::new() }
    }

    fn to_value<Wanted>(&self) -> Later<Value>
    where
        T: Input<Wanted>,
    {
        if let Some(source) = &self.source {
            return source.value.clone();
        }
        let resolved = self.resolved.clone();
        Later::new(async move {
            let Resolved { value, marks } = resolved.await?;
            Ok(marks.apply(match value {
                Some(value) => value.into_arg().value.await?,
                None => Value::Unknown,
            }))
        })
    }
}

impl<T: Data> Output<T> {
    pub(crate) fn read(source: Source) -> Self {
        let label = Rc::clone(&source.label);
        let resolved = source.value.then(move |value| {
            let marks = value.marks();
            let decoded = (!value.contains_unknown()).then(|| T::decode(&value.without_marks())).transpose();
            Ok(Resolved { value: decoded.map_err(|mismatch| Diagnostic::error(mismatch.describe(&label)))?, marks })
        });
        Self { source: Some(source), ..Self::later(resolved) }
    }

    fn to_source(&self) -> Source {
        self.source.clone().unwrap_or_else(|| Source::new(self.to_value(), "a computed output"))
    }
}

impl<T: Data> Output<Vec<T>> {
    /// One item. The run fails if the list is too short.
    pub fn at(&self, index: usize) -> Output<T> {
        Output::read(self.to_source().item(index))
    }
}

impl<T: Data> Output<Map<T>> {
    /// The value of one key.
    pub fn get(&self, key: &str) -> Output<Option<T>> {
        self.to_source().field(key)
    }
}

impl<T: Data> Output<Option<T>> {
    /// The value. The run fails if there is none.
    pub fn required(&self) -> Output<T> {
        Output::read(self.to_source().present())
    }
}

pub(crate) fn merge(mut marks: Marks, more: Marks) -> Marks {
    marks.secret |= more.secret;
    marks.dependencies.extend(more.dependencies);
    marks
}

impl<Wanted, T: Input<Wanted> + Clone + 'static> Input<Wanted> for Output<T> {
    fn into_arg(self) -> Arg<Wanted> {
        Arg::later(self.to_value())
    }
}

/// Lets a component take `impl Input<String>` and still compute with it.
impl<T: Data> From<Arg<T>> for Output<T> {
    fn from(argument: Arg<T>) -> Self {
        Self::read(Source::new(argument.value, "an argument"))
    }
}

impl<T: Record> Deref for Output<T> {
    type Target = T::Fields;

    fn deref(&self) -> &T::Fields {
        let fields = self.fields.get_or_init(|| Rc::new(T::fields(self.to_source())));
        fields.downcast_ref().expect("only this function fills the cell")
    }
}

impl<T> Clone for Output<T> {
    fn clone(&self) -> Self {
        Self { resolved: self.resolved.clone(), source: self.source.clone(), fields: self.fields.clone() }
    }
}

impl<T> fmt::Debug for Output<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Output(..)")
    }
}

// The cell is written once, with a value that is complete.
impl<T> UnwindSafe for Output<T> {}
impl<T> RefUnwindSafe for Output<T> {}

/// Nothing has this trait. It is there for its message.
#[diagnostic::on_unimplemented(
    message = "an output cannot be formatted, because its value is not there yet",
    label = "this is an `Output`",
    note = "write `format_output!(\"... {{}} ...\", output)`, with the output as an argument after the string"
)]
pub trait FormattedOutput {}

/// Never applies: it gives `format!` a better error.
///
/// ```compile_fail,E0277
/// format!("https://{}", purlin_sdk::Output::new("example.com"));
/// ```
impl<T: FormattedOutput> fmt::Display for Output<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
