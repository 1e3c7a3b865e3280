//! The source of a builder: a setter for each argument, and a type parameter for each required one.
//!
//! A parameter is `Missing` until its setter is called. Each required name has a trait that only `Given` implements,
//! whose message tells the user what to add.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::names::{Scope, doc, snake};

/// Methods that builders have besides their setters.
const TAKEN: [&str; 8] = ["clone", "create", "default", "into_arg", "invoke", "new", "read", "with"];

/// One argument.
pub(crate) struct Argument<'a> {
    pub(crate) key: &'a str,
    /// The Rust type that it wants.
    pub(crate) wanted: String,
    pub(crate) description: String,
    pub(crate) required: bool,
    pub(crate) secret: bool,
    pub(crate) preset: Option<&'a Json>,
}

pub(crate) struct Builder<'a> {
    name: &'a str,
    /// Each argument with the name of its setter.
    arguments: Vec<(String, Argument<'a>)>,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(name: &'a str, arguments: Vec<Argument<'a>>) -> Self {
        let mut scope = Scope::new(&TAKEN);
        Self { name, arguments: arguments.into_iter().map(|it| (scope.claim(snake(it.key)), it)).collect() }
    }

    /// The setters that must be called.
    pub(crate) fn required(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter(|(_, argument)| argument.required).map(|(setter, _)| setter.as_str())
    }

    /// A line of documentation that lists the required setters.
    pub(crate) fn requirements(&self, indent: &str) -> String {
        let setters: Vec<_> = self.required().map(|setter| format!("`{setter}`")).collect();
        if setters.is_empty() {
            String::new()
        } else {
            format!("{indent}///\n{indent}/// Requires {}.\n", setters.join(", "))
        }
    }

    /// The struct, which wraps an `inner` of the SDK's, and its methods. `finishers` follow the setters.
    pub(crate) fn definition(&self, inner: &str, unused: &str, finishers: &str) -> String {
        let (name, generics) = (self.name, self.generics());
        let declared = self.parameters(|index, _| format!("R{index} = Missing"));
        let states: String = (0..self.required().count()).map(|index| format!("R{index},")).collect();
        let setters: String = self.arguments.iter().map(|(setter, argument)| self.setter(setter, argument)).collect();
        format!(
            "#[derive(Clone)]\n#[must_use = {unused:?}]\npub struct {name}{declared}({inner}, PhantomData<({states})>);\n\
             impl{generics} {name}{generics} {{\n{setters}{finishers}}}\n"
        )
    }

    /// An expression for a new builder around `inner`, with the presets set.
    pub(crate) fn start(&self, inner: &str) -> String {
        let presets = self.arguments.iter().filter_map(|(_, argument)| {
            let value = match argument.preset? {
                Json::String(text) => format!("{text:?}"),
                Json::Number(number) => format!("{:?}_f64", number.as_f64()?),
                Json::Bool(flag) => flag.to_string(),
                _ => return None,
            };
            Some(format!(".set::<sdk::Json>({:?}, {value})", argument.key))
        });
        format!("{}({inner}{}, PhantomData)", self.name, presets.collect::<String>())
    }

    /// `<R0, R1>`.
    pub(crate) fn generics(&self) -> String {
        self.parameters(|index, _| format!("R{index}"))
    }

    /// The clause that holds once every required argument is given, with a space before it.
    pub(crate) fn complete(&self) -> String {
        let bounds: Vec<_> =
            self.required().enumerate().map(|(index, it)| format!("R{index}: required::{it}")).collect();
        if bounds.is_empty() { String::new() } else { format!(" where {}", bounds.join(", ")) }
    }

    fn parameters(&self, each: impl Fn(usize, &str) -> String) -> String {
        let parameters: Vec<_> = self.required().enumerate().map(|(index, setter)| each(index, setter)).collect();
        if parameters.is_empty() { String::new() } else { format!("<{}>", parameters.join(", ")) }
    }

    fn setter(&self, setter: &str, argument: &Argument) -> String {
        let Argument { key, wanted, description, .. } = argument;
        let state =
            |index, other: &str| if other == setter { "sdk::bindings::Given".into() } else { format!("R{index}") };
        let result = if argument.required { format!("{}{}", self.name, self.parameters(state)) } else { "Self".into() };
        let value = if argument.secret { "sdk::bindings::secret(value)" } else { "value" };
        format!(
            "{}    pub fn {setter}(self, value: impl sdk::Input<{wanted}>) -> {result} {{ {}(self.0.set({key:?}, {value}), PhantomData) }}\n",
            doc("    ", description),
            self.name,
        )
    }
}

/// The module with a trait for each of these required setters.
pub(crate) fn required_traits(setters: &BTreeSet<String>) -> String {
    let traits = setters.iter().map(|setter| {
        let name = setter.trim_start_matches("r#");
        format!(
            "    #[diagnostic::on_unimplemented(message = \"the required argument `{name}` is missing\", label = \"add `.{setter}(...)`\")]\n    \
             pub trait {setter} {{}}\n    impl {setter} for purlin_sdk::bindings::Given {{}}\n"
        )
    });
    format!("mod required {{\n{}}}\n", traits.collect::<String>())
}
