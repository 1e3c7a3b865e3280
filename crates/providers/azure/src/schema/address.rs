//! Between inputs and ids.

use std::collections::BTreeMap;

use purlin_arm::{Parameter, ResourcePath};
use purlin_azure_catalogue::{Function, Object, Place, Property, Resource};
use purlin_model::{Diagnostic, Properties, PropertyPath, Result, Value};

/// The one part of any id in which case matters.
pub(crate) const BLOB_NAME: &str = "blobName";
const SUBSCRIPTION: &str = "subscriptionId";
/// The one parameter that may be empty: the parents of a resource that has none.
const PARENTS: &str = "parentResourcePath";

/// The form of a type's ids, or of a function's URL.
pub(crate) struct Template {
    path: &'static str,
    raw: &'static [String],
    inputs: &'static Object,
}

/// An id, and the value that it has for each placeholder.
pub(crate) struct Address {
    pub(crate) path: ResourcePath,
    pub(crate) parameters: BTreeMap<&'static str, String>,
}

impl Template {
    pub(crate) fn of(resource: &'static Resource) -> Self {
        Self { path: &resource.path, raw: &resource.raw_placeholders, inputs: &resource.inputs }
    }

    pub(crate) fn of_function(function: &'static Function) -> Self {
        Self { path: &function.path, raw: &function.raw_placeholders, inputs: &function.inputs }
    }

    /// The path that `inputs` name. It is an error if any part of it is missing, empty or unknown.
    pub(crate) fn expand(&self, inputs: &Properties, subscription_id: &str) -> Result<ResourcePath> {
        self.check(inputs)?;
        let path = ResourcePath::expand(self.path, |placeholder| {
            let value = self.source(placeholder).find(inputs).map(text);
            Some(self.parameter(
                placeholder,
                value.or((placeholder == SUBSCRIPTION).then(|| Some(subscription_id.into())))??,
            ))
        });
        path.map_err(|error| Diagnostic::error(format!("cannot address the object: {error}")))
    }

    /// Refuses the known values that cannot be part of a URL.
    pub(crate) fn check(&self, inputs: &Properties) -> Result<()> {
        Diagnostic::fail_on(self.path.split('/').filter_map(placeholder).filter_map(|placeholder| {
            let source = self.source(placeholder);
            let parameter = self.parameter(placeholder, text(source.find(inputs)?)?);
            let problem = match &parameter {
                Parameter::Name(name) | Parameter::Scope(name) if name.trim().is_empty() => "must not be empty",
                Parameter::Name(name) if name.contains('/') => "must be a name, and not an id or a path",
                _ if ResourcePath::expand("{it}", |_| Some(parameter.clone())).is_err() => {
                    "has an empty, dotted or unfilled part"
                }
                _ => return None,
            };
            Some(Diagnostic::error(format!("`{source}` {problem}")).with_property(source))
        }))
    }

    /// Takes an id of this type apart.
    pub(crate) fn parse(&self, id: &str) -> Result<Address> {
        let parts: Vec<_> = self.path.split('/').filter(|part| !part.is_empty()).collect();
        let address = ResourcePath::from_id(id).ok().and_then(|path| {
            let parameters = self.bind(&parts, path.segments())?;
            Some(Address { path, parameters })
        });
        address.ok_or_else(|| {
            Diagnostic::error(format!("`{id}` is not the id of this type of resource"))
                .with_help(format!("its ids have the form {}", self.path))
        })
    }

    /// The inputs that name the object at `address`.
    pub(crate) fn inputs(&self, address: &Address) -> Properties {
        let named = address.parameters.iter().filter(|(placeholder, _)| **placeholder != SUBSCRIPTION);
        let inputs = named.filter_map(|(placeholder, value)| {
            // A scope is an id of its own.
            let is_scope = self.path.trim_start_matches('/').starts_with(&format!("{{{placeholder}}}"));
            let value = if is_scope { format!("/{value}") } else { value.clone() };
            Some((self.input(placeholder)?.name.clone(), value.into()))
        });
        inputs.collect()
    }

    /// A text that is equal for two ids exactly when they name the same object.
    pub(crate) fn identity(&self, id: &str) -> Option<String> {
        let address = self.parse(id).ok()?;
        let exact = address.parameters.get(BLOB_NAME).map_or("", String::as_str);
        Some(format!("{}{exact}", address.path.to_string().to_lowercase()))
    }

    fn bind(&self, parts: &[&'static str], segments: &[String]) -> Option<BTreeMap<&'static str, String>> {
        let Some((part, parts)) = parts.split_first() else { return segments.is_empty().then(BTreeMap::new) };
        let Some(name) = placeholder(part) else {
            let (segment, rest) = segments.split_first()?;
            return segment.eq_ignore_ascii_case(part).then(|| self.bind(parts, rest))?;
        };
        let mut lengths = if self.is_raw(name) { 0..=segments.len() } else { 1..=1 };
        lengths.find_map(|length| {
            let (taken, rest) = segments.split_at_checked(length)?;
            let mut bound = self.bind(parts, rest)?;
            bound.insert(name, taken.join("/"));
            Some(bound)
        })
    }

    fn input(&self, placeholder: &str) -> Option<&'static Property> {
        self.inputs.properties.iter().find(|input| matches!(&input.place, Place::Path(name) if name == placeholder))
    }

    /// Where a placeholder's value is. One that no input is placed in is itself a path into the inputs.
    fn source(&self, placeholder: &str) -> PropertyPath {
        match self.input(placeholder) {
            Some(input) => PropertyPath::of(&input.name),
            None if placeholder == SUBSCRIPTION => PropertyPath::default(),
            None => placeholder.parse().unwrap_or_default(),
        }
    }

    fn is_raw(&self, placeholder: &str) -> bool {
        self.raw.iter().any(|raw| raw == placeholder)
    }

    fn parameter(&self, placeholder: &str, value: String) -> Parameter {
        match placeholder {
            PARENTS if value.is_empty() => Parameter::Scope("/".into()),
            _ if self.is_raw(placeholder) => Parameter::Scope(value),
            _ => Parameter::Name(value),
        }
    }
}

fn placeholder(part: &str) -> Option<&str> {
    part.strip_prefix('{')?.strip_suffix('}')
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_i64().map(|number| number.to_string()))
}
