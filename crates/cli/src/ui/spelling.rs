//! How programs write a string inside quotes, and how they encode it.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// `text` in a URL and in base64. Inside a longer text, its base64 starts at one of three offsets.
pub(super) fn encoded(text: &str) -> impl Iterator<Item = String> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let in_url = utf8_percent_encode(text, RESERVED).to_string();
    let tails = (0..3).filter_map(|skipped| text.as_bytes().get(skipped..));
    let inside = tails.map(|tail| STANDARD.encode(&tail[..tail.len() / 3 * 3]));
    [in_url.replace("%20", "+"), in_url.replace("%2F", "/"), in_url, STANDARD.encode(text)].into_iter().chain(inside)
}

/// `text` as it is, and as it stands between the quotes of JSON, of Python's `repr` and of Rust's `Debug`.
pub(super) fn all(text: &str) -> BTreeSet<String> {
    let json = serde_json::Value::from(text).to_string();
    let json = unquoted(&json);
    let mut forms = BTreeSet::from([
        text.to_owned(),
        json.to_owned(),
        // Python's JSON is ASCII, and Go's is safe in HTML.
        json_escaping(json, |c| c > '~'),
        json_escaping(json, |c| matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}')),
        unquoted(&format!("{text:?}")).to_owned(),
    ]);
    let pythons = [
        python(text.chars(), |c| c.escape_debug().len() > 1),
        python(text.chars(), |_| true),
        python(text.bytes().map(char::from), |_| true),
    ];
    for form in pythons {
        // Whether Python escapes an apostrophe depends on the rest of the string that holds it.
        forms.extend([form.replace('\'', r"\'"), form]);
    }
    forms
}

fn unquoted(quoted: &str) -> &str {
    &quoted[1..quoted.len() - 1]
}

fn json_escaping(json: &str, escapes: fn(char) -> bool) -> String {
    let mut form = String::new();
    for c in json.chars() {
        match escapes(c) {
            true => form.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
            false => form.push(c),
        }
    }
    form
}

/// `escapes` decides for what is not printable ASCII, and so tells `repr` from `ascii`.
fn python(text: impl Iterator<Item = char>, escapes: fn(char) -> bool) -> String {
    let mut form = String::new();
    for c in text {
        match (c, u32::from(c)) {
            ('\\' | '\n' | '\r' | '\t', _) => form.extend(c.escape_default()),
            _ if (' '..='~').contains(&c) || !escapes(c) => form.push(c),
            (_, code @ ..=0xff) => form.push_str(&format!("\\x{code:02x}")),
            (_, code @ ..=0xffff) => form.push_str(&format!("\\u{code:04x}")),
            (_, code) => form.push_str(&format!("\\U{code:08x}")),
        }
    }
    form
}
