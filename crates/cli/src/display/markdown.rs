//! A preview as Markdown, for a pull request. Whatever a user named or wrote goes inside code, where it stays text.

use purlin_model::{Diagnostic, Mode, Severity};

use super::changes::Record;
use super::diff::{self, Line};
use super::report::{self, Detail};
use super::{advice, reasons, values};
use crate::ui::{self, Text};

/// The whole document. `problems` are the run's warnings and errors.
pub(super) fn render(stack: &str, record: &Record, problems: &[Diagnostic], detail: Detail, outputs: bool) -> String {
    let failed = problems.iter().any(|problem| problem.severity == Severity::Error);
    let mut blocks = vec![format!("### Preview of {}", code(stack))];
    blocks.push(match failed {
        true => "**The preview failed.**".to_owned(),
        false => format!("**Resources:** {}", report::summary(record, Mode::Preview).render(false)),
    });
    let advice = if failed { Vec::new() } else { advice::on(&record.changes()) };
    blocks.extend(problems.iter().chain(&advice).map(|problem| fenced("text", &ui::describe(problem).render(false))));
    if !failed {
        blocks.extend(resources(record, detail));
    }
    if let Some(changed) = record.outputs.as_ref().filter(|_| outputs && !failed && record.changes_outputs()) {
        blocks.push("**Outputs**".to_owned());
        blocks.push(fenced_diff(&diff::between(&changed.old, &changed.new, detail.secrets)));
    }
    blocks.join("\n\n")
}

fn resources(record: &Record, detail: Detail) -> Vec<String> {
    let mut changes = record.changes();
    changes.retain(|change| detail.sames || change.is_notable());
    changes.sort_by(|a, b| (a.action, a.urn()).cmp(&(b.action, b.urn())));
    let items = changes.iter().map(|change| {
        let action = change.doubt().unwrap_or(change.action.wording().planned);
        let (name, kind) = (values::name(change.urn().name()), report::kind(change.urn(), detail));
        let mut item = format!("- **{action}** {} {}", code(&name), code(&kind));
        let reasons = reasons::of(&change.step).into_iter();
        let mut lines: Vec<_> = reasons.map(|content| Line { depth: 0, sign: diff::Sign::Context, content }).collect();
        lines.extend(report::properties(&change.step, detail));
        if !lines.is_empty() {
            item.extend(fenced_diff(&lines).lines().map(|line| format!("\n  {line}")));
        }
        item
    });
    items.reduce(|list, item| list + "\n" + &item).into_iter().collect()
}

/// The sign comes first on each line, which is where a highlighter looks for it.
fn fenced_diff(lines: &[Line]) -> String {
    let lines =
        lines.iter().map(|line| format!("{} {}{}", line.sign.symbol(), "    ".repeat(line.depth), line.content));
    fenced("diff", &Text::lines(lines).render(false))
}

fn fenced(language: &str, content: &str) -> String {
    let fence = backticks(content, 3);
    format!("{fence}{language}\n{content}\n{fence}")
}

fn code(content: &str) -> String {
    let content = Text::from(content).render(false);
    let fence = backticks(&content, 1);
    let space = if content.contains('`') { " " } else { "" };
    format!("{fence}{space}{content}{space}{fence}")
}

/// More backticks than any run of them in `content`, which therefore cannot end the code.
fn backticks(content: &str, least: usize) -> String {
    let longest = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_cannot_end_its_code() {
        assert_eq!(code("a`<b>``"), "``` a`<b>`` ```");
        assert_eq!(fenced("text", "```\n# title"), "````text\n```\n# title\n````");
    }
}
