//! The parts of a run's report: the tree of changes, the outputs and the summary.

use std::collections::{BTreeMap, HashMap, HashSet};

use purlin_model::json::Secrets;
use purlin_model::{Config, Mode, Properties, Step, Urn};

use super::changes::{Action, Change, Outputs, Record};
use super::diff::{self, Line, Sign};
use super::{reasons, values};
use crate::ui::text::{BOLD, DIM, PLAIN, RED, Text, YELLOW, counted};

/// Without `--diff`, one resource's diff stops after this many lines.
const BRIEF_DIFF: usize = 30;

/// Types line up in a column, unless a name would push it further right than this.
const TYPE_COLUMN: usize = 44;

/// How much a report shows.
#[derive(Clone, Copy, Debug)]
pub struct Detail {
    /// Whether diffs are complete, with the properties of what is created and deleted.
    pub full: bool,
    pub sames: bool,
    pub urns: bool,
    pub secrets: Secrets,
    /// The width of the terminal, if that is where the report goes.
    pub columns: Option<usize>,
}

/// The changes in a preview, under their parents. It is empty if there is nothing to show.
pub fn tree(record: &Record, detail: Detail) -> Vec<Text> {
    let mut changes = record.changes();
    changes.sort_by(|a, b| (a.urn().type_name(), a.urn().name()).cmp(&(b.urn().type_name(), b.urn().name())));
    let tree = Tree::new(&changes, detail);
    let mut rows = Vec::new();
    for root in tree.children.get(&None).into_iter().flatten() {
        tree.draw(root, "", "", &mut rows);
    }
    let column = rows.iter().map(|row| row.label.width()).filter(|width| *width <= TYPE_COLUMN).max().unwrap_or(0);
    let lines = |row: Row<'_>| {
        std::iter::once(with_kind(row.label.padded(column).then("  "), row.urn, Text::default(), detail))
            .chain(row.below)
    };
    rows.into_iter().flat_map(lines).collect()
}

struct Row<'a> {
    label: Text,
    urn: &'a Urn,
    below: Vec<Text>,
}

struct Tree<'a> {
    /// The changes to show, by the change that they are shown under.
    children: HashMap<Option<&'a Urn>, Vec<&'a Change>>,
    /// A URN may have several changes. Its children go under this one.
    principal: HashMap<&'a Urn, &'a Change>,
    detail: Detail,
}

impl<'a> Tree<'a> {
    fn new(changes: &'a [Change], detail: Detail) -> Self {
        let principal: HashMap<_, _> = changes.iter().map(|change| (change.urn(), change)).collect();
        let parent = |change: &'a Change| change.state()?.parent.as_ref().filter(|urn| principal.contains_key(urn));
        let matters = |change: &Change| detail.sames || change.is_notable();
        let mut ancestors = HashSet::new();
        for change in changes.iter().filter(|change| matters(change)) {
            let mut next = parent(change);
            while let Some(urn) = next.filter(|urn| ancestors.insert(*urn)) {
                next = parent(principal[urn]);
            }
        }
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for change in changes.iter().filter(|change| matters(change) || ancestors.contains(change.urn())) {
            children.entry(parent(change)).or_default().push(change);
        }
        Self { children, principal, detail }
    }

    fn draw(&self, change: &'a Change, branch: &str, trunk: &str, rows: &mut Vec<Row<'a>>) {
        let is_principal = std::ptr::eq(self.principal[change.urn()], change);
        let children = self.children.get(&Some(change.urn())).filter(|_| is_principal).map_or(&[][..], Vec::as_slice);
        let margin = Text::styled(DIM, format!("{trunk}{}   ", if children.is_empty() { ' ' } else { '│' }));
        rows.push(Row {
            label: Text::styled(DIM, branch).then(label(change)),
            urn: change.urn(),
            below: details(&change.step, self.detail).into_iter().map(|line| margin.clone().then(line)).collect(),
        });
        for (index, child) in children.iter().enumerate() {
            let (branch, rest) = if index + 1 == children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            self.draw(child, &format!("{trunk}{branch}"), &format!("{trunk}{rest}"), rows);
        }
    }
}

fn label(change: &Change) -> Text {
    let name = values::name(change.urn().name());
    let wording = change.action.wording();
    match (change.doubt(), change.action) {
        (Some(doubt), _) => Text::styled(YELLOW, format!("? {doubt} ")).with(BOLD, name),
        (None, Action::Same) => Text::from(name),
        (None, _) => Text::styled(wording.style, format!("{} {} ", wording.symbol, wording.planned)).with(BOLD, name),
    }
}

/// What follows a resource's name: its type, or its whole URN.
pub(super) fn kind(urn: &Urn, detail: Detail) -> String {
    values::name(if detail.urns { urn.as_str() } else { urn.type_name() })
}

/// A line with a resource's [`kind`] in it. Where the terminal would break it, the type loses its package and module.
pub(super) fn with_kind(before: Text, urn: &Urn, after: Text, detail: Detail) -> Text {
    let line = |kind: String| before.clone().with(DIM, kind).then(after.clone());
    let whole = line(kind(urn, detail));
    let overflows = detail.columns.is_some_and(|columns| whole.width() > columns);
    if overflows && !detail.urns { line(values::name(urn.token().name())) } else { whole }
}

/// What goes under a resource: the reasons for its step, and its diff.
pub fn details(step: &Step, detail: Detail) -> Vec<Text> {
    let style = if step.doubt.is_some() { YELLOW } else { Action::of(step).wording().style };
    let reasons = reasons::of(step).into_iter().map(|reason| Text::styled(style, reason));
    reasons.chain(properties(step, detail).iter().map(Line::text)).collect()
}

/// A step's diff, at the length that was asked for.
pub(super) fn properties(step: &Step, detail: Detail) -> Vec<Line> {
    let mut lines = match (Action::of(step), &step.old, &step.new) {
        (Action::Update | Action::Replace | Action::Drift, ..) => diff::of_step(step, detail.secrets),
        (Action::Import, ..) if !step.changes.is_empty() => diff::of_step(step, detail.secrets),
        (Action::Create | Action::Import, _, Some(new)) if detail.full => {
            diff::listing(Sign::Added, &new.inputs, detail.secrets)
        }
        (Action::Delete, Some(old), _) if detail.full && step.replacement.is_none() => {
            diff::listing(Sign::Removed, &old.inputs, detail.secrets)
        }
        _ => Vec::new(),
    };
    if !detail.full && lines.len() > BRIEF_DIFF + 1 {
        let rest = counted(lines.split_off(BRIEF_DIFF).len(), "more line");
        lines.push(Line { depth: 0, sign: Sign::Context, content: format!("… {rest}; --diff shows them") });
    }
    lines
}

/// The stack's outputs: what would change in a preview, and all of them after an update.
pub(super) fn outputs(outputs: &Outputs, mode: Mode, secrets: Secrets) -> Vec<Text> {
    let lines: Vec<Text> = match mode {
        Mode::Preview => diff::between(&outputs.old, &outputs.new, secrets).iter().map(Line::text).collect(),
        Mode::Apply => listing(&outputs.new, secrets).into_iter().map(Text::from).collect(),
    };
    let heading = (!lines.is_empty()).then(|| Text::styled(BOLD, "Outputs:"));
    heading.into_iter().chain(lines.into_iter().map(|line| Text::from("  ").then(line))).collect()
}

/// The stack's config, and a blank line.
pub(super) fn config(config: &Config, secrets: Secrets) -> Vec<Text> {
    let settings = config.0.iter().map(|(key, setting)| (key.clone(), setting.to_value())).collect();
    let lines = listing(&settings, secrets).into_iter().map(|line| Text::from(format!("  {line}")));
    [Text::styled(BOLD, "Config:")].into_iter().chain(lines).chain([Text::default()]).collect()
}

fn listing(properties: &Properties, secrets: Secrets) -> Vec<String> {
    properties.iter().flat_map(|(key, value)| values::labelled(&values::name(key), value, secrets)).collect()
}

/// The counts on one line: `2 to create, 1 to delete, 7 unchanged`.
pub fn summary(record: &Record, mode: Mode) -> Text {
    let mut certain = BTreeMap::new();
    let mut doubtful = BTreeMap::new();
    for change in record.changes() {
        match change.doubt() {
            Some(doubt) => *doubtful.entry(doubt).or_insert(0) += 1,
            None => *certain.entry(change.action).or_insert(0) += 1,
        }
    }
    let unchanged = certain.remove(&Action::Same).map(|count| (PLAIN, count, "unchanged"));
    let certain = certain.into_iter().map(|(action, count)| {
        let wording = action.wording();
        (wording.style, count, if mode == Mode::Preview { wording.pending } else { wording.done })
    });
    let doubtful = doubtful.into_iter().map(|(label, count)| (YELLOW, count, label));
    let failed = (record.failures > 0).then_some((RED, record.failures, "failed"));
    let parts = certain.chain(doubtful).chain(failed).chain(unchanged);
    let parts = parts.map(|(style, count, words)| Text::styled(style, format!("{count} {words}")));
    parts.reduce(|line, part| line.then(", ").then(part)).unwrap_or_else(|| "none".into())
}
