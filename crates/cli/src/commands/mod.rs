//! The table of commands. Each has a module with its `Args`, whose doc comment is its help, and its `run`.

pub mod about;
pub mod all;
pub mod cancel;
pub mod completion;
pub mod config;
mod consent;
pub mod destroy;
pub mod explain;
pub mod fleet;
pub mod import;
pub mod install;
pub mod kubeconfig;
pub mod login;
pub mod logout;
pub mod new;
pub mod package;
pub mod plugin;
pub mod preview;
pub mod refresh;
pub mod sandbox;
pub mod shim;
pub mod stack;
pub mod state;
pub mod up;
pub mod version;
pub mod whoami;

use crate::context::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(alias = "pre")]
    Preview(preview::Args),
    #[command(alias = "update")]
    Up(up::Args),
    Refresh(refresh::Args),
    #[command(aliases = ["down", "dn"])]
    Destroy(destroy::Args),
    Import(import::Args),
    Install(install::Args),
    All(all::Args),
    New(new::Args),
    Config(config::Args),
    Stack(stack::Args),
    State(state::Args),
    Cancel(cancel::Args),
    Login(login::Args),
    Logout(logout::Args),
    Whoami(whoami::Args),
    Sandbox(sandbox::Args),
    Kubeconfig(kubeconfig::Args),
    Fleet(fleet::Args),
    Plugin(plugin::Args),
    Package(package::Args),
    Explain(explain::Args),
    Shim(shim::Args),
    #[command(alias = "gen-completion")]
    Completion(completion::Args),
    About(about::Args),
    Version(version::Args),
}

impl Command {
    /// Runs the command.
    pub async fn run(self, context: &Context) -> Result {
        match self {
            Self::Preview(args) => preview::run(args, context).await,
            Self::Up(args) => up::run(args, context).await,
            Self::Refresh(args) => refresh::run(args, context).await,
            Self::Destroy(args) => destroy::run(args, context).await,
            Self::Import(args) => import::run(args, context).await,
            Self::Install(args) => install::run(args, context).await,
            Self::All(args) => all::run(args, context).await,
            Self::New(args) => new::run(args, context).await,
            Self::Config(args) => config::run(args, context).await,
            Self::Stack(args) => stack::run(args, context).await,
            Self::State(args) => state::run(args, context).await,
            Self::Cancel(args) => cancel::run(args, context).await,
            Self::Login(args) => login::run(args, context).await,
            Self::Logout(args) => logout::run(args, context).await,
            Self::Whoami(args) => whoami::run(args, context).await,
            Self::Sandbox(args) => sandbox::run(args, context).await,
            Self::Kubeconfig(args) => kubeconfig::run(args, context).await,
            Self::Fleet(args) => fleet::run(args, context).await,
            Self::Plugin(args) => plugin::run(args, context).await,
            Self::Package(args) => package::run(args, context).await,
            Self::Explain(args) => explain::run(args),
            Self::Shim(args) => shim::run(args),
            Self::Completion(args) => completion::run(args),
            Self::About(args) => about::run(args, context).await,
            Self::Version(args) => version::run(args),
        }
    }
}
