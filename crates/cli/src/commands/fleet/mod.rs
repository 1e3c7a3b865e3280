//! `purlin fleet`.

mod check;
mod collect;
mod machines;
mod scale;

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::FutureExt;
use purlin_fleet::{Account, AzureSet, Config, Error, InstanceSet, InstanceSpec, SshKey};
use purlin_model::Diagnostic;
use purlin_sandbox::Part;
use purlin_sandbox::azure::{CLIENT_ID, CLIENT_SECRET, SUBSCRIPTION_ID, TENANT_ID};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::stack::sandbox;
use crate::ui;

/// Manage sets of virtual machines
///
/// A set is the Azure machines of one batch scheduler. Nothing is kept locally: Azure's own lists are the state.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// An Arvados cluster config, or just its Containers.CloudVMs and InstanceTypes
    #[arg(long, value_name = "FILE", global = true, env = "PURLIN_FLEET_CONFIG")]
    config: Option<PathBuf>,
    /// The set. Only machines that carry this id are ever touched
    #[arg(long, value_name = "ID", global = true, default_value = "purlin")]
    set_id: String,
    /// The instance type of new machines [default: the cheapest]
    #[arg(long = "type", value_name = "TYPE", global = true)]
    instance_type: Option<String>,
    /// The image of new machines: a name, a full id or a VHD's URL [default: the config's ImageID]
    #[arg(long, global = true)]
    image: Option<String>,
    /// Print JSON
    #[arg(short, long, global = true)]
    json: bool,
    /// Use the simulated Azure, and not the config's subscription
    #[arg(long, global = true)]
    sandbox: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make one machine
    Create {
        /// A tag besides the config's ResourceTags
        #[arg(long = "tag", value_name = "KEY=VALUE", value_parser = machines::parse_tag)]
        tags: Vec<(String, String)>,
    },
    /// List the set's machines
    Ls,
    /// Replace a machine's tags with these and the config's ResourceTags
    Tag {
        name: String,
        #[arg(value_name = "KEY=VALUE", value_parser = machines::parse_tag)]
        tags: Vec<(String, String)>,
    },
    /// Destroy machines, with their network interfaces and disks
    Rm {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Create and destroy machines until the set has N
    Scale {
        #[arg(value_name = "N")]
        count: usize,
        /// Keep that count, and keep collecting, until interrupted
        #[arg(long)]
        watch: bool,
    },
    /// Delete the network interfaces, disks and blobs that the set's machines have left behind
    Gc {
        /// List what would go and why, and delete nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Prove the config: make one machine, verify its tags, probe it over SSH, and destroy it
    Check {
        /// How long the machine may take to answer, such as 5m [default: the config's TimeoutBooting]
        #[arg(long, value_name = "DURATION", value_parser = check::parse_duration)]
        timeout: Option<Duration>,
    },
}

/// What every subcommand works with.
struct Session<'a> {
    args: &'a Args,
    config: Config,
    set: AzureSet,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let mut config = read_config(args.config.as_deref())?;
    if let Command::Check { timeout: Some(timeout) } = args.command {
        config.limits.boot_timeout = timeout;
    }
    if args.sandbox {
        config.account = sandbox_account(context).await?;
        ui::note("This is a simulation: the machines exist only in the sandbox.");
    }
    let set = AzureSet::connect(&config, &args.set_id).await.map_err(explain)?;
    let session = Session { args: &args, config, set };
    let outcome = session.dispatch(&interruption()?).await;
    session.finish(outcome).await
}

impl Session<'_> {
    /// An interrupted create is dropped, which removes what it made. `check` has a machine to destroy first.
    async fn dispatch(&self, interrupted: &CancellationToken) -> Result {
        if self.args.sandbox {
            self.set.furnish_simulator().await.map_err(explain)?;
        }
        let work = match &self.args.command {
            Command::Create { tags } => machines::create(self, tags).boxed_local(),
            Command::Ls => machines::list(self).boxed_local(),
            Command::Tag { name, tags } => machines::tag(self, name, tags).boxed_local(),
            Command::Rm { names } => machines::remove(self, names).boxed_local(),
            Command::Scale { count, watch: false } => scale::once(self, *count).boxed_local(),
            Command::Scale { count, watch: true } => scale::watch(self, *count).boxed_local(),
            Command::Gc { dry_run: true } => collect::preview(self).boxed_local(),
            Command::Gc { dry_run: false } => collect::run(self).boxed_local(),
            Command::Check { .. } => return check::run(self, interrupted).await,
        };
        interrupted.run_until_cancelled(work).await.unwrap_or(Err(Failure::Interrupted))
    }

    /// Reports a failure at once, then waits for what is still being removed.
    async fn finish(&self, outcome: Result) -> Result {
        let outcome = outcome.map_err(|failure| match failure {
            Failure::Problem(diagnostic) => {
                ui::diagnostic(&diagnostic);
                Diagnostic::already_reported().into()
            }
            other => other,
        });
        let mut stopped = self.set.stop();
        let stopped = match tokio::time::timeout(Duration::from_secs(2), &mut stopped).await {
            Ok(stopped) => stopped,
            Err(_) => {
                ui::note("Waiting for Azure to let go of what was made. Ctrl-C leaves it to `scale` and `gc`.");
                interruption()?.run_until_cancelled(stopped).await.ok_or(Failure::Interrupted)?
            }
        };
        stopped.map_err(explain)?;
        outcome
    }

    /// The machine that the config and the flags describe, with the config's key if that is to be deployed.
    async fn spec(&self) -> Result<(InstanceSpec, Option<SshKey>)> {
        let (args, config) = (self.args, &self.config);
        let mut spec = config.spec(args.instance_type.as_deref(), args.image.as_deref()).map_err(explain)?;
        let key = match &config.private_key {
            Some(source) if !args.sandbox => Some(SshKey::load(source).await.map_err(explain)?),
            _ => None,
        };
        spec.public_key = key.as_ref().filter(|_| config.deploy_public_key).map(|key| key.public_key().to_owned());
        if args.sandbox {
            self.set.furnish_simulator_with(&spec.image).await.map_err(explain)?;
        }
        Ok((spec, key))
    }
}

fn read_config(path: Option<&Path>) -> Result<Config> {
    let help = "pass `--config FILE`, such as /etc/arvados/config.yml";
    let path = path.ok_or_else(|| Diagnostic::error("`purlin fleet` needs a config").with_help(help))?;
    let unusable = |reason: String| Diagnostic::error(format!("cannot use {}", path.display())).with_detail(reason);
    let text = std::fs::read_to_string(path).map_err(|error| unusable(error.to_string()))?;
    let config = Config::from_yaml(&text).map_err(|error| unusable(error.to_string()))?;
    config.account.client_secret.iter().for_each(|secret| ui::mask::learn(secret.expose()));
    Ok(config)
}

async fn sandbox_account(context: &Context) -> Result<Account> {
    let running = sandbox::open(&context.home)?.start(Part::Azure).await.map_err(sandbox::explain)?;
    let mut account = Account::default();
    account.metadata_host = Some(running.endpoint);
    account.subscription_id = Some(SUBSCRIPTION_ID.to_owned());
    account.tenant_id = Some(TENANT_ID.to_owned());
    account.client_id = Some(CLIENT_ID.to_owned());
    account.client_secret = Some(CLIENT_SECRET.into());
    Ok(account)
}

/// A token that the next Ctrl-C or SIGTERM cancels.
fn interruption() -> Result<CancellationToken> {
    let token = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let mut signal = signal(kind).map_err(|error| Diagnostic::error(format!("cannot catch signals: {error}")))?;
        let token = token.clone();
        tokio::spawn(async move {
            signal.recv().await;
            token.cancel();
        });
    }
    Ok(token)
}

fn explain(error: Error) -> Failure {
    let help = match &error {
        Error::Interrupted => return Failure::Interrupted,
        Error::RateLimited { retry_after, .. } => {
            Some(format!("try again in {}, or lower MaxCloudOpsPerSecond", ui::text::duration(*retry_after)))
        }
        Error::Quota(_) => Some("destroy some machines, or ask Azure for a higher quota".to_owned()),
        Error::Capacity(_) => Some("try again later, or pick another size with `--type`".to_owned()),
        Error::NotFound(_) => Some("`purlin fleet ls` lists the set, and `--set-id` picks another".to_owned()),
        Error::NotRemoved { .. } => {
            Some("`purlin fleet rm` destroys a machine that is still listed, and `gc` what it left".to_owned())
        }
        _ => None,
    };
    let mut diagnostic = Diagnostic::error(error.to_string());
    diagnostic.help = help;
    diagnostic.into()
}
