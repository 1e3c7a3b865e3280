//! Compiling resources, and what function calls share with them.

use purlin_model::{ResourceOptions, Result, TypeToken, Value};
use purlin_project::document::{Entry, Node, Position};

use super::Compiler;
use super::types::PACKAGE_OPTIONS;
use crate::options::{INVOKE_OPTIONS, OPTIONS, OptionName};
use crate::plan::{Call, Expr, ItemId, Resource, Work};
use crate::schema::Role;

const KEYS: [&str; 6] = ["type", "name", "properties", "options", "get", "defaultProvider"];

impl<'a> Compiler<'a> {
    /// Notes what other items need to know about a provider before it is compiled.
    pub(super) fn declare_provider(&mut self, id: ItemId, entry: &'a Entry) -> Result<()> {
        let token = entry.value.get("type").and_then(|token| token.text()?.parse::<TypeToken>().ok());
        let package = token.as_ref().and_then(TypeToken::provided_package);
        self.provider_options.extend(package.and(entry.value.get("options")).map(|options| (id, options)));
        if self.document.bool_at(&entry.value, "defaultProvider")? != Some(true) {
            return Ok(());
        }
        let Some(package) = package else {
            let message = format!("`{}` is not a provider, so it cannot be a default one", entry.key);
            return Err(self.document.error(entry.position, message));
        };
        match self.default_providers.insert(package.to_owned(), id).map(|first| self.items[first].name) {
            Some(first) => Err(self
                .document
                .error(entry.position, format!("`{first}` is already the default provider of `{package}`"))),
            None => Ok(()),
        }
    }

    pub(super) fn resource(&mut self, entry: &'a Entry) -> Result<Work<'a>> {
        let (document, node) = (self.document, &entry.value);
        document.expect_keys(node, "a resource", &KEYS)?;
        let written = node
            .get("type")
            .ok_or_else(|| document.error(entry.position, format!("resource `{}` has no `type`", entry.key)))?;
        let token = document.text(written, "`type`")?;
        let name = document.text_at(node, "name")?.unwrap_or(&entry.key);
        if let Some(given) = node.get("name").filter(|_| name.contains("${")) {
            return Err(document
                .error(given.position, "a resource's `name` cannot hold an expression")
                .with_help("it is the name in the URN; the cloud object's own name is one of the `properties`"));
        }
        let (mut arguments, mut read) = (node.get("properties"), None);
        if let Some(get) = node.get("get") {
            document.expect_keys(get, "`get`", &["id", "state"])?;
            if let Some(properties) = arguments {
                return Err(document
                    .error(properties.position, "a resource with `get` cannot have `properties`")
                    .with_help("put what is known about it under `get.state`"));
            }
            read =
                Some(self.expression(get.get("id").ok_or_else(|| document.error(get.position, "`get` has no `id`"))?)?);
            arguments = get.get("state");
        }
        let mut call = self.call(Role::Resource, token, written.position, arguments, node.get("options"))?;
        if token == TypeToken::STACK_REFERENCE && read.is_none() {
            let stack = arguments.and_then(|properties| properties.get("name"));
            read = Some(stack.map_or(Ok(Expr::Literal(name.into())), |stack| self.expression(stack))?);
            match arguments {
                Some(properties) => document.expect_keys(properties, "a stack reference", &["name"])?,
                None => call.arguments = Expr::Literal(Value::object([("name", name.into())])),
            }
        }
        Ok(Work::Resource(Box::new(Resource { name, read, call })))
    }

    pub(super) fn call(
        &mut self,
        role: Role,
        token: &'a str,
        at: Position,
        arguments: Option<&'a Node>,
        options: Option<&'a Node>,
    ) -> Result<Call<'a>> {
        let mut compiled = options.map_or(Ok(Vec::new()), |options| self.options(role, options))?;
        let is_chosen = compiled.iter().any(|(name, ..)| matches!(name, OptionName::Provider));
        let package = token.split(':').next().unwrap_or_default();
        if let Some(&provider) = self.default_providers.get(package).filter(|_| !is_chosen) {
            compiled.push((OptionName::Provider, at, self.item(provider, Vec::new(), token, at)));
        }
        let provider = compiled.iter().find(|(name, ..)| *name == OptionName::Provider);
        let of_provider = provider.and_then(|(.., expr)| self.provider_options.get(&expr.whole_item()?).copied());
        let type_id = self.types.intern(role, token, at, &[options, of_provider])?;
        let call = Call { type_id, arguments: self.optional(arguments)?, options: compiled };
        match (arguments, call.arguments.literal().map(Value::unmarked), &call.arguments) {
            (_, Some(Value::Null | Value::Object(_)), _) => Ok(call),
            (Some(node), Some(_), _) | (Some(node), _, Expr::List(_) | Expr::Template(..)) => Err(self
                .document
                .mismatch(node, if role == Role::Resource { "`properties`" } else { "`arguments`" }, "a map")),
            _ => Ok(call),
        }
    }

    fn options(&mut self, role: Role, node: &'a Node) -> Result<Vec<(OptionName, Position, Expr<'a>)>> {
        let allowed = if role == Role::Function { &OPTIONS[..INVOKE_OPTIONS] } else { &OPTIONS };
        let mut compiled = Vec::new();
        for entry in self.document.entries(node, "`options`")? {
            let Some(&(_, name)) = allowed.iter().find(|(name, _)| **name == *entry.key) else {
                match &*entry.key {
                    key if PACKAGE_OPTIONS.contains(&key) => continue,
                    "envVarMappings" => {
                        return Err(self.document.error(entry.position, "option `envVarMappings` is not supported"));
                    }
                    _ => {
                        let known: Vec<&str> = allowed.iter().map(|(name, _)| *name).chain(PACKAGE_OPTIONS).collect();
                        return Err(self.document.unknown_key(entry, "`options`", &known));
                    }
                }
            };
            let expr = self.expression(&entry.value)?;
            if let Some(value) = expr.literal() {
                let checked = name.apply(value.clone(), &mut ResourceOptions::default());
                checked.map_err(|error| error.at(self.document.locate(entry.value.position)))?;
            }
            compiled.push((name, entry.value.position, expr));
        }
        Ok(compiled)
    }
}
