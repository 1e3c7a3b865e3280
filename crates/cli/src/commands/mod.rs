//! The table of commands. Each has a module with its `Args`, whose doc comment is its help, and its `run`.

pub mod cancel;
pub mod config;
pub mod explain;
pub mod fleet;
pub mod login;
pub mod logout;
pub mod new;
pub mod package;
pub mod plugin;
pub mod sandbox;
pub mod stack;
pub mod state;
pub mod whoami;

use crate::context::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    New(new::Args),
    Config(config::Args),
    Stack(stack::Args),
    State(state::Args),
    Cancel(cancel::Args),
    Login(login::Args),
    Logout(logout::Args),
    Whoami(whoami::Args),
    Sandbox(sandbox::Args),
    Fleet(fleet::Args),
    Plugin(plugin::Args),
    Package(package::Args),
    Explain(explain::Args),
}

impl Command {
    /// Runs the command.
    pub async fn run(self, context: &Context) -> Result {
        match self {
            Self::New(args) => new::run(args, context).await,
            Self::Config(args) => config::run(args, context).await,
            Self::Stack(args) => stack::run(args, context).await,
            Self::State(args) => state::run(args, context).await,
            Self::Cancel(args) => cancel::run(args, context).await,
            Self::Login(args) => login::run(args, context).await,
            Self::Logout(args) => logout::run(args, context).await,
            Self::Whoami(args) => whoami::run(args, context).await,
            Self::Sandbox(args) => sandbox::run(args, context).await,
            Self::Fleet(args) => fleet::run(args, context).await,
            Self::Plugin(args) => plugin::run(args, context).await,
            Self::Package(args) => package::run(args, context).await,
            Self::Explain(args) => explain::run(args, context).await,
        }
    }
}
