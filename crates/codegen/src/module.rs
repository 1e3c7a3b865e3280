//! The source of one module.

use std::collections::BTreeSet;

use crate::builder::{Argument, Builder, required_traits};
use crate::names::{self, INDEX, Scope, camel, doc, snake, split_token};
use crate::plan::{Item, Plan, Type, resource_home};
use crate::schema::{Function, Object, Properties, Property, Resource};

/// Methods that outputs and resources have, which would hide a field's.
const TAKEN_FIELDS: [&str; 6] = ["clone", "map", "required", "secret", "try_map", "zip"];
const TAKEN_OUTPUTS: [&str; 4] = ["id", "named", "output", "urn"];

/// A module, and the others that it mentions.
#[derive(Debug, Default)]
pub(crate) struct Module {
    pub(crate) source: String,
    pub(crate) siblings: BTreeSet<String>,
    /// By package and module.
    pub(crate) foreign: BTreeSet<(String, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Passed,
    Returned,
}

pub(crate) fn write(plan: &Plan, name: &str) -> Module {
    let mut writer = Writer { plan, name, module: Module::default(), required: BTreeSet::new() };
    let items: Vec<_> = plan.modules[name].iter().map(|item| writer.item(item)).collect();
    let imports = "use std::marker::PhantomData;\n\nuse purlin_sdk as sdk;\nuse purlin_sdk::bindings::Missing;\n";
    Module {
        source: format!("{imports}\n{}\n{}", items.join("\n"), required_traits(&writer.required)),
        ..writer.module
    }
}

struct Writer<'a> {
    plan: &'a Plan<'a>,
    name: &'a str,
    module: Module,
    required: BTreeSet<String>,
}

impl<'a> Writer<'a> {
    fn item(&mut self, item: &'a Item<'a>) -> String {
        match item {
            Item::Resource { token, resource, name, builder } => self.resource(token, resource, name, builder),
            Item::Function { token, function, name, builder, result, fields } => {
                self.function(token, function, name, builder, result) + &self.result(function, result, fields)
            }
            Item::Enum { object, name } => choices(object, name),
            Item::Args { token, object } => self.args(token, object),
            Item::Record { token, object, fields } => {
                let passed_as = self.plan.args.get(token).map(|args| format!(" => {args}")).unwrap_or_default();
                let members = self.members(&object.properties, &object.required, Some(token), &[]);
                let (docs, name) = (doc("    ", &object.description), &self.plan.values[token]);
                format!("sdk::record! {{\n{docs}    {name}, {fields}{passed_as} {{\n{members}    }}\n}}\n")
            }
        }
    }

    fn resource(&mut self, token: &str, resource: &'a Resource, name: &str, builder_name: &'a str) -> String {
        let is_provider = token.starts_with("pulumi:providers:");
        // A provider's settings can come from the environment too.
        let required = if is_provider { &BTreeSet::new() } else { &resource.required_inputs };
        let builder = self.builder(builder_name, &resource.input_properties, required);
        let (complete, verb) = (builder.complete(), if resource.is_component { "construct" } else { "create" });
        let mut finishers = format!(
            "    /// Sets the resource's options.\n    #[inline] pub fn with(self, options: sdk::Options) -> Self {{ Self(self.0.with(options), PhantomData) }}\n    \
             /// Declares the resource.\n    #[inline] pub fn create(self, context: &sdk::Context) -> {name}{complete} {{ {name}(self.0.{verb}(context)) }}\n"
        );
        if !is_provider && !resource.is_component {
            finishers += &format!(
                "    /// Reads an existing object, which the stack will neither change nor delete.\n    \
                 pub fn read(self, context: &sdk::Context, id: impl sdk::Input<String>) -> {name} {{ {name}(self.0.read(context, id)) }}\n"
            );
        }
        let secrets = resource.properties.iter().filter(|(_, output)| output.secret);
        let secrets: String = secrets.map(|(key, _)| format!(".secret_output({key:?})")).collect();
        let start = builder.start(&format!("sdk::declare({token:?}, name).of(&crate::PACKAGE){secrets}"));
        let (docs, outputs) = (
            doc("    ", &resource.description),
            self.members(&resource.properties, &resource.required, None, &TAKEN_OUTPUTS),
        );
        let mut source = format!(
            "sdk::resource! {{\n{docs}    {name} {{\n{outputs}    }}\n}}\n\
             impl {name} {{\n    /// Starts to declare one, under its name in the stack.\n{}    \
             #[track_caller] pub fn named(name: impl Into<String>) -> {builder_name} {{ {start} }}\n}}\n\
             /// The inputs of a [`{name}`].\n{}",
            builder.requirements("    "),
            builder.definition("sdk::Declaration", "a resource is only declared by `.create(cx)`", &finishers),
        );
        if is_provider {
            let package = &self.plan.schema.name;
            source += &format!("impl sdk::Provider for {name} {{ const PACKAGE: &'static str = {package:?}; }}\n");
        }
        source
    }

    fn function(
        &mut self,
        token: &str,
        function: &'a Function,
        name: &str,
        builder_name: &'a str,
        result: &str,
    ) -> String {
        let builder = self.builder(builder_name, &function.inputs.properties, &function.inputs.required);
        let result = if function.outputs.properties.is_empty() { "sdk::Json" } else { result };
        let finishers = format!(
            "    /// Sets the provider, and what to wait for.\n    #[inline] pub fn with(self, options: sdk::Options) -> Self {{ Self(self.0.with(options), PhantomData) }}\n    \
             /// Calls the function once its arguments are there.\n    #[inline] pub fn invoke(self, context: &sdk::Context) -> sdk::Output<{result}>{} {{ self.0.invoke(context) }}\n",
            builder.complete()
        );
        format!(
            "{}{}#[inline] #[track_caller] pub fn {name}() -> {builder_name} {{ {} }}\n/// The arguments of [`{name}`].\n{}",
            doc("", &function.description),
            builder.requirements(""),
            builder.start(&format!("sdk::call({token:?}).of(&crate::PACKAGE)")),
            builder.definition("sdk::Call", "a function is only called by `.invoke(cx)`", &finishers),
        )
    }

    fn result(&mut self, function: &'a Function, name: &str, fields: &str) -> String {
        let Object { properties, required, .. } = &function.outputs;
        if properties.is_empty() {
            return String::new();
        }
        let members = self.members(properties, required, None, &[]);
        format!("sdk::record! {{\n    /// What the function returns.\n    {name}, {fields} {{\n{members}    }}\n}}\n")
    }

    fn args(&mut self, token: &str, object: &'a Object) -> String {
        let name = &self.plan.args[token];
        let builder = self.builder(name, &object.properties, &object.required);
        let (generics, complete) = (builder.generics(), builder.complete());
        let inputs = [name, "sdk::Json"].map(|wanted| {
            format!(
                "impl{generics} sdk::Input<{wanted}> for {name}{generics}{complete} {{ #[inline] fn into_arg(self) -> sdk::Arg<{wanted}> {{ self.0.into_arg() }} }}\n"
            )
        });
        format!(
            "{}{}{}impl {name} {{\n    /// Starts with no argument set.\n    #[inline] pub fn new() -> Self {{ {} }}\n}}\n{}",
            doc("", &object.description),
            builder.requirements(""),
            builder.definition("sdk::bindings::Fields", "each setter returns a new value", ""),
            builder.start("sdk::bindings::Fields::default()"),
            inputs.concat(),
        )
    }

    fn builder(&mut self, name: &'a str, properties: &'a Properties, required: &BTreeSet<String>) -> Builder<'a> {
        let argument = |(key, property): (&'a String, &'a Property)| Argument {
            key,
            wanted: self.spell(&self.plan.type_of(property), Direction::Passed),
            description: describe(property),
            required: required.contains(key) && property.preset().is_none(),
            secret: property.secret,
            preset: property.preset(),
        };
        let builder = Builder::new(name, properties.iter().map(argument).collect());
        self.required.extend(builder.required().map(str::to_owned));
        builder
    }

    /// The lines of a `record!` or a `resource!`. `owner` is the token of the object, which may hold itself.
    fn members(
        &mut self,
        properties: &Properties,
        required: &BTreeSet<String>,
        owner: Option<&str>,
        taken: &[&str],
    ) -> String {
        let mut scope = Scope::new(&[&TAKEN_FIELDS, taken].concat());
        // A resource's own `id` comes from the engine.
        let members = properties.iter().filter(|(key, _)| *key != "id" || !taken.contains(&"id"));
        let member = |(key, property): (&String, &Property)| {
            let ty = self.plan.type_of(property);
            let spelled = self.spell(&ty, Direction::Returned);
            let spelled = match ty {
                Type::Object(token) if owner.is_some_and(|owner| self.plan.holds(token, owner)) => {
                    format!("Option<Box<{spelled}>>")
                }
                Type::List(_) | Type::Map(_) => spelled,
                _ if required.contains(key) => spelled,
                _ => format!("Option<{spelled}>"),
            };
            format!(
                "{}        {}: {spelled} = {key:?},\n",
                doc("        ", &describe(property)),
                scope.claim(snake(key))
            )
        };
        members.map(member).collect()
    }

    fn spell(&mut self, ty: &Type, direction: Direction) -> String {
        match ty {
            Type::Plain(path) => (*path).to_owned(),
            Type::List(item) => format!("Vec<{}>", self.spell(item, direction)),
            Type::Map(item) => format!("sdk::Map<{}>", self.spell(item, direction)),
            Type::Object(token) if direction == Direction::Passed => {
                self.path(split_token(token).0, &self.plan.args[token])
            }
            Type::Object(token) | Type::Enum(token) => self.path(split_token(token).0, &self.plan.values[token]),
            Type::Resource(token) => {
                let (module, name) = resource_home(token);
                if let Some(own) = self.plan.resources.get(token) {
                    return self.path(module, own);
                }
                let package = token.strip_prefix("pulumi:providers:").or(token.split(':').next()).unwrap_or_default();
                let path = format!("::{}::{module}::{name}", package.replace('-', "_"));
                self.module.foreign.insert((package.to_owned(), module));
                path
            }
        }
    }

    fn path(&mut self, module: String, name: &str) -> String {
        if module == self.name {
            return name.to_owned();
        }
        let path = format!("crate::{module}::{name}");
        self.module.siblings.extend((module != INDEX).then_some(module));
        path
    }
}

fn describe(property: &Property) -> String {
    match property.deprecation_message.as_str() {
        "" => property.description.clone(),
        reason => format!("Deprecated: {reason} {}", property.description),
    }
}

fn choices(object: &Object, name: &str) -> String {
    let (mut scope, mut seen) = (Scope::new(&[]), BTreeSet::new());
    let variants = object.choices.iter().filter_map(|choice| {
        let text = choice.value.as_str().filter(|text| seen.insert(*text))?;
        let variant = scope.claim(camel(choice.name.as_deref().unwrap_or(text)));
        Some(format!("{}        {variant} = {text:?},\n", names::doc("        ", &choice.description)))
    });
    let variants: String = variants.collect();
    let (docs, other) = (doc("    ", &object.description), scope.claim("Other".to_owned()));
    format!("sdk::choices! {{\n{docs}    {name}, {other} {{\n{variants}    }}\n}}\n")
}
