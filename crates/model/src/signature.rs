//! How Pulumi writes special values as plain objects, on the wire and in state alike.
//!
//! A codec handles only null, booleans, numbers, strings, arrays and objects itself. It decodes an object's fields
//! first and passes them to [`lift`], passes strings to [`lift_string`], and encodes anything else through [`lower`].

use std::collections::BTreeMap;

use crate::{
    Archive, ArchiveMember, ArchiveSource, Asset, AssetSource, Diagnostic, Properties, ResourceReference, Result, Value,
};

/// The key whose value says what kind of special value an object is.
pub const KEY: &str = "4dabf18193072939515e22adb298388d";
pub const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
pub const ASSET: &str = "c44067f5952c0a294b673a41bacd8c17";
pub const ARCHIVE: &str = "0def7320c3a5731c473e5ecbe6d01bc7";
pub const REFERENCE: &str = "5cf8f73096256a8f31e491e813e4eb8e";
pub const OUTPUT: &str = "d0e6a833031e9bbcd3f4e8bde6ca49a4";
/// NaN or an infinity, which JSON cannot hold.
pub const FLOAT: &str = "8ad145fe-0d11-4827-bfd7-1abcbf086f5c";

/// The string that stands for an unknown value.
pub const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const TYPED_UNKNOWNS: [&str; 6] = [
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
    "030794c1-ac77-496b-92df-f27374a8bd58",
    "e48ece36-62e2-4504-bad9-02848725956a",
];

/// The value that a decoded string stands for.
pub fn lift_string(text: String) -> Value {
    if text == UNKNOWN || TYPED_UNKNOWNS.contains(&text.as_str()) { Value::Unknown } else { Value::String(text) }
}

/// The value that an object of decoded fields stands for. An object with a signature that we do not know stays an
/// object, so that it survives a round trip.
pub fn lift(mut fields: Properties) -> Result<Value> {
    match fields.get(KEY).and_then(Value::as_str) {
        Some(SECRET) => lift_secret(fields),
        Some(ASSET) => Ok(lift_asset(fields)),
        Some(ARCHIVE) => lift_archive(fields),
        Some(REFERENCE) => {
            let urn = take_text(&mut fields, "urn").unwrap_or_default().parse()?;
            let id = fields.remove("id").map_or(Value::Null, |id| if id == "".into() { Value::Unknown } else { id });
            Ok(ResourceReference { urn, id, package_version: take_text(&mut fields, "packageVersion") }.into())
        }
        Some(OUTPUT) => {
            let listed = fields.get("dependencies").and_then(Value::as_array).unwrap_or_default();
            let dependencies = listed.iter().filter_map(Value::as_str).map(str::parse).collect::<Result<Vec<_>>>()?;
            let secret = fields.get("secret").and_then(Value::as_bool).unwrap_or(false);
            Ok(fields.remove("value").unwrap_or(Value::Unknown).secret_if(secret).depending_on(dependencies))
        }
        Some(FLOAT) => take_text(&mut fields, "value")
            .and_then(|bits| u64::from_str_radix(&bits, 16).ok())
            .map(|bits| Value::Number(f64::from_bits(bits)))
            .ok_or_else(|| Diagnostic::error("a stored number is malformed")),
        _ => Ok(Value::Object(fields)),
    }
}

fn take_text(fields: &mut Properties, key: &str) -> Option<String> {
    match fields.remove(key)?.without_marks() {
        Value::String(text) if !text.is_empty() => Some(text),
        _ => None,
    }
}

fn lift_secret(mut fields: Properties) -> Result<Value> {
    if let Some(ciphertext) = take_text(&mut fields, "ciphertext") {
        return Ok(Value::Sealed(ciphertext));
    }
    match take_text(&mut fields, "plaintext") {
        Some(json) => crate::json::parse_plaintext(&json),
        None => Ok(fields.remove("value").unwrap_or_default().secret()),
    }
}

/// A file whose name or text is unknown is itself unknown, and one whose text is secret is itself secret.
fn inherit_marks(mut fields: Properties, build: impl FnOnce(&mut Properties) -> Value) -> Value {
    let secret = fields.values().any(Value::contains_secret);
    let unknown = fields.values().any(Value::contains_unknown);
    if unknown { Value::Unknown } else { build(&mut fields) }.secret_if(secret)
}

fn lift_asset(fields: Properties) -> Value {
    inherit_marks(fields, |fields| {
        let source = (take_text(fields, "path").map(AssetSource::Path))
            .or_else(|| take_text(fields, "uri").map(AssetSource::Uri))
            .unwrap_or_else(|| AssetSource::Text(take_text(fields, "text").unwrap_or_default()));
        Asset { source, hash: take_text(fields, "hash") }.into()
    })
}

fn lift_archive(fields: Properties) -> Result<Value> {
    let listed = fields.get("assets").and_then(Value::as_object).into_iter().flatten();
    let mut members = BTreeMap::new();
    for (name, member) in listed {
        match member.unmarked() {
            Value::Asset(asset) => members.insert(name.clone(), ArchiveMember::Asset((**asset).clone())),
            Value::Archive(archive) => members.insert(name.clone(), ArchiveMember::Archive((**archive).clone())),
            Value::Unknown => continue,
            other => {
                let kind = other.kind_name();
                return Err(Diagnostic::error(format!("archive entry `{name}` is {kind}, not an asset or an archive")));
            }
        };
    }
    Ok(inherit_marks(fields, |fields| {
        let source = (take_text(fields, "path").map(ArchiveSource::Path))
            .or_else(|| take_text(fields, "uri").map(ArchiveSource::Uri))
            .unwrap_or(ArchiveSource::Members(members));
        Archive { source, hash: take_text(fields, "hash") }.into()
    }))
}

/// An object of the given signature, with those of `fields` that are present.
pub fn signed<const N: usize>(signature: &str, fields: [(&str, Option<Value>); N]) -> Value {
    let present = fields.into_iter().filter_map(|(key, value)| Some((key, value?)));
    Value::object(present.chain([(KEY, signature.into())]))
}

/// The string or object that stands for a special value, or `None` for a value that needs no such form. The fields of
/// the result may need lowering in turn. A secret comes out as the wire has it, in plain text.
pub fn lower(value: &Value) -> Option<Value> {
    let text = |text: &Option<String>| text.as_deref().map(Value::from);
    Some(match value {
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) | Value::Array(_) | Value::Object(_) => {
            return None;
        }
        Value::Unknown => UNKNOWN.into(),
        Value::Secret(inner) => signed(SECRET, [("value", Some((**inner).clone()))]),
        Value::Sealed(ciphertext) => signed(SECRET, [("ciphertext", Some(ciphertext.as_str().into()))]),
        Value::Asset(asset) => {
            let (key, source) = match &asset.source {
                AssetSource::Text(text) => ("text", text),
                AssetSource::Path(path) => ("path", path),
                AssetSource::Uri(uri) => ("uri", uri),
            };
            signed(ASSET, [(key, Some(source.as_str().into())), ("hash", text(&asset.hash))])
        }
        Value::Archive(archive) => {
            let (key, source) = match &archive.source {
                ArchiveSource::Members(members) => ("assets", lower_members(members)),
                ArchiveSource::Path(path) => ("path", path.as_str().into()),
                ArchiveSource::Uri(uri) => ("uri", uri.as_str().into()),
            };
            signed(ARCHIVE, [(key, Some(source)), ("hash", text(&archive.hash))])
        }
        Value::Reference(reference) => {
            let id = (!reference.id.is_null()).then(|| reference.id.as_str().unwrap_or_default().into());
            let urn = Some(reference.urn.as_str().into());
            signed(REFERENCE, [("urn", urn), ("id", id), ("packageVersion", text(&reference.package_version))])
        }
        Value::Dependent(dependent) => {
            let content = (!value.is_unknown()).then(|| value.unmarked().clone());
            let dependencies = Some(dependent.dependencies.iter().map(|urn| urn.as_str()).collect());
            let secret = value.is_secret().then_some(true.into());
            signed(OUTPUT, [("value", content), ("secret", secret), ("dependencies", dependencies)])
        }
    })
}

fn lower_members(members: &BTreeMap<String, ArchiveMember>) -> Value {
    Value::object(members.iter().map(|(name, member)| match member {
        ArchiveMember::Asset(asset) => (name, asset.clone().into()),
        ArchiveMember::Archive(archive) => (name, archive.clone().into()),
    }))
}
