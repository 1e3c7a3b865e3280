//! Text made from outputs.

use std::fmt;
use std::panic::UnwindSafe;

use purlin_model::SourcePosition;

use crate::error::caller;
use crate::{Arg, Error, Input, Json, Output};

/// Like `format!`, but its arguments may be outputs, and its result is an `Output<String>`.
///
/// Outputs go after the string, by position or by name; only plain variables can be named inside it. An argument that
/// turns out to have no value fails the run.
///
/// ```
/// # use purlin_sdk::{Output, format_output};
/// let (host, port) = (Output::new("example.com"), 443);
/// let url = format_output!("https://{}:{port}/", host);
/// let both = format_output!("{url} {url}", url = url);
/// ```
#[macro_export]
macro_rules! format_output {
    ($format:literal $(, $name:ident = $argument:expr)+ $(,)?) => {
        $crate::bindings::interpolate(::std::vec![$($crate::Arg::new(&$argument)),+], move |next| {
            ::std::format!($format $(, $name = next())+)
        })
    };
    ($format:literal $(, $argument:expr)+ $(,)?) => {
        $crate::bindings::interpolate(::std::vec![$($crate::Arg::new(&$argument)),+], move |next| {
            ::std::format!($format $(, { let _ = ::std::stringify!($argument); next() })+)
        })
    };
}

/// A value as JSON text, once every output in it is there. For policies and other documents.
pub fn json_text(document: impl Input<Json>) -> Output<String> {
    Output::from(document.into_arg()).map(|document: Json| document.to_string())
}

/// One argument of [`format_output!`].
pub struct Shown(Json);

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0, self.0.as_f64()) {
            (Json::String(text), _) => text.fmt(f),
            (_, Some(number)) => number.fmt(f),
            (other, None) => other.to_string().fmt(f),
        }
    }
}

/// Calls `write` with a function that gives each argument in turn.
#[track_caller]
pub fn interpolate(
    arguments: Vec<Arg>,
    write: impl FnOnce(&mut dyn FnMut() -> Shown) -> String + UnwindSafe + 'static,
) -> Output<String> {
    let position = caller();
    Output::<Json>::all(arguments.into_iter().map(Output::from)).try_map(move |values| {
        if let Some(index) = values.iter().position(Json::is_null) {
            return Err(missing_argument(index, position));
        }
        let mut values = values.into_iter();
        Ok(write(&mut || Shown(values.next().unwrap_or_default())))
    })
}

fn missing_argument(index: usize, position: SourcePosition) -> Error {
    let message = format!("argument {} of `format_output!` has no value", index + 1);
    Error(purlin_model::Diagnostic::error(message).at(position))
        .with_help("give it a fallback with `.map(|value| value.unwrap_or(...))`")
}
