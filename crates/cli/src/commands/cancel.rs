//! `purlin cancel`.

use super::consent::Consent;
use super::stack::one_name;
use crate::context::Context;
use crate::failure::Result;
use crate::stack::{StackArg, Workspace};
use crate::ui;

/// Break a stack's lock
///
/// A purlin that holds the lock begins no further step, and the next run settles those that it had begun. A dead
/// purlin's lock needs no cancelling. A Pulumi that holds the lock is not stopped, so make sure that it has ended.
#[derive(clap::Args)]
pub struct Args {
    /// The stack's name, if not the selected one
    name: Option<String>,
    #[command(flatten)]
    stack: StackArg,
    #[command(flatten)]
    consent: Consent,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let stack = Workspace::open(context)?.stack(one_name(args.name.as_deref(), args.stack.name())?).await?;
    args.consent.require(&format!("Cancel any run of stack '{}'?", stack.name()))?;
    let (locks, warnings) = stack.backend.cancel(&stack.id).await?;
    warnings.iter().for_each(ui::diagnostic);
    if locks.is_empty() {
        ui::note(format!("Stack '{}' was not locked.", stack.name()));
    }
    locks.iter().for_each(|lock| ui::note(format!("Broke the lock {lock}")));
    Ok(())
}
