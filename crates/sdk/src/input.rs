//! What an argument accepts.

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;

use purlin_model::Value;

use crate::later::Later;
use crate::{Json, Map};

/// Something that can be passed where a `T` is wanted: a plain value, an [`Output`](crate::Output) of one, an
/// `Option` of either, or a list or map that holds any of these at any depth. `None` leaves the argument unset.
///
/// | `T` | Plain values |
/// |---|---|
/// | `String` | `&str`, `String` |
/// | `i64`, `f64`, `bool` | numbers, booleans |
/// | `Vec<T>` | arrays, vectors, slices, [`list!`](crate::list) |
/// | [`Map<T>`] | arrays and vectors of pairs, `BTreeMap`, `HashMap`, [`map!`](crate::map) |
/// | [`Json`] | all of the above, and [`json!`](crate::json) |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed where `{T}` is wanted",
    label = "expected `{T}`, or an output of it",
    note = "to convert the value inside an output, use `.map(...)`"
)]
pub trait Input<T> {
    /// Forgets which form the value had.
    fn into_arg(self) -> Arg<T>;
}

/// Any [`Input<T>`], with its form forgotten, so that plain values and outputs can share a list or a variable.
pub struct Arg<T = Json> {
    pub(crate) value: Later<Value>,
    wanted: PhantomData<fn() -> T>,
}

impl<T> Arg<T> {
    /// Wraps a plain value or an output.
    pub fn new(input: impl Input<T>) -> Self {
        input.into_arg()
    }

    pub(crate) fn later(value: Later<Value>) -> Self {
        Self { value, wanted: PhantomData }
    }

    pub(crate) fn ready(value: impl Into<Value>) -> Self {
        Self::later(Later::ready(value.into()))
    }

    fn list<Item>(items: impl IntoIterator<Item: Input<Item>>) -> Self {
        Self::later(list(items.into_iter().map(|item| item.into_arg().value).collect()))
    }

    fn map<Item>(entries: impl IntoIterator<Item = (impl Into<String>, impl Input<Item>)>) -> Self {
        Self::later(object(entries.into_iter().map(|(key, item)| (key.into(), item.into_arg().value)).collect()))
    }
}

impl<T> Clone for Arg<T> {
    fn clone(&self) -> Self {
        Self::later(self.value.clone())
    }
}

fn list(items: Vec<Later<Value>>) -> Later<Value> {
    Later::all(items).then(|items| Ok(Value::Array(items)))
}

/// An object without the fields that turn out to be null. It still depends on whatever they came from.
pub(crate) fn object(fields: Map<Later<Value>>) -> Later<Value> {
    let (keys, values): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
    Later::all(values).then(|values| {
        let (unset, set): (Vec<_>, Vec<_>) = keys.into_iter().zip(values).partition(|(_, value)| value.is_null());
        Ok(Value::object(set).depending_on(unset.iter().flat_map(|(_, value)| value.marks().dependencies)))
    })
}

impl<T> Input<T> for Arg<T> {
    fn into_arg(self) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T, U: Input<T> + Clone> Input<T> for &U {
    fn into_arg(self) -> Arg<T> {
        U::clone(self).into_arg()
    }
}

impl<T, U: Input<T>> Input<T> for Box<U> {
    fn into_arg(self) -> Arg<T> {
        U::into_arg(*self)
    }
}

impl<T, U: Input<T>> Input<T> for Option<U> {
    fn into_arg(self) -> Arg<T> {
        self.map_or_else(|| Arg::ready(Value::Null), U::into_arg)
    }
}

macro_rules! plain_inputs {
    ($($form:ty => $($wanted:ty),+: $convert:expr;)*) => {$($(
        impl Input<$wanted> for $form {
            fn into_arg(self) -> Arg<$wanted> {
                Arg::ready($convert(self))
            }
        }
    )+)*};
}

// The protocol has no numbers but doubles.
plain_inputs! {
    &str => String, Json: Value::from;
    String => String, Json: Value::from;
    bool => bool, Json: Value::from;
    f64 => f64, Json: Value::from;
    u8 => i64, f64, Json: f64::from;
    u16 => i64, f64, Json: f64::from;
    u32 => i64, f64, Json: f64::from;
    i32 => i64, f64, Json: f64::from;
    i64 => i64, f64, Json: |number| number as f64;
    u64 => i64, f64, Json: |number| number as f64;
    usize => i64, f64, Json: |number| number as f64;
    Json => Json: Value::from;
}

/// Makes a collection an input for `$wanted` of any item type, and for `Json`.
macro_rules! collection_inputs {
    ($($wanted:ident by $build:ident: [$($generics:tt)*] $form:ty;)*) => {$(
        impl<T, U: Input<T>, $($generics)*> Input<$wanted<T>> for $form {
            fn into_arg(self) -> Arg<$wanted<T>> {
                Arg::$build::<T>(self)
            }
        }

        impl<U: Input<Json>, $($generics)*> Input<Json> for $form {
            fn into_arg(self) -> Arg {
                Arg::$build::<Json>(self)
            }
        }
    )*};
}

collection_inputs! {
    Vec by list: [] Vec<U>;
    Vec by list: [const N: usize] [U; N];
    Map by map: [K: Into<String>] Vec<(K, U)>;
    Map by map: [K: Into<String>, const N: usize] [(K, U); N];
    Map by map: [K: Into<String>] BTreeMap<K, U>;
    Map by map: [K: Into<String>, S] HashMap<K, U, S>;
}

impl<T, U: Input<T> + Clone> Input<Vec<T>> for &[U] {
    fn into_arg(self) -> Arg<Vec<T>> {
        Arg::list::<T>(self)
    }
}

impl<U: Input<Json> + Clone> Input<Json> for &[U] {
    fn into_arg(self) -> Arg {
        Arg::list::<Json>(self)
    }
}

/// A list whose items differ in form, such as `list!["10.0.0.1", address.ip()]`.
#[macro_export]
macro_rules! list {
    ($($item:expr),* $(,)?) => {
        <::std::vec::Vec<$crate::Arg<_>>>::from([$($crate::Arg::new($item)),*])
    };
}

/// A map whose values differ in form, such as `map! { "team" => "web", "group" => group.name() }`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        <$crate::Map<$crate::Arg<_>>>::from([$((::std::string::String::from($key), $crate::Arg::new($value))),*])
    };
}
