//! Property diffs. JSON and YAML inside strings are compared by structure, and other long text line by line.

use anstyle::Style;
use purlin_model::json::Secrets;
use purlin_model::{ChangeKind, Op, Properties, PropertyPath, Segment, Step, Value, diff};
use similar::{ChangeTag, TextDiff};

use super::values;
use crate::ui::mask;
use crate::ui::text::{DIM, GREEN, PLAIN, RED, Text, YELLOW};

/// `old → new` up to this long stays on one line.
const SIDE_BY_SIDE: usize = 70;

/// What a [`Line`] says about its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sign {
    Added,
    Removed,
    Changed,
    Context,
}

impl Sign {
    pub(super) fn symbol(self) -> char {
        match self {
            Self::Added => '+',
            Self::Removed => '-',
            Self::Changed => '~',
            Self::Context => ' ',
        }
    }

    fn style(self) -> Style {
        match self {
            Self::Added => GREEN,
            Self::Removed => RED,
            Self::Changed => YELLOW,
            Self::Context => DIM,
        }
    }
}

/// One line of a diff.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub depth: usize,
    pub sign: Sign,
    pub content: String,
}

impl Line {
    pub(super) fn text(&self) -> Text {
        let content = if self.sign == Sign::Changed { PLAIN } else { self.sign.style() };
        let sign = format!("{}{} ", "    ".repeat(self.depth), self.sign.symbol());
        Text::styled(self.sign.style(), sign).with(content, &self.content)
    }
}

/// The lines for the properties that a step changes.
pub(super) fn of_step(step: &Step, secrets: Secrets) -> Vec<Line> {
    let (Some(old), Some(new)) = (&step.old, &step.new) else { return Vec::new() };
    // A refresh names outputs only where the inputs that describe the object are as they were.
    let of_outputs = step.op == Op::Refresh && diff::same_properties(&old.inputs, &new.inputs);
    let (before, after) = if of_outputs { (&old.outputs, &new.outputs) } else { (&old.inputs, &new.inputs) };
    let mut changes = if step.changes.is_empty() { diff::between(before, after) } else { step.changes.clone() };
    changes.iter_mut().for_each(|change| change.path = up_to_secret(&change.path, [before, after], secrets));
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    changes.dedup_by(|a, b| a.path == b.path);

    let mut writer = Writer { lines: Vec::new(), secrets, hidden: &new.hide_diffs };
    // A change to the object as a whole has no property to show.
    for change in changes.iter().filter(|change| change.path.root_key().is_some_and(|key| !values::is_internal(key))) {
        // A provider may compare the new inputs with the object as it was last read.
        let observed = || {
            let is_plain = up_to_secret(&change.path, [&old.outputs], secrets) == change.path;
            change.path.find(&old.outputs).filter(|_| is_plain && change.kind != ChangeKind::Add)
        };
        let value = change.path.find(after);
        let declared = change.path.find(before);
        let unchanged = declared.zip(value).is_some_and(|(declared, value)| diff::same(declared, value));
        let previous = if declared.is_none() || unchanged { observed().or(declared) } else { declared };
        writer.change(0, &change.path, previous, value);
    }
    writer.lines
}

/// Every property, with the same sign.
pub(super) fn listing(sign: Sign, properties: &Properties, secrets: Secrets) -> Vec<Line> {
    let mut writer = Writer { lines: Vec::new(), secrets, hidden: &[] };
    values::fields(properties).for_each(|(key, value)| writer.value(0, sign, &key, value));
    writer.lines
}

/// The lines for whatever differs between two sets of properties.
pub(super) fn between(old: &Properties, new: &Properties, secrets: Secrets) -> Vec<Line> {
    let mut writer = Writer { lines: Vec::new(), secrets, hidden: &[] };
    writer.objects(0, &PropertyPath::default(), old, new);
    writer.lines
}

/// The part of `path` that is not inside a secret, whose keys may be secret too.
pub(super) fn up_to_secret<const N: usize>(
    path: &PropertyPath,
    sides: [&Properties; N],
    secrets: Secrets,
) -> PropertyPath {
    let mut prefixes = (1..path.segments().len()).map(|length| path.segments()[..length].iter().cloned().collect());
    let is_secret = |prefix: &PropertyPath| sides.iter().any(|side| prefix.find(side).is_some_and(Value::is_secret));
    prefixes.find(|prefix| secrets == Secrets::Masked && is_secret(prefix)).unwrap_or_else(|| path.clone())
}

struct Writer<'a> {
    lines: Vec<Line>,
    secrets: Secrets,
    hidden: &'a [PropertyPath],
}

impl Writer<'_> {
    fn line(&mut self, depth: usize, sign: Sign, content: impl Into<String>) {
        self.lines.push(Line { depth, sign, content: content.into() });
    }

    fn value(&mut self, depth: usize, sign: Sign, label: &str, value: &Value) {
        for line in values::labelled(label, value, self.secrets) {
            self.line(depth, sign, line);
        }
    }

    fn change(&mut self, depth: usize, path: &PropertyPath, old: Option<&Value>, new: Option<&Value>) {
        let label = values::name(&path.to_string());
        if depth == 0 && self.hidden.iter().any(|hidden| hidden.covers(path)) {
            return self.line(depth, Sign::Changed, format!("{label} (hidden)"));
        }
        match (old.filter(|old| !old.is_null()), new.filter(|new| !new.is_null())) {
            (None, None) => self.line(depth, Sign::Changed, label),
            (None, Some(new)) => self.value(depth, Sign::Added, &label, new),
            (Some(old), None) => self.value(depth, Sign::Removed, &label, old),
            (Some(old), Some(new)) => self.update(depth, path, &label, old, new),
        }
    }

    fn update(&mut self, depth: usize, path: &PropertyPath, label: &str, old: &Value, new: &Value) {
        // A value that has just become secret was much the same a moment ago.
        if self.secrets == Secrets::Masked && (old.is_secret() || new.is_secret()) {
            let new = if new.is_unknown() { "[unknown]" } else { mask::HIDDEN };
            return self.line(depth, Sign::Changed, format!("{label}: {} → {new}", mask::HIDDEN));
        }
        match (old.unmarked(), new.unmarked()) {
            _ if diff::same(old, new) => self.line(depth, Sign::Changed, label),
            (Value::Object(old), Value::Object(new)) => self.objects(depth, path, old, new),
            (Value::Array(old), Value::Array(new)) => {
                for index in 0..old.len().max(new.len()) {
                    self.unless_same(depth, &path.index(index), old.get(index), new.get(index));
                }
            }
            (Value::String(old), Value::String(new)) if self.strings(depth, label, old, new) => {}
            _ => self.side_by_side(depth, label, old, new),
        }
    }

    fn objects(&mut self, depth: usize, path: &PropertyPath, old: &Properties, new: &Properties) {
        let keys: std::collections::BTreeSet<_> = old.keys().chain(new.keys()).collect();
        for key in keys.into_iter().filter(|key| !values::is_internal(key)) {
            self.unless_same(depth, &path.join(Segment::Key(key.clone())), old.get(key), new.get(key));
        }
    }

    fn unless_same(&mut self, depth: usize, path: &PropertyPath, old: Option<&Value>, new: Option<&Value>) {
        if !diff::same(old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null)) {
            self.change(depth, path, old, new);
        }
    }

    fn side_by_side(&mut self, depth: usize, label: &str, old: &Value, new: &Value) {
        let (before, after) = (values::inline(old, self.secrets), values::inline(new, self.secrets));
        if label.len() + before.len() + after.len() <= SIDE_BY_SIDE {
            self.line(depth, Sign::Changed, format!("{label}: {before} → {after}"));
        } else {
            self.value(depth, Sign::Removed, label, old);
            self.value(depth, Sign::Added, label, new);
        }
    }

    /// Compares documents and text of several lines. Returns false for strings that are neither.
    fn strings(&mut self, depth: usize, label: &str, old: &str, new: &str) -> bool {
        let is_long = old.trim_end().contains('\n') || new.trim_end().contains('\n');
        let documents = match (json(old), json(new)) {
            (Some(old), Some(new)) => Some(("JSON", old, new)),
            _ if is_long => yaml(old).zip(yaml(new)).map(|(old, new)| ("YAML", old, new)),
            _ => None,
        };
        match documents {
            Some((format, old, new)) if !diff::same(&old, &new) => {
                self.line(depth, Sign::Changed, format!("{label} ({format}):"));
                self.update(depth + 1, &PropertyPath::default(), "document", &old, &new);
            }
            Some(("JSON", ..)) => self.line(depth, Sign::Changed, format!("{label} (JSON): only the layout differs")),
            _ if is_long => {
                self.line(depth, Sign::Changed, format!("{label}:"));
                self.text(depth + 1, &mask::apply(old), &mask::apply(new));
            }
            _ => return false,
        }
        true
    }

    fn text(&mut self, depth: usize, old: &str, new: &str) {
        let differences = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
        for (index, hunk) in differences.grouped_ops(2).iter().enumerate() {
            if index > 0 {
                self.line(depth, Sign::Context, "…");
            }
            for change in hunk.iter().flat_map(|op| differences.iter_changes(op)) {
                let sign = match change.tag() {
                    ChangeTag::Equal => Sign::Context,
                    ChangeTag::Delete => Sign::Removed,
                    ChangeTag::Insert => Sign::Added,
                };
                self.line(depth, sign, change.value().trim_end_matches(['\r', '\n']));
            }
        }
    }
}

fn json(text: &str) -> Option<Value> {
    structured(serde_json::from_str(text).ok()?)
}

fn yaml(text: &str) -> Option<Value> {
    let mut documents: Vec<serde_json::Value> = serde_saphyr::from_multiple(text).ok()?;
    structured(if documents.len() == 1 { documents.pop()? } else { documents.into() })
}

fn structured(document: serde_json::Value) -> Option<Value> {
    (document.is_object() || document.is_array()).then(|| document.into())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use purlin_model::{PropertyChange, ResourceKind, ResourceState};
    use serde_json::json;

    use super::*;

    fn shown(lines: &[Line]) -> String {
        Text::lines(lines.iter().map(Line::text)).render(false)
    }

    fn compare(old: impl Into<Value>, new: impl Into<Value>) -> String {
        let properties = |value| Properties::from([("p".to_owned(), value)]);
        shown(&between(&properties(old.into()), &properties(new.into()), Secrets::Masked))
    }

    #[test]
    fn nested_changes_are_named_by_path() {
        let old = json!({"tags": {"a": "1", "b": "2"}, "ports": [80]});
        let new = json!({"tags": {"a": "9", "c": "3"}, "ports": [80, {"port": 443}]});
        insta::assert_snapshot!(compare(old, new), @r#"
        + p.ports[1]: {port: 443}
        ~ p.tags.a: "1" → "9"
        - p.tags.b: "2"
        + p.tags.c: "3"
        "#);
    }

    #[test]
    fn json_in_a_string_is_compared_by_structure() {
        insta::assert_snapshot!(compare(r#"{"a":[{"b":1}],"c":2}"#, r#"{"c": 2, "a": [{"b": 3}]}"#), @r"
        ~ p (JSON):
            ~ a[0].b: 1 → 3
        ");
        assert_eq!(compare(r#"{"a":1,"b":2}"#, r#"{ "b": 2, "a": 1 }"#), "~ p (JSON): only the layout differs");
    }

    #[test]
    fn yaml_in_a_string_is_compared_by_structure() {
        insta::assert_snapshot!(compare("a:\n  b: 1\nc: x\n", "c: x\na: {b: 2}\n"), @r"
        ~ p (YAML):
            ~ a.b: 1 → 2
        ");
    }

    #[test]
    fn other_text_is_compared_by_line() {
        insta::assert_snapshot!(compare("set -e\ncd /\nls\nid\nmake\n", "set -e\ncd /\nls\nid\nmake all\n"), @r"
        ~ p:
              ls
              id
            - make
            + make all
        ");
    }

    #[test]
    fn a_secret_on_either_side_hides_both() {
        assert_eq!(compare("old", Value::from("new").secret()), "~ p: [secret] → [secret]");
        assert_eq!(compare(Value::from("old").secret(), "new"), "~ p: [secret] → [secret]");
        assert_eq!(compare(Value::Null, Value::Unknown.secret()), "+ p: [unknown]");
    }

    #[test]
    fn a_providers_path_into_a_secret_stops_at_the_secret() {
        let urn: purlin_model::Urn = "urn:pulumi:s::p::a:b:C::n".parse().unwrap();
        let state = |text: &str| {
            let inputs = Properties::from([("env".to_owned(), Value::object([("KEY", text.into())]).secret())]);
            Some(Arc::new(ResourceState { inputs, ..ResourceState::new(urn.clone(), ResourceKind::Managed) }))
        };
        let change = PropertyChange { path: "env.KEY".parse().unwrap(), kind: ChangeKind::Update, replaces: false };
        let step = Step { changes: vec![change], ..Step::new(Op::Update, urn.clone(), state("a"), state("b")) };
        assert_eq!(shown(&of_step(&step, Secrets::Masked)), "~ env: [secret] → [secret]");
        assert_eq!(shown(&of_step(&step, Secrets::Shown)), r#"~ env.KEY: "a" → "b""#);
    }
}
