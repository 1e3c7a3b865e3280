//! A bridged package as a Pulumi schema, from which bindings are generated.

use std::collections::BTreeSet;

use purlin_model::{Diagnostic, Properties, Result};
use serde_json::{Map, Value as Json, json};

use super::Bridge;
use super::mapping::{Mapping, Member, with_fields};
use super::package::BridgedPackage;
use super::table::{Holds, Names, Table};
use crate::aws::naming;
use crate::host::{Field, Kind, Type};

impl Bridge {
    /// The schema of a package, as JSON text; or `None` if the bridge does not serve it.
    ///
    /// Some of AWS's types have tens of thousands of fields, so modules outside `modules` are given as their tokens
    /// alone. If `modules` is empty, all are described.
    pub async fn schema(&self, package: &str, modules: &BTreeSet<String>) -> Result<Option<String>> {
        let Some(table) = Table::of(package) else { return Ok(None) };
        Ok(Some(BridgedPackage::new(table, self.settings.clone(), None).describe(modules).await?.to_string()))
    }
}

impl BridgedPackage {
    pub(super) async fn describe(&self, modules: &BTreeSet<String>) -> Result<Json> {
        let (table, package) = (self.table, self.table.release.name);
        let catalogue = self.catalogue().await?;
        let mut schema = json!({ "name": package, "version": table.sdk_version, "resources": {}, "functions": {} });
        let mut types = Map::new();
        for (token, row) in table.tokens().filter_map(|token| Some((token, table.row(token)?))) {
            let mut parts = token.split([':', '/']);
            let (module, name) = (parts.nth(1).unwrap_or_default(), parts.next_back().unwrap_or_default());
            if token.starts_with("pulumi:providers:") {
                let mapping = Mapping::new(&table, row.fields, catalogue.config.clone());
                schema["provider"] = Describer::new(table, "index", &mut types).resource("Provider", &mapping);
                continue;
            }
            let kind = if row.function { Kind::DataSource } else { Kind::Resource };
            let section = &mut schema[if kind == Kind::Resource { "resources" } else { "functions" }];
            // In Rust, a module named like a keyword has an underscore.
            if !(modules.is_empty() || module == "index" || modules.iter().any(|it| it.trim_matches('_') == module)) {
                section[token] = json!({});
                continue;
            }
            let found = catalogue.schema(kind, row.terraform_type);
            let found =
                found.map_err(|error| Diagnostic::error(format!("cannot describe `{token}`")).caused_by(&error))?;
            let (mapping, mut describer) =
                (Mapping::new(&table, row.fields, found), Describer::new(table, module, &mut types));
            section[token] = match kind {
                Kind::Resource => describer.resource(name, &mapping),
                Kind::DataSource => describer.function(name, &mapping, None),
            };
        }
        schema["types"] = types.into();
        Ok(schema)
    }
}

/// Describes one resource or function.
struct Describer<'a> {
    /// `package:module:`.
    prefix: String,
    names: Names,
    types: &'a mut Map<String, Json>,
    /// The objects seen so far, by their key. Terraform has no recursion, so it repeats whole trees instead.
    seen: Vec<(String, Type, Json)>,
}

impl<'a> Describer<'a> {
    fn new(table: Table, module: &str, types: &'a mut Map<String, Json>) -> Self {
        Self { prefix: format!("{}:{module}:", table.release.name), names: table.names, types, seen: Vec::new() }
    }

    fn resource(&mut self, name: &str, mapping: &Mapping) -> Json {
        let rule = naming::rule(&mapping.schema, &Properties::new());
        let generated = rule.filter(|_| self.names == Names::Published).map(|rule| rule.field);
        let mut described = self.function(name, mapping, generated);
        json!({
            "description": described["description"].take(),
            "inputProperties": described["inputs"]["properties"].take(),
            "requiredInputs": described["inputs"]["required"].take(),
            "properties": described["outputs"]["properties"].take(),
            "required": described["outputs"]["required"].take(),
        })
    }

    /// `generated` is the field that the bridge fills with a name where the program gives none.
    fn function(&mut self, name: &str, mapping: &Mapping, generated: Option<&str>) -> Json {
        let all: Vec<_> =
            mapping.fields().map(|(member, field)| (member, field, self.property(name, member, field))).collect();
        let side = |is_there: fn(&Field) -> bool, is_required: &dyn Fn(&Member, &Field) -> bool| {
            let there = || all.iter().filter(|(_, field, _)| is_there(field));
            let properties: Map<_, _> = there().map(|(member, _, it)| (member.name.clone(), it.clone())).collect();
            let required: Vec<_> =
                there().filter(|(member, field, _)| is_required(member, field)).map(|it| &it.0.name).collect();
            json!({ "properties": properties, "required": required })
        };
        let is_needed = |member: &Member, field: &Field| {
            field.required && member.default.is_none() && Some(member.key.as_str()) != generated
        };
        json!({
            "description": format!("Terraform's `{}`.", mapping.schema.name),
            "inputs": side(|field| field.settable, &is_needed),
            "outputs": side(|field| !field.write_only, &|member, field| !member.single && (field.required || field.computed)),
        })
    }

    fn property(&mut self, owner: &str, member: &Member, field: &Field) -> Json {
        let ty = field.ty.element().filter(|_| member.single).unwrap_or(&field.ty);
        let mut property = self.ty(owner, member, ty);
        property["description"] = format!("Terraform's `{}`.", member.key).into();
        property
    }

    fn ty(&mut self, owner: &str, member: &Member, ty: &Type) -> Json {
        match (ty, member.holds) {
            (Type::Bool, _) | (Type::String, Holds::Bool) => json!({ "type": "boolean" }),
            (Type::Number, _) | (Type::String, Holds::Number) => json!({ "type": "number" }),
            (Type::String, Holds::Text | Holds::Document) => json!({ "type": "string" }),
            (Type::String, Holds::File) => json!({ "$ref": "pulumi.json#/Asset" }),
            (Type::Dynamic | Type::Tuple(_), _) => json!({ "$ref": "pulumi.json#/Any" }),
            (Type::List(item) | Type::Set(item), _) => {
                json!({ "type": "array", "items": self.ty(owner, member, item) })
            }
            (Type::Map(item), _) => json!({ "type": "object", "additionalProperties": self.ty(owner, member, item) }),
            (Type::Object(_), _) => self.object(owner, member, ty),
        }
    }

    fn object(&mut self, owner: &str, member: &Member, ty: &Type) -> Json {
        if let Some((_, _, reference)) = self.seen.iter().find(|(key, seen, _)| *key == member.key && seen == ty) {
            return reference.clone();
        }
        let mut name = member.key.split('_').fold(owner.to_owned(), |name, word| {
            let (first, rest) = word.split_at_checked(1).unwrap_or((word, ""));
            name + &first.to_ascii_uppercase() + rest
        });
        let fields = || with_fields(&member.members, ty);
        let properties: Map<_, _> =
            fields().map(|(it, field)| (it.name.clone(), self.property(&name, it, field))).collect();
        let required: Vec<_> =
            fields().filter(|(it, field)| field.required && it.default.is_none()).map(|(it, _)| &it.name).collect();
        while self.types.contains_key(&format!("{}{name}", self.prefix)) {
            name += "Block";
        }
        let token = format!("{}{name}", self.prefix);
        let reference = json!({ "$ref": format!("#/types/{token}") });
        self.types.insert(token, json!({ "type": "object", "properties": properties, "required": required }));
        self.seen.push((member.key.clone(), ty.clone(), reference.clone()));
        reference
    }
}
