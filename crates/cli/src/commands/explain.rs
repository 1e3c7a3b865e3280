//! `purlin explain`.

use crate::failure::Result;
use crate::ui::text::{BOLD, DIM, PLAIN};
use crate::ui::{self, Table, Text};

/// Explain a preflight rule, or list them all
#[derive(clap::Args)]
pub struct Args {
    /// The rule's id, as a finding shows it
    id: Option<String>,
}

const PAGE_WIDTH: usize = 78;
const LABEL_WIDTH: usize = 12;

pub fn run(args: Args) -> Result {
    let Some(id) = args.id else {
        let mut table = Table::new(["RULE", "FIRES WHEN"]);
        purlin_preflight::rules().for_each(|rule| table.row([rule.id, rule.summary]));
        ui::show(table);
        return Ok(());
    };
    let rule = purlin_preflight::rule(&id)?;
    let fact = |label: &str, content: &str| Text::styled(DIM, format!("{label:LABEL_WIDTH$}")).with(PLAIN, content);
    ui::show(Text::styled(BOLD, rule.id).with(PLAIN, format!("\n{}.\n", rule.summary)));
    ui::show(format!("{}\n", textwrap::fill(rule.explanation, PAGE_WIDTH)));
    ui::show(Text::lines([
        fact("Applies to", &rule.types.join(&format!("\n{:LABEL_WIDTH$}", ""))),
        fact("Source", rule.source),
        fact("Switch off", &format!("purlin config set purlin:ignoreRules {}[@RESOURCE]", rule.id)),
    ]));
    Ok(())
}
