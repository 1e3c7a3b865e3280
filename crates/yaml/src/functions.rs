//! The `fn::` functions, but for `fn::invoke`.
//!
//! No message here quotes an argument, as it may be a secret.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use purlin_model::json::{self, Secrets};
use purlin_model::{Archive, ArchiveMember, ArchiveSource, Asset, AssetSource, Marks, Value};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use unicode_segmentation::UnicodeSegmentation;

use crate::access::peel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    AssetArchive,
    FileArchive,
    FileAsset,
    FileBase64,
    FileBase64Sha256,
    FromBase64,
    Join,
    Length,
    ReadFile,
    RemoteArchive,
    RemoteAsset,
    ResourceName,
    ResourceType,
    Secret,
    Select,
    Sha1,
    SingleOrNone,
    Split,
    StringAsset,
    ToBase64,
    ToJson,
    Unsecret,
}

pub(crate) const FUNCTIONS: [(&str, Function); 22] = [
    ("fn::assetArchive", Function::AssetArchive),
    ("fn::fileArchive", Function::FileArchive),
    ("fn::fileAsset", Function::FileAsset),
    ("fn::filebase64", Function::FileBase64),
    ("fn::filebase64sha256", Function::FileBase64Sha256),
    ("fn::fromBase64", Function::FromBase64),
    ("fn::join", Function::Join),
    ("fn::length", Function::Length),
    ("fn::pulumiResourceName", Function::ResourceName),
    ("fn::pulumiResourceType", Function::ResourceType),
    ("fn::readFile", Function::ReadFile),
    ("fn::remoteArchive", Function::RemoteArchive),
    ("fn::remoteAsset", Function::RemoteAsset),
    ("fn::secret", Function::Secret),
    ("fn::select", Function::Select),
    ("fn::sha1", Function::Sha1),
    ("fn::singleOrNone", Function::SingleOrNone),
    ("fn::split", Function::Split),
    ("fn::stringAsset", Function::StringAsset),
    ("fn::toBase64", Function::ToBase64),
    ("fn::toJSON", Function::ToJson),
    ("fn::unsecret", Function::Unsecret),
];

/// The rest of a sentence that starts with the function's name.
type Outcome<T = Value> = Result<T, String>;

impl Function {
    pub(crate) fn name(self) -> &'static str {
        FUNCTIONS.iter().find(|(_, function)| *function == self).map_or("", |(name, _)| name)
    }

    /// The result, with the argument's secrecy and dependencies. Files are found from `directory`.
    pub(crate) fn apply(self, mut argument: Value, directory: &Path) -> Outcome {
        match self {
            Self::Secret => Ok(argument.secret()),
            Self::Unsecret => {
                argument.rewrite(&mut |value| if let Value::Secret(inner) = value { *inner } else { value });
                Ok(argument)
            }
            Self::Select | Self::SingleOrNone | Self::Length | Self::ResourceName | Self::ResourceType => {
                let mut marks = Marks::default();
                let result = self.apply_to_shape(peel(&argument, &mut marks), &mut marks)?;
                Ok(marks.apply(result))
            }
            _ if argument.contains_unknown() => Ok(argument.marks().apply(Value::Unknown)),
            _ => {
                let marks = argument.marks();
                Ok(marks.apply(self.apply_to_known(&argument.without_marks(), marks.secret, directory)?))
            }
        }
    }

    /// The functions that look at a part of their argument only, and so can answer while the rest is unknown.
    fn apply_to_shape(self, argument: &Value, marks: &mut Marks) -> Outcome {
        Ok(match (self, argument) {
            (_, Value::Unknown) => Value::Unknown,
            (Self::Select, _) => {
                let [index, items] = pair(argument, "an index and a list")?;
                select(peel(index, marks), peel(items, marks))?
            }
            (Self::SingleOrNone, Value::Array(items)) if items.len() > 1 => {
                return Err(format!("takes a list of at most one item, not of {}", items.len()));
            }
            (Self::SingleOrNone, Value::Array(items)) => items.first().cloned().unwrap_or_default(),
            (Self::Length, Value::Array(items)) => (items.len() as f64).into(),
            (Self::Length, Value::Object(fields)) => (fields.len() as f64).into(),
            (Self::Length, Value::String(text)) => (text.graphemes(true).count() as f64).into(),
            (Self::ResourceName, Value::Reference(resource)) => resource.urn.name().into(),
            (Self::ResourceType, Value::Reference(resource)) => resource.urn.type_name().into(),
            (Self::SingleOrNone, other) => return Err(takes("a list", other)),
            (Self::Length, other) => return Err(takes("a list, a map or a string", other)),
            (_, other) => return Err(takes("a resource", other)),
        })
    }

    fn apply_to_known(self, argument: &Value, secret: bool, directory: &Path) -> Outcome {
        let text = || scalar_text(argument).ok_or_else(|| takes("a string", argument));
        let file = || {
            let path = directory.join(text()?);
            let name = if secret { "the file".into() } else { path.display().to_string() };
            std::fs::read(path).map_err(|error| format!("cannot read {name}: {error}"))
        };
        Ok(match self {
            Self::Join => join(argument)?,
            Self::Split => split(argument)?,
            Self::ToJson => to_json(argument)?,
            Self::ToBase64 => BASE64.encode(text()?).into(),
            Self::FromBase64 => {
                let bytes = BASE64.decode(text()?.replace(['\r', '\n'], "")).map_err(|_| "was not given base64")?;
                String::from_utf8(bytes).map_err(|_| "gave bytes that are not UTF-8 text")?.into()
            }
            Self::Sha1 => hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, text()?.as_bytes())).into(),
            Self::ReadFile => {
                String::from_utf8(file()?).map_err(|_| "reads UTF-8 text only; `fn::filebase64` reads any file")?.into()
            }
            Self::FileBase64 => BASE64.encode(file()?).into(),
            Self::FileBase64Sha256 => BASE64.encode(digest(&SHA256, &file()?)).into(),
            Self::StringAsset => Asset::from(AssetSource::Text(text()?)).into(),
            Self::FileAsset => Asset::from(AssetSource::Path(text()?)).into(),
            Self::RemoteAsset => Asset::from(AssetSource::Uri(text()?)).into(),
            Self::FileArchive => Archive::from(ArchiveSource::Path(text()?)).into(),
            Self::RemoteArchive => Archive::from(ArchiveSource::Uri(text()?)).into(),
            _ => asset_archive(argument)?,
        })
    }
}

/// A string, a number or a boolean as text.
pub(crate) fn scalar_text(value: &Value) -> Option<String> {
    match value.unmarked() {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

fn takes(expected: &str, found: &Value) -> String {
    format!("takes {expected}, not {}", found.kind_name())
}

fn pair<'a>(argument: &'a Value, parts: &str) -> Outcome<&'a [Value; 2]> {
    let pair = argument.as_array().and_then(|items| items.try_into().ok());
    pair.ok_or_else(|| format!("takes a list of two items: {parts}"))
}

fn select(index: &Value, items: &Value) -> Outcome {
    if index.is_unknown() || items.is_unknown() {
        return Ok(items.marks().apply(Value::Unknown));
    }
    let items = items.as_array().ok_or_else(|| takes("a list to select from", items))?;
    let index = index.as_i64().ok_or_else(|| takes("a whole number as its index", index))?;
    let item = usize::try_from(index).ok().and_then(|index| items.get(index));
    item.cloned().ok_or_else(|| format!("has an index outside its list of {} items; the first is 0", items.len()))
}

fn join(argument: &Value) -> Outcome {
    let [delimiter, items] = pair(argument, "a delimiter and a list")?;
    let text = |value: &Value| scalar_text(value).ok_or_else(|| takes("strings", value));
    let delimiter = if delimiter.is_null() { String::new() } else { text(delimiter)? };
    let items = items.as_array().ok_or_else(|| takes("a list to join", items))?;
    Ok(items.iter().map(text).collect::<Outcome<Vec<_>>>()?.join(&delimiter).into())
}

fn split(argument: &Value) -> Outcome {
    let texts = pair(argument, "a delimiter and a string")?
        .each_ref()
        .map(|v| scalar_text(v).ok_or_else(|| takes("strings", v)));
    let [delimiter, text] = texts;
    let (delimiter, text) = (delimiter?, text?);
    Ok(text.split(&delimiter).filter(|part| !delimiter.is_empty() || !part.is_empty()).collect())
}

fn to_json(argument: &Value) -> Outcome {
    if argument.any(&mut |value| matches!(value, Value::Reference(_) | Value::Asset(_) | Value::Archive(_))) {
        return Err("cannot write a resource, an asset or an archive; name a property, such as `.id`".into());
    }
    // Pulumi escapes these, and a stack that moves from it must not see a change.
    let escapes = ['<', '>', '&', '\u{2028}', '\u{2029}'];
    let json = json::to_plain(argument, Secrets::Shown).to_string();
    Ok(escapes.iter().fold(json, |json, c| json.replace(*c, &format!("\\u{:04x}", *c as u32))).into())
}

fn asset_archive(argument: &Value) -> Outcome {
    let members =
        argument.as_object().ok_or_else(|| takes("a map", argument))?.iter().map(|(name, member)| match member {
            Value::Asset(asset) => Ok((name.clone(), ArchiveMember::Asset((**asset).clone()))),
            Value::Archive(archive) => Ok((name.clone(), ArchiveMember::Archive((**archive).clone()))),
            other => Err(takes("assets and archives", other)),
        });
    Ok(Archive::from(ArchiveSource::Members(members.collect::<Outcome<_>>()?)).into())
}
