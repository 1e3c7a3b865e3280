//! Rewrites only those parts of a YAML text whose values changed, so that comments, order and quoting survive.
//!
//! Nothing here needs to be right for every YAML construct: the caller parses the result and compares.

use std::ops::Range;

use super::node::{Entry, Kind, Layout, Node, Position};
use super::render::{self, Context};

/// The text of `old`, changed as little as possible to mean `new`.
pub(super) fn rewrite(text: &str, old: &Node, new: &Node) -> String {
    let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let mut editor = Editor { text, line_starts, splices: Vec::new() };
    editor.root(old, new);
    // The sort is stable, so of two insertions at one place the inner one, found first, stays first.
    editor.splices.sort_by_key(|(range, _)| range.start);
    let (mut result, mut copied) = (String::new(), 0);
    for (range, replacement) in editor.splices {
        result.push_str(text.get(copied..range.start).unwrap_or_default());
        result.push_str(&replacement);
        copied = copied.max(range.end);
    }
    result.push_str(&text[copied..]);
    result
}

struct Editor<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
    splices: Vec<(Range<usize>, String)>,
}

impl Editor<'_> {
    fn root(&mut self, old: &Node, new: &Node) {
        if old.is_null() {
            let end = self.text.len();
            self.splices.push((end..end, render::block(new, 0) + "\n"));
        } else if !self.edit_inside(old, new) {
            self.replace(old, render::block(new, 0));
        }
    }

    /// Edits a block collection child by child. False if it has to be replaced whole.
    fn edit_inside(&mut self, old: &Node, new: &Node) -> bool {
        if old.layout != Layout::Block || !render::has_children(new) {
            return false;
        }
        match (&old.kind, &new.kind) {
            (Kind::Map(before), Kind::Map(after)) => self.edit_map(old, before, after),
            (Kind::List(before), Kind::List(after)) => self.edit_list(old, before, after),
            _ => false,
        }
    }

    fn edit_map(&mut self, map: &Node, before: &[Entry], after: &[Entry]) -> bool {
        let find = |entries: &'_ [Entry], key: &str| entries.iter().position(|entry| &*entry.key == key);
        let removed: Vec<&Entry> = before.iter().filter(|entry| find(after, &entry.key).is_none()).collect();
        if !self.remove_entries(&removed) {
            return false;
        }
        let first = before.iter().find(|entry| !entry.merged).map_or(map.position, |entry| entry.position);
        let indent = first.column as usize - 1;
        let mut added = Vec::new();
        for entry in after {
            match find(before, &entry.key).map(|index| &before[index]) {
                Some(old) if old.value == entry.value => {}
                Some(old) if !old.merged => self.edit_entry(old, &entry.value),
                _ => added.push(render::entry(&entry.key, &entry.value, indent)),
            }
        }
        self.append(map, indent, &added);
        true
    }

    /// False if an entry shares its line with what introduces the map. A merged entry cannot be removed at all.
    fn remove_entries(&mut self, entries: &[&Entry]) -> bool {
        let own: Vec<_> = entries.iter().filter(|entry| !entry.merged).collect();
        let removable = own.iter().all(|entry| self.starts_line(self.offset(entry.position)));
        for entry in own.into_iter().filter(|_| removable) {
            self.remove_lines(self.offset(entry.position), self.end_of(&entry.value));
        }
        removable
    }

    fn edit_entry(&mut self, entry: &Entry, new: &Node) {
        let old = &entry.value;
        if self.edit_inside(old, new) || self.replace_inline(old, new, entry.position) {
            return;
        }
        let key = self.offset(entry.position);
        let Some(colon) = self.colon_after(key) else { return };
        if let (Layout::Block, Some(entries), Some([])) = (old.layout, old.entries(), new.entries())
            && self.remove_entries(&entries.iter().collect::<Vec<_>>())
        {
            return self.splices.push((colon + 1..colon + 1, " {}".into()));
        }
        let end = self.end_of(old).max(colon + 1);
        let mut value = render::after_colon(new, entry.position.column as usize - 1);
        let key_line_end = self.line_end(colon);
        // A comment beside the key stays beside it when the value moves to or from the lines below.
        let beside = if end <= key_line_end { end..key_line_end } else { colon + 1..key_line_end };
        let comment = self.text[beside.clone()].find(" #").map_or("", |at| &self.text[beside.start + at..beside.end]);
        value.insert_str(value.find('\n').unwrap_or(value.len()), comment);
        self.splices.push((colon + 1..end.max(key_line_end), value));
    }

    /// Swaps one value on a line for another, leaving what surrounds it.
    fn replace_inline(&mut self, old: &Node, new: &Node, owner: Position) -> bool {
        let is_omitted = old.position == owner || old.end == Position::default();
        let stays_flow = render::has_children(old) && old.layout == Layout::Inline;
        if is_omitted || old.layout == Layout::Block || (render::has_children(new) && !stays_flow) {
            return false;
        }
        self.replace(old, render::inline(new, Context::Block));
        true
    }

    /// Leaves a value with comments between its brackets alone, so that the edit is refused.
    fn replace(&mut self, old: &Node, text: String) {
        let range = self.offset(old.position)..self.end_of(old);
        let written = self.text.get(range.clone()).unwrap_or_default();
        let has_comment = written.contains('\n') && (written.contains(" #") || written.contains("\n#"));
        if !(has_comment && old.layout == Layout::Inline) {
            self.splices.push((range, text));
        }
    }

    fn edit_list(&mut self, list: &Node, before: &[Node], after: &[Node]) -> bool {
        let Some(dashes) = before.iter().map(|item| self.dash_before(item)).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let Some(indent) = dashes.first().map(|&dash| dash - self.line_start(dash)) else { return false };
        let mut wanted = after.iter().peekable();
        let mut surplus = before.len().saturating_sub(after.len());
        for (old, dash) in before.iter().zip(dashes) {
            if wanted.next_if(|new| *new == old).is_some() {
                continue;
            }
            if surplus > 0 {
                surplus -= 1;
                self.remove_lines(dash, self.end_of(old));
            } else if let Some(new) = wanted.next()
                && !self.edit_inside(old, new)
                && !self.replace_inline(old, new, Position::default())
            {
                self.splices.push((dash..self.end_of(old), render::item(new, indent)));
            }
        }
        let added: Vec<String> = wanted.map(|item| render::item(item, indent)).collect();
        self.append(list, indent, &added);
        true
    }

    fn append(&mut self, collection: &Node, indent: usize, children: &[String]) {
        let at = (self.line_end(self.end_of(collection)) + 1).min(self.text.len());
        self.splices.extend(children.iter().map(|child| (at..at, format!("{:indent$}{child}\n", ""))));
    }

    fn remove_lines(&mut self, start: usize, end: usize) {
        let range = self.line_start(start)..(self.line_end(end) + 1).min(self.text.len());
        self.splices.push((range, String::new()));
    }

    /// The `-` that introduces a list item, if it is first on the item's own line.
    fn dash_before(&self, item: &Node) -> Option<usize> {
        let start = self.offset(item.position);
        let line = self.line_start(start);
        let lead = &self.text[line..start];
        (lead.trim() == "-" && item.end != Position::default()).then(|| line + lead.len() - lead.trim_start().len())
    }

    /// The colon that ends the key at `key`.
    fn colon_after(&self, key: usize) -> Option<usize> {
        let rest = &self.text[key..];
        let skip = quoted_length(rest).unwrap_or(0);
        let ends_key = |at: &usize| *at >= skip && rest[at + 1..].starts_with([' ', '\t', '\n']);
        rest.match_indices(':').map(|(at, _)| at).find(ends_key).map(|at| key + at)
    }

    fn offset(&self, position: Position) -> usize {
        let Some(&line) = self.line_starts.get((position.line as usize).wrapping_sub(1)) else {
            return self.text.len();
        };
        let column = self.text[line..].char_indices().nth(position.column as usize - 1);
        column.map_or(self.text.len(), |(at, _)| line + at)
    }

    /// Just after a node's last visible character. The parser counts in the blank lines after a block scalar, and the
    /// comment after a quoted one.
    fn end_of(&self, node: &Node) -> usize {
        let start = self.offset(node.position);
        if node.text().is_some()
            && node.layout == Layout::Inline
            && let Some(length) = quoted_length(&self.text[start..])
        {
            return start + length;
        }
        self.text[..self.offset(node.end)].trim_end_matches([' ', '\t', '\n']).len()
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |at| at + 1)
    }

    fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |at| offset + at)
    }

    fn starts_line(&self, offset: usize) -> bool {
        self.text[self.line_start(offset)..offset].trim().is_empty()
    }
}

/// The length of the quoted scalar that `text` starts with, if it does.
fn quoted_length(text: &str) -> Option<usize> {
    let mut characters = text.char_indices().peekable();
    let (_, quote) = characters.next().filter(|(_, c)| matches!(c, '"' | '\''))?;
    loop {
        match characters.next()? {
            (_, '\\') if quote == '"' => _ = characters.next(),
            (_, '\'') if quote == '\'' && characters.next_if(|(_, c)| *c == '\'').is_some() => {}
            (at, c) if c == quote => return Some(at + 1),
            _ => {}
        }
    }
}
