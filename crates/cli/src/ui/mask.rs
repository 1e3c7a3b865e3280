//! Hides the text of known secrets wherever it turns up without its mark: in a provider's error, in what a program
//! prints, in a value that was copied.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use parking_lot::RwLock;

use super::spelling;

/// What stands in for a secret.
pub const HIDDEN: &str = "[secret]";

/// Shorter secrets are hidden only where they are marked: masking `1` or `true` everywhere would garble the output,
/// and give the secret away by doing so.
pub const SHORTEST: usize = 6;

static KNOWN: RwLock<Secrets> = RwLock::new(Secrets::new());

/// From now on, `secret` is hidden in every message that this process prints.
pub fn learn(secret: &str) {
    KNOWN.write().learn(secret);
}

/// `text` with every known secret hidden.
pub fn apply(text: &str) -> Cow<'_, str> {
    KNOWN.read().hide(text)
}

/// As [`apply`], but with no answer where that would have to wait.
pub(super) fn try_apply(text: &str) -> Option<Cow<'_, str>> {
    Some(KNOWN.try_read()?.hide(text))
}

struct Secrets {
    /// Each form of each secret, by its first bytes, so that the cost of masking hardly grows with their number.
    forms: BTreeMap<[u8; SHORTEST], BTreeSet<String>>,
    /// A secret passes by in many events, and its forms are worked out once.
    learned: BTreeSet<String>,
}

impl Secrets {
    const fn new() -> Self {
        Self { forms: BTreeMap::new(), learned: BTreeSet::new() }
    }

    /// Learns the secret, and each long line, since output is masked line by line. It may be quoted twice, as when an
    /// exception holds a JSON document.
    fn learn(&mut self, secret: &str) {
        if secret.len() < SHORTEST || !self.learned.insert(secret.to_owned()) {
            return;
        }
        let whole = BTreeSet::from([secret, secret.trim()]).into_iter().filter(|text| text.len() >= SHORTEST);
        let quoted = whole.flat_map(spelling::all).flat_map(|once| spelling::all(&once));
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= 2 * SHORTEST);
        for form in quoted.chain(lines.flat_map(spelling::all)).chain(spelling::encoded(secret)) {
            let form = form.trim();
            if let Some(start) = form.as_bytes().first_chunk() {
                self.forms.entry(*start).or_default().insert(form.to_owned());
            }
        }
    }

    fn longest_at(&self, text: &[u8]) -> Option<usize> {
        let candidates = self.forms.get(text.first_chunk()?)?;
        candidates.iter().filter(|secret| text.starts_with(secret.as_bytes())).map(String::len).max()
    }

    fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.forms.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut masked = String::new();
        let mut done = 0;
        for (start, _) in text.char_indices() {
            let Some(length) = self.longest_at(&text.as_bytes()[start..]) else { continue };
            if start >= done {
                masked.push_str(&text[done..start]);
                masked.push_str(HIDDEN);
            }
            done = done.max(start + length);
        }
        if done == 0 { Cow::Borrowed(text) } else { Cow::Owned(masked + &text[done..]) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hide(secrets: &[&str], text: &str) -> String {
        let mut known = Secrets::new();
        secrets.iter().for_each(|secret| known.learn(secret));
        known.hide(text).into_owned()
    }

    #[test]
    fn hides_every_occurrence() {
        assert_eq!(hide(&["hunter2é"], "é hunter2é, hunter2é!"), "é [secret], [secret]!");
    }

    #[test]
    fn overlapping_secrets_leave_nothing_behind() {
        assert_eq!(hide(&["abcdefgh", "efghijkl", "abcdef"], "<abcdefghijkl>"), "<[secret]>");
    }

    #[test]
    fn hides_a_secret_inside_json_and_line_by_line() {
        let key = "first line of a key\nsecond \"line\" of it";
        assert_eq!(hide(&[key], &serde_json::json!({ "key": key }).to_string()), r#"{"key":"[secret]"}"#);
        assert_eq!(hide(&[key], "got first line of a key"), "got [secret]");
    }

    #[test]
    fn hides_a_secret_however_it_is_quoted() {
        let forms = [
            r#"Sup3r"sec\\ret-é"#,
            r#"Sup3r"sec\\ret-\xe9"#,
            r#"Sup3r"sec\\ret-\xc3\xa9"#,
            r#"Sup3r\"sec\\ret-\u00e9"#,
            r#"Sup3r\\"sec\\\\ret-\\u00e9"#,
            r"it\'s <🔑>\x01",
            r"it's <\U0001f511>\x01",
            r"it's <\ud83d\udd11>\u0001",
            r"it's \u003c🔑\u003e\u0001",
        ];
        for form in forms {
            assert_eq!(hide(&[r#"Sup3r"sec\ret-é"#, "it's <🔑>\u{1}"], form), HIDDEN, "{form}");
        }
        assert_eq!(hide(&["é"], r"caf\u00e9"), r"caf\u00e9");
    }

    #[test]
    fn hides_a_secret_in_a_url_and_in_base64() {
        for form in ["p%40ss%20w%2Frd%21", "p%40ss+w%2Frd%21", "p%40ss%20w/rd%21", "cEBzcyB3L3JkIQ=="] {
            assert_eq!(hide(&["p@ss w/rd!"], form), HIDDEN, "{form}");
        }
        assert_eq!(hide(&["p@ss w/rd!"], "Basic dXNlcjpwQHNzIHcvcmQh"), "Basic dXNlcjpw[secret]");
    }

    #[test]
    fn leaves_short_values_alone() {
        assert_eq!(hide(&["true", ""], "true story"), "true story");
    }
}
