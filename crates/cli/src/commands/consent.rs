//! Asking before a command that shows no preview.

use purlin_model::Diagnostic;

use crate::failure::Result;
use crate::{ui, variables};

/// The `--yes` flag.
#[derive(clap::Args, Clone, Copy)]
pub struct Consent {
    /// Do not ask for confirmation [env: PULUMI_SKIP_CONFIRMATIONS]
    #[arg(short, long, global = true)]
    yes: bool,
}

impl Consent {
    fn is_given(self) -> bool {
        self.yes || variables::is_on("PULUMI_SKIP_CONFIRMATIONS")
    }

    /// Goes on only with `--yes`, or a yes at a terminal.
    pub fn require(self, question: &str) -> Result {
        if !self.is_given() && !ui::is_interactive() {
            return Err(Diagnostic::error("this needs confirmation, and there is no terminal to ask on")
                .with_detail(question)
                .with_help("pass `--yes`")
                .into());
        }
        self.ask_if_possible(question)
    }

    /// As [`Self::require`], but a script is not asked.
    pub fn ask_if_possible(self, question: &str) -> Result {
        if self.is_given() || !ui::is_interactive() || ui::prompt::confirm(question)? {
            Ok(())
        } else {
            Err(Diagnostic::error("confirmation declined; nothing was changed").into())
        }
    }
}
