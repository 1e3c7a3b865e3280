//! `purlin login`.

use purlin_model::Diagnostic;
use purlin_state::store::StoreError;
use purlin_state::user_name;

use crate::backend::{self, URL_VARIABLE};
use crate::context::Context;
use crate::failure::Result;
use crate::stack::Workspace;
use crate::{ui, variables};

/// Choose where state is kept
///
/// The URL is one of file://FOLDER, s3://BUCKET/PREFIX, azblob://CONTAINER/PREFIX and gs://BUCKET/PREFIX, with
/// Pulumi's parameters. A login to Pulumi Cloud is left as it is.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    backend: BackendArg,
}

/// The ways to name a backend on the command line.
#[derive(clap::Args)]
#[group(multiple = false)]
pub struct BackendArg {
    /// The backend's URL
    url: Option<String>,
    /// The same as giving the URL as an argument
    #[arg(short, long, value_name = "URL")]
    cloud_url: Option<String>,
    /// The backend under PULUMI_HOME
    #[arg(short, long)]
    local: bool,
}

impl BackendArg {
    /// The URL, if one was named.
    pub fn named(self, context: &Context) -> Result<Option<String>> {
        let url = self.url.or(self.cloud_url).or_else(|| self.local.then(|| backend::local_url(context)));
        Ok(url.as_deref().map(backend::anchored).transpose()?)
    }
}

pub async fn run(args: Args, context: &Context) -> Result {
    let workspace = Workspace::open(context)?;
    let url = args.backend.named(context)?.map_or_else(|| backend::anchored(&workspace.url()?), Ok)?;
    try_out(&url).await?;
    let kept = backend::login::set(context, &url)?;
    ui::note(format!("Logged in as {} ({url})", user_name()));
    if let Some(hosted) = kept {
        ui::note(format!("Pulumi is still logged in to {hosted}."));
    }
    let used = workspace.url()?;
    if backend::anchored(&used)? != url {
        let by = if variables::text(URL_VARIABLE).is_some() { URL_VARIABLE } else { "`backend` in Pulumi.yaml" };
        ui::diagnostic(&Diagnostic::warning(format!("{by} overrides the login, so commands here use {used}")));
    }
    Ok(())
}

/// A backend that has stacks is of use even to someone who may only read it.
async fn try_out(url: &str) -> Result {
    let backend = backend::open(url).await?;
    match backend.initialize().await {
        Err(failure @ StoreError::Failed { .. }) if !backend.stacks().await?.is_empty() => {
            let warning = Diagnostic::warning("you can read this backend, but not write to it");
            ui::diagnostic(&warning.with_detail(failure.to_string()));
            Ok(())
        }
        result => Ok(result?),
    }
}
