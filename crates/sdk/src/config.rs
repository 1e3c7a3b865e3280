//! A stack's config, read into a program's own types.

use std::fmt;
use std::marker::PhantomData;

use purlin_model::{ConfigValue, Diagnostic, RunInfo};
use serde::de::value::MapDeserializer;
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use crate::{Arg, Error, Input, Json, Output, Result};

/// How [`Secret`] makes itself known to [`Setting`].
const SECRET: &str = "purlin_sdk::Secret";

/// A config value that stays secret wherever it is used. Pass it as an argument, or compute with its
/// [`output`](Self::output).
#[derive(Clone)]
pub struct Secret<T>(T);

impl<T: Clone + 'static> Secret<T> {
    /// The value, as a secret output.
    pub fn output(&self) -> Output<T> {
        Output::new(self.0.clone()).secret()
    }
}

impl<Wanted, T: Input<Wanted> + Clone + 'static> Input<Wanted> for Secret<T> {
    fn into_arg(self) -> Arg<Wanted> {
        self.output().into_arg()
    }
}

impl<T> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Secret<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Wrap<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Wrap<T> {
            type Value = Secret<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a secret")
            }

            fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Secret<T>, D::Error> {
                T::deserialize(inner).map(Secret)
            }
        }

        deserializer.deserialize_newtype_struct(SECRET, Wrap(PhantomData))
    }
}

pub(crate) fn read<T: DeserializeOwned>(info: &RunInfo, namespace: &str) -> Result<T> {
    let prefix = format!("{namespace}:");
    let settings = info.config.0.iter().filter_map(|(key, value)| Some((key.strip_prefix(&prefix)?, key, value)));
    let settings = settings.map(|(name, key, value)| (name, Setting { key, value, wrapped: false })).collect();
    T::deserialize(Namespace(settings)).map_err(|problem| {
        Error(match problem {
            Problem::Missing(field) => {
                let name = camel_case(field);
                let typed = if namespace == info.project { name.clone() } else { format!("{prefix}{name}") };
                Diagnostic::error(format!("the config key `{prefix}{name}` is not set"))
                    .with_help(format!("run `purlin config set {typed} VALUE`, with `--secret` if it is one"))
            }
            Problem::Invalid(message) => Diagnostic::error(message),
            Problem::Exposed(key) => Diagnostic::error(format!(
                "the config key `{key}` is secret, but the program reads it as a plain value"
            ))
            .with_help("give its field the type `purlin_sdk::Secret<_>`"),
        })
    })
}

fn camel_case(field: &str) -> String {
    let mut words = field.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| {
        let mut letters = word.chars();
        name + &letters.next().map(|first| first.to_uppercase().to_string()).unwrap_or_default() + letters.as_str()
    })
}

#[derive(Debug)]
enum Problem {
    Missing(&'static str),
    Invalid(String),
    Exposed(String),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(field) => write!(f, "missing field `{field}`"),
            Self::Invalid(message) => f.write_str(message),
            Self::Exposed(key) => write!(f, "`{key}` is secret"),
        }
    }
}

impl std::error::Error for Problem {}

impl de::Error for Problem {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Invalid(message.to_string())
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Missing(field)
    }
}

/// The settings of one namespace, by their bare names.
struct Namespace<'a>(Vec<(&'a str, Setting<'a>)>);

impl<'de> Deserializer<'de> for Namespace<'de> {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_map(MapDeserializer::new(self.0.into_iter()))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        for (name, _) in &mut self.0 {
            *name = fields.iter().copied().find(|field| camel_case(field) == *name).unwrap_or(name);
        }
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// One setting. All are text, so the field's type says whether to read it as JSON.
#[derive(Clone, Copy)]
struct Setting<'a> {
    key: &'a str,
    value: &'a ConfigValue,
    /// Whether it is being read into a [`Secret`].
    wrapped: bool,
}

impl Setting<'_> {
    fn as_text(self) -> Json {
        self.value.text.as_str().into()
    }

    fn as_json(self) -> Json {
        serde_json::from_str(&self.value.text).unwrap_or_else(|_| self.as_text())
    }

    /// Names the key in an error, and keeps a secret's value out of it.
    fn checked<T>(self, result: serde_json::Result<T>) -> Result<T, Problem> {
        if self.value.secret && !self.wrapped {
            return Err(Problem::Exposed(self.key.to_owned()));
        }
        result.map_err(|error| {
            let why = if self.value.secret { "it does not fit its field's type".to_owned() } else { error.to_string() };
            Problem::Invalid(format!("cannot read the config key `{}`: {why}", self.key))
        })
    }
}

impl<'de> IntoDeserializer<'de, Problem> for Setting<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Setting<'de> {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.checked(self.as_json().deserialize_any(visitor))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.checked(self.as_text().deserialize_any(visitor))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let value = Some(self.as_json()).filter(Json::is_object).unwrap_or_else(|| self.as_text());
        self.checked(value.deserialize_enum(name, variants, visitor))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(Self { wrapped: self.wrapped || name == SECRET, ..self })
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct identifier
    }
}
