//! What generated bindings are made of. Programs do not use this module, and it may change with the generator.

pub use purlin_model::Value;
use purlin_model::{PackageSpec, Parameterization};

pub use crate::decode::{Mismatch, field};
pub use crate::format::interpolate;
use crate::input::object;
use crate::later::Later;
pub use crate::source::Source;
use crate::{Arg, Data, Input, Json, Map, Resource};

/// The state of a required argument that has not been given.
#[derive(Clone, Copy, Debug)]
pub struct Missing;

/// The state of a required argument that has been given.
#[derive(Clone, Copy, Debug)]
pub struct Given;

/// The provider that a set of bindings was generated from.
pub struct Package {
    pub plugin: &'static str,
    pub version: Option<&'static str>,
    pub download_url: Option<&'static str>,
    /// The name, the version and the base64 parameter of a package that a general plugin serves.
    pub parameterization: Option<[&'static str; 3]>,
}

impl Package {
    pub(crate) fn spec(&self) -> PackageSpec {
        let parameterization = self.parameterization.map(|parts| parts.map(str::to_owned));
        PackageSpec {
            version: self.version.map(str::to_owned),
            download_url: self.download_url.map(str::to_owned),
            parameterization: parameterization.map(|[name, version, value]| Parameterization { name, version, value }),
            ..PackageSpec::named(self.plugin)
        }
    }
}

/// The arguments that have been set on a builder.
#[derive(Clone, Default)]
pub struct Fields(Map<Later<Value>>);

impl Fields {
    #[must_use]
    pub fn set<T>(mut self, name: &str, value: impl Input<T>) -> Self {
        self.0.insert(name.to_owned(), value.into_arg().value);
        self
    }

    pub fn into_arg<T>(self) -> Arg<T> {
        Arg::later(object(self.0))
    }
}

/// A type whose outputs have a method for each field.
pub trait Record: Data {
    type Fields: 'static;

    fn fields(source: Source) -> Self::Fields;
}

impl<T: Record> Record for Option<T> {
    type Fields = T::Fields;

    fn fields(source: Source) -> T::Fields {
        T::fields(source)
    }
}

impl<T: Record> Record for Box<T> {
    type Fields = T::Fields;

    fn fields(source: Source) -> T::Fields {
        T::fields(source)
    }
}

impl Record for Resource {
    type Fields = Self;

    fn fields(source: Source) -> Self {
        Self::referred(source)
    }
}

/// An argument that the provider's schema marks as secret.
pub fn secret<T>(value: impl Input<T>) -> Arg<T> {
    Arg::later(value.into_arg().value.then(|value| Ok(if value.is_null() { value } else { value.secret() })))
}

/// Passes a value where a generated type is wanted.
pub fn cast<T>(value: impl Input<Json>) -> Arg<T> {
    Arg::later(value.into_arg().value)
}

/// Defines an object that a provider returns, and the methods of its outputs. `=> Args` names the builder in whose
/// place it can be passed.
#[doc(hidden)]
#[macro_export]
macro_rules! record {
    ($(#[$meta:meta])* $name:ident, $fields:ident $(=> $args:ty)? { $($(#[$doc:meta])* $field:ident: $ty:ty = $key:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$doc])* pub $field: $ty,)*
        }

        #[doc = concat!("The fields of an output of [`", stringify!($name), "`].")]
        pub struct $fields(#[allow(dead_code, reason = "an object may have no fields")] $crate::bindings::Source);

        impl $fields {
            $($(#[$doc])* #[inline] pub fn $field(&self) -> $crate::Output<$ty> { self.0.field($key) })*
        }

        impl $crate::bindings::Record for $name {
            type Fields = $fields;

            #[inline]
            fn fields(source: $crate::bindings::Source) -> $fields {
                $fields(source)
            }
        }

        impl $crate::Data for $name {
            #[inline]
            fn decode(_value: &$crate::bindings::Value) -> $crate::Result<Self, $crate::bindings::Mismatch> {
                Ok(Self { $($field: $crate::bindings::field(_value, $key)?,)* })
            }
        }

        impl $crate::Input<$crate::Json> for $name {
            #[inline]
            fn into_arg(self) -> $crate::Arg {
                $crate::bindings::Fields::default()$(.set::<$crate::Json>($key, self.$field))*.into_arg()
            }
        }

        $($crate::also_input!($name => $args);)?
    };
}

/// Defines a resource type, with a method for each output.
#[doc(hidden)]
#[macro_export]
macro_rules! resource {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $ty:ty = $key:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug)]
        pub struct $name($crate::Resource);

        impl $name {
            $($(#[$doc])* #[inline] pub fn $field(&self) -> $crate::Output<$ty> { self.0.output($key) })*
        }

        impl ::std::ops::Deref for $name {
            type Target = $crate::Resource;

            #[inline]
            fn deref(&self) -> &$crate::Resource {
                &self.0
            }
        }

        impl ::std::convert::AsRef<$crate::Resource> for $name {
            #[inline]
            fn as_ref(&self) -> &$crate::Resource {
                &self.0
            }
        }

        impl $crate::bindings::Record for $name {
            type Fields = Self;

            #[inline]
            fn fields(source: $crate::bindings::Source) -> Self {
                Self(<$crate::Resource as $crate::bindings::Record>::fields(source))
            }
        }

        impl $crate::Data for $name {
            #[inline]
            fn decode(value: &$crate::bindings::Value) -> $crate::Result<Self, $crate::bindings::Mismatch> {
                <$crate::Resource as $crate::Data>::decode(value).map(Self)
            }
        }

        impl $crate::Input<$crate::Json> for $name {
            #[inline]
            fn into_arg(self) -> $crate::Arg {
                $crate::Arg::new(self.0)
            }
        }

        $crate::also_input!($name => $name, $crate::Resource);
    };
}

/// Defines the known values of a string. `$other` is the variant for the rest.
#[doc(hidden)]
#[macro_export]
macro_rules! choices {
    ($(#[$meta:meta])* $name:ident, $other:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[doc = concat!("`", $text, "`")] $variant,)*
            /// A value that is newer than these bindings.
            $other(::std::string::String),
        }

        impl $name {
            /// The text that the provider uses.
            #[inline]
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::$other(text) => text,
                }
            }
        }

        impl ::std::convert::From<::std::string::String> for $name {
            #[inline]
            fn from(text: ::std::string::String) -> Self {
                match text.as_str() {
                    $($text => Self::$variant,)*
                    _ => Self::$other(text),
                }
            }
        }

        impl $crate::Data for $name {
            #[inline]
            fn decode(value: &$crate::bindings::Value) -> $crate::Result<Self, $crate::bindings::Mismatch> {
                <::std::string::String as $crate::Data>::decode(value).map(Self::from)
            }
        }

        impl $crate::Input<$crate::Json> for $name {
            #[inline]
            fn into_arg(self) -> $crate::Arg {
                $crate::Arg::new(self.as_str())
            }
        }

        $crate::also_input!($name => $name, ::std::string::String);
    };
}

/// Lets an `Input<Json>` be passed where other types are wanted.
#[doc(hidden)]
#[macro_export]
macro_rules! also_input {
    ($name:ty => $($wanted:ty),*) => {$(
        impl $crate::Input<$wanted> for $name {
            #[inline]
            fn into_arg(self) -> $crate::Arg<$wanted> {
                $crate::bindings::cast(self)
            }
        }
    )*};
}
