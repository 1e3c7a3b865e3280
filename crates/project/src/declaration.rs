//! The `config` section of a project file: each setting's type, default and secrecy.

use std::fmt;

use purlin_model::{Diagnostic, Result, SourcePosition};

use crate::ConfigKey;
use crate::document::{Document, Entry, Kind, Node, Typed};

/// What a project says about one setting.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub key: ConfigKey,
    /// The name that a YAML program knows the setting by.
    pub name: String,
    pub kind: Option<ConfigType>,
    pub default: Option<Node>,
    pub secret: bool,
    pub description: Option<String>,
    pub position: SourcePosition,
}

/// The type of a setting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConfigType {
    String,
    Integer,
    Number,
    Boolean,
    Object,
    Array(Box<ConfigType>),
}

const FIELDS: [&str; 7] = ["type", "items", "default", "value", "secret", "description", "name"];

impl Declaration {
    /// Reads a map of declarations. Keys with no namespace belong to `project`.
    pub fn read_all(document: &Document, config: &Node, project: &str) -> Result<Vec<Self>> {
        let (mut declarations, mut problems) = (Vec::new(), Vec::new());
        for entry in document.entries(config, "`config`")? {
            match Self::read(document, entry, project) {
                Ok(declaration) => declarations.push(declaration),
                Err(problem) => problems.push(problem),
            }
        }
        Diagnostic::fail_on(problems).map(|()| declarations)
    }

    fn read(document: &Document, entry: &Entry, project: &str) -> Result<Self> {
        let (node, position) = (&entry.value, document.locate(entry.position));
        let name = if node.entries().is_some() { document.text_at(node, "name")? } else { None };
        let key = ConfigKey::parse(name.unwrap_or(&entry.key), project).map_err(|error| error.at(position.clone()))?;
        let mut declaration = Self {
            key,
            name: entry.key.to_string(),
            kind: None,
            default: None,
            secret: false,
            description: None,
            position,
        };
        if node.entries().is_none() {
            declaration.default = Some(node.clone()).filter(|value| !value.is_null());
            return Ok(declaration);
        }
        let what = format!("the declaration of `{}`", entry.key);
        document.expect_keys(node, &what, &FIELDS).map_err(|mut error| {
            if !FIELDS.iter().any(|field| node.entry(field).is_some()) {
                error.others.clear();
                error.help =
                    error.help.take().map(|help| format!("{help} (a value that is a map goes under `value:`)"));
            }
            error
        })?;
        if let (Some(_), Some(value)) = (node.get("default"), node.get("value")) {
            return Err(document.error(value.position, format!("`{}` has both a `default` and a `value`", entry.key)));
        }
        declaration.kind = ConfigType::read(document, node)?;
        declaration.secret = document.bool_at(node, "secret")?.unwrap_or(false);
        declaration.description = document.text_at(node, "description")?.map(str::to_owned);
        declaration.default = node.get("default").or(node.get("value")).cloned();
        if let (Some(kind), Some(default)) = (&declaration.kind, &declaration.default)
            && kind.conform(default).is_none()
        {
            return Err(document.mismatch(default, &format!("the default of `{}`", entry.key), &kind.to_string()));
        }
        Ok(declaration)
    }
}

impl ConfigType {
    fn read(document: &Document, declaration: &Node) -> Result<Option<Self>> {
        let Some(node) = declaration.get("type") else { return Ok(None) };
        let name = document.text(node, "`type`")?;
        if name.eq_ignore_ascii_case("array") {
            let items = declaration.get("items").map(|items| Self::read(document, items)).transpose()?.flatten();
            let missing = || {
                document
                    .error(node.position, "an array needs the type of its items")
                    .with_help("add `items: {type: string}`")
            };
            return Ok(Some(Self::Array(Box::new(items.ok_or_else(missing)?))));
        }
        let unknown = || {
            let help = "the types are `string`, `integer`, `number`, `boolean`, `object` and `array`";
            document.error(node.position, format!("`{name}` is not a config type")).with_help(help)
        };
        let lower = name.to_lowercase();
        match lower.strip_prefix("list<").and_then(|rest| rest.strip_suffix('>')) {
            Some(items) => Self::named(items).map(|items| Self::Array(Box::new(items))),
            None => Self::named(&lower),
        }
        .map(Some)
        .ok_or_else(unknown)
    }

    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "string" => Self::String,
            "integer" | "int" => Self::Integer,
            "number" => Self::Number,
            "boolean" | "bool" => Self::Boolean,
            "object" => Self::Object,
            _ => return None,
        })
    }

    /// `value` as this type, if it can be read as one. Quotes do not matter, and a list or a map may be JSON text.
    pub fn conform(&self, value: &Node) -> Option<Node> {
        match (self, &value.kind) {
            (Self::Object, Kind::Map(_)) => Some(value.clone()),
            (Self::Array(kind), Kind::List(items)) => {
                Some(Kind::List(items.iter().map(|item| kind.conform(item)).collect::<Option<_>>()?).into())
            }
            (Self::String, Kind::Null) => Some(Node::string("")),
            (_, Kind::Scalar(scalar)) => self.conform_text(scalar.text(), scalar.typed()),
            _ => None,
        }
    }

    fn conform_text(&self, text: &str, typed: Typed) -> Option<Node> {
        let number = if let Typed::Number(number) = typed { Some(number) } else { text.parse::<f64>().ok() };
        let spelled = match self {
            Self::String => return Some(Node::string(text)),
            Self::Boolean => text.to_lowercase().parse::<bool>().ok()?.to_string(),
            Self::Integer => text.parse::<i64>().map(|whole| whole.to_string()).ok().or_else(|| {
                number
                    .filter(|number| number.fract() == 0.0 && matches!(typed, Typed::Number(_)))
                    .map(|n| n.to_string())
            })?,
            Self::Number => number.filter(|number| number.is_finite())?.to_string(),
            Self::Object | Self::Array(_) => {
                let json = serde_json::from_str::<serde_json::Value>(text).ok().filter(|json| !json.is_string())?;
                return self.conform(&Node::from_json(&json));
            }
        };
        Some(Node::unquoted(spelled))
    }
}

/// With its article: "an integer".
impl fmt::Display for ConfigType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::String => f.write_str("a string"),
            Self::Integer => f.write_str("an integer"),
            Self::Number => f.write_str("a number"),
            Self::Boolean => f.write_str("`true` or `false`"),
            Self::Object => f.write_str("a map"),
            Self::Array(items) => write!(f, "a list in which each item is {items}"),
        }
    }
}
