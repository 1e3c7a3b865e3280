//! Property values as text.

use purlin_model::json::Secrets;
use purlin_model::{ArchiveSource, AssetSource, PRIVATE_STATE_KEY, Properties, Value};

use crate::ui::mask;

/// Lists and objects up to this long stay on one line.
const INLINE: usize = 60;

/// Whether a property is bookkeeping that means nothing to a user.
pub(super) fn is_internal(key: &str) -> bool {
    ["__defaults", "__internal", "__meta", PRIVATE_STATE_KEY].contains(&key)
}

/// The value on one line, however long.
pub(super) fn inline(value: &Value, secrets: Secrets) -> String {
    match value {
        Value::Secret(inner) if secrets == Secrets::Shown || inner.is_unknown() => inline(inner, secrets),
        Value::Secret(_) | Value::Sealed(_) => mask::HIDDEN.to_owned(),
        Value::Dependent(dependent) => inline(&dependent.value, secrets),
        Value::Unknown => "[unknown]".to_owned(),
        Value::Null => "null".to_owned(),
        Value::Bool(value) => value.to_string(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quoted(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| inline(item, secrets)).collect::<Vec<_>>().join(", "))
        }
        Value::Object(object) => {
            let fields = fields(object).map(|(key, field)| format!("{key}: {}", inline(field, secrets)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        Value::Reference(reference) => format!("resource {}", reference.urn.name()),
        Value::Asset(asset) => match &asset.source {
            AssetSource::Path(place) | AssetSource::Uri(place) => content("asset", Some(place), asset.hash.as_deref()),
            AssetSource::Text(_) => content("asset", None, asset.hash.as_deref()),
        },
        Value::Archive(archive) => match &archive.source {
            ArchiveSource::Path(place) | ArchiveSource::Uri(place) => {
                content("archive", Some(place), archive.hash.as_deref())
            }
            ArchiveSource::Members(_) => content("archive", None, archive.hash.as_deref()),
        },
    }
}

/// `label: value` on one line if it is short, or else as an indented block.
pub(super) fn labelled(label: &str, value: &Value, secrets: Secrets) -> Vec<String> {
    match block(value, secrets) {
        None => vec![format!("{label}: {}", inline(value, secrets))],
        Some(lines) => {
            std::iter::once(format!("{label}:")).chain(lines.into_iter().map(|line| format!("  {line}"))).collect()
        }
    }
}

/// The lines of a value that does not fit on one.
fn block(value: &Value, secrets: Secrets) -> Option<Vec<String>> {
    if value.is_secret() && secrets == Secrets::Masked {
        return None;
    }
    match value.unmarked() {
        Value::String(text) if text.trim_end().contains('\n') => {
            Some(mask::apply(text).lines().map(|line| format!("| {line}")).collect())
        }
        _ if inline(value, secrets).len() <= INLINE => None,
        Value::Object(object) => Some(fields(object).flat_map(|(key, field)| labelled(&key, field, secrets)).collect()),
        Value::Array(items) => Some(items.iter().flat_map(|item| bulleted(item, secrets)).collect()),
        _ => None,
    }
}

fn bulleted(item: &Value, secrets: Secrets) -> Vec<String> {
    let lines = block(item, secrets).unwrap_or_else(|| vec![inline(item, secrets)]);
    let margins = std::iter::once("• ").chain(std::iter::repeat("  "));
    margins.zip(lines).map(|(margin, line)| format!("{margin}{line}")).collect()
}

/// The fields worth showing, with keys that cannot be mistaken for anything else.
pub(super) fn fields(object: &Properties) -> impl Iterator<Item = (String, &Value)> {
    let shown = object.iter().filter(|(key, field)| !is_internal(key) && !field.is_null());
    shown.map(|(key, field)| (name(key), field))
}

/// A user's name for something, on one line.
pub(super) fn name(text: &str) -> String {
    if text.is_empty() || text.contains(['\n', '\t']) { quoted(text) } else { text.to_owned() }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(mask::apply(text)).to_string()
}

fn content(kind: &str, place: Option<&String>, hash: Option<&str>) -> String {
    let hash = hash.map(|hash| format!("#{}", hash.chars().take(7).collect::<String>()));
    let parts = [Some(kind.to_owned()), place.map(|place| quoted(place)), hash];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
