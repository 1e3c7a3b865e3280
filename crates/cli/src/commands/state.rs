//! `purlin state`.

use purlin_model::{Result, Snapshot, Urn};
use purlin_state::edit::{self, Reach, Selection, Settlement};

use super::consent::Consent;
use crate::context::Context;
use crate::failure::Failure;
use crate::stack::{StackArg, Workspace};
use crate::ui;
use crate::ui::text::counted;

/// Edit a stack's state, and leave the cloud as it is
///
/// Each edit takes the stack's lock, checks the state's integrity before and after, and keeps a backup.
/// `purlin stack --show-urns` lists the URNs.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    stack: StackArg,
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Forget resources, and leave their objects in the cloud
    #[command(aliases = ["rm", "remove"])]
    Delete {
        #[command(flatten)]
        resources: Resources,
        /// Forget protected resources too
        #[arg(long)]
        force: bool,
        /// Forget their children and dependents too
        #[arg(long)]
        target_dependents: bool,
    },
    /// Keep resources from being deleted, until an update says otherwise
    Protect(Resources),
    /// Let resources be deleted
    Unprotect(Resources),
    /// Have the next update replace resources
    Taint {
        /// The resources' URNs
        #[arg(required = true, value_name = "URN")]
        urns: Vec<Urn>,
    },
    /// Take back `taint`
    Untaint(Resources),
    /// Give a resource another name, to match a program that has renamed it
    Rename {
        /// The resource's URN
        urn: Urn,
        /// Its new name
        new_name: String,
    },
    /// Say what became of an interrupted create that its provider cannot look up
    #[command(group(clap::ArgGroup::new("outcome").required(true)))]
    Settle {
        /// The resource's URN
        urn: Urn,
        /// The object exists, with this id; the next update brings it in line with the program
        #[arg(long, group = "outcome")]
        id: Option<String>,
        /// The object does not exist; the next update creates it
        #[arg(long, group = "outcome")]
        forget: bool,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Resources {
    /// The resources' URNs
    #[arg(value_name = "URN")]
    urns: Vec<Urn>,
    /// Every resource of the stack
    #[arg(long)]
    all: bool,
}

impl Resources {
    fn selection(&self) -> Selection<'_> {
        if self.all { Selection::All } else { Selection::These(&self.urns) }
    }
}

pub async fn run(args: Args, context: &Context) -> Result<(), Failure> {
    let stack = Workspace::open(context)?.stack(args.stack.name()).await?;
    args.consent.ask_if_possible(&format!("Edit the state of stack '{}'?", stack.name()))?;
    let (report, warnings) =
        stack.backend.edit(&stack.id, async |state| args.command.apply(&mut state.snapshot)).await?;
    warnings.iter().for_each(ui::diagnostic);
    ui::note(report);
    Ok(())
}

impl Command {
    /// Makes the edit, and says what it did.
    fn apply(self, snapshot: &mut Snapshot) -> Result<String> {
        let report = |count, what: &str| format!("{} {what}", counted(count, "resource"));
        Ok(match self {
            Self::Delete { resources, force, target_dependents } => {
                let reach = Reach { protected: force, dependents: target_dependents || resources.all };
                let deleted = edit::delete(snapshot, resources.selection(), reach)?;
                let lines: String = deleted.iter().map(|urn| format!("\n    {urn}")).collect();
                report(deleted.len(), "deleted from the state") + &lines
            }
            Self::Protect(resources) => report(edit::protect(snapshot, resources.selection(), true)?, "protected"),
            Self::Unprotect(resources) => report(edit::protect(snapshot, resources.selection(), false)?, "unprotected"),
            Self::Taint { urns } => report(edit::taint(snapshot, Selection::These(&urns), true)?, "tainted"),
            Self::Untaint(resources) => report(edit::taint(snapshot, resources.selection(), false)?, "untainted"),
            Self::Rename { urn, new_name } => {
                format!("Resource renamed to {}", edit::rename(snapshot, &urn, &new_name)?)
            }
            Self::Settle { urn, id: Some(id), .. } => {
                edit::settle(snapshot, &urn, Settlement::Exists(id))?;
                format!("'{}' is recorded. The next update brings it in line with the program.", urn.name())
            }
            Self::Settle { urn, id: None, .. } => {
                edit::settle(snapshot, &urn, Settlement::Absent)?;
                format!("The create of '{}' is forgotten. The next update tries it again.", urn.name())
            }
        })
    }
}
