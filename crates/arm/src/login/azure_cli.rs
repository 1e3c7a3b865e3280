//! Borrowing the login of the Azure CLI.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::Value;
use tokio::process::Command;

use super::token::{Token, number};

/// The CLI's selected subscription.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Account {
    pub(super) id: String,
    pub(super) environment_name: String,
}

/// Which of the CLI's logins a token is for.
pub(super) enum Scope<'a> {
    Tenant(&'a str),
    Subscription(&'a str),
    Selected,
}

pub(super) async fn account(program: &Path) -> Result<Account, String> {
    let answer = run(program, &["account", "show"]).await?;
    serde_json::from_value(answer).map_err(|error| format!("cannot read the answer of `az account show`: {error}"))
}

pub(super) async fn token(program: &Path, scope: Scope<'_>, audience: &str) -> Result<Token, String> {
    let mut arguments = vec!["account", "get-access-token", "--resource", audience];
    match scope {
        Scope::Tenant(id) => arguments.extend(["--tenant", id]),
        Scope::Subscription(id) => arguments.extend(["--subscription", id]),
        Scope::Selected => {}
    }
    let answer = run(program, &arguments).await?;
    let secret = answer["accessToken"].as_str().ok_or("the answer holds no accessToken")?;
    // Older versions give only the local time.
    let local = || {
        let time: DateTime = answer["expiresOn"].as_str()?.parse().ok()?;
        Some(TimeZone::system().to_timestamp(time).ok()?.as_second())
    };
    Token::expiring(secret, number(&answer["expires_on"]).or_else(local))
}

async fn run(program: &Path, arguments: &[&str]) -> Result<Value, String> {
    let mut command = Command::new(program);
    command.args(arguments).args(["--output", "json"]).stdin(Stdio::null()).kill_on_drop(true);
    let output = command.output().await.map_err(|error| match error.kind() {
        ErrorKind::NotFound => format!("`{}` is not installed, and no other login is configured", program.display()),
        _ => format!("cannot run `{}`: {error}", program.display()),
    })?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(match complaint.trim().trim_start_matches("ERROR: ") {
            "" => format!("`{}` ended with {}", program.display(), output.status),
            complaint => complaint.to_owned(),
        });
    }
    serde_json::from_slice(&output.stdout).map_err(|_| format!("`{}` did not print JSON", program.display()))
}
