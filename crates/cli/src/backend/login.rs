//! Which backend the user is logged in to.
//!
//! That is in Pulumi's `credentials.json`, so that the two tools agree. But while that file names Pulumi Cloud it is
//! left alone, and purlin's login is kept in a file of its own.

use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use purlin_model::{Diagnostic, Result};
use purlin_project::write_atomically;
use serde_json::{Map, Value as Json, json};

use super::is_hosted;
use crate::context::Context;
use crate::variables;

const CURRENT: &str = "current";
/// Pulumi lists each backend that it has logged in to in both of these.
const ACCOUNT_LISTS: [&str; 2] = ["accessTokens", "accounts"];

/// The URL that the user is logged in to.
pub fn current(context: &Context) -> Result<Option<String>> {
    let pulumi = LoginFile::of_pulumi(context)?;
    let own = if pulumi.is_hosted() { LoginFile::own(context)?.current().map(str::to_owned) } else { None };
    Ok(own.or_else(|| pulumi.current().map(str::to_owned)))
}

/// Records a login. Returns the Pulumi Cloud login that was left as it is, if there is one.
pub fn set(context: &Context, url: &str) -> Result<Option<String>> {
    let pulumi = LoginFile::of_pulumi(context)?;
    let kept = pulumi.current().filter(|url| is_hosted(url)).map(str::to_owned);
    let mut file = if kept.is_some() { LoginFile::own(context)? } else { pulumi };
    file.fields.insert(CURRENT.into(), url.into());
    for (list, empty) in ACCOUNT_LISTS.into_iter().zip([json!(""), json!({})]) {
        if let Some(accounts) = file.fields.entry(list).or_insert_with(|| json!({})).as_object_mut() {
            accounts.entry(url).or_insert(empty);
        }
    }
    file.save().map(|()| kept)
}

/// Forgets the logins whose URL `chosen` picks, other than those to Pulumi Cloud.
pub fn forget(context: &Context, chosen: impl Fn(&str) -> bool) -> Result<()> {
    let goes = |url: &str| !is_hosted(url) && chosen(url);
    for mut file in [LoginFile::of_pulumi(context)?, LoginFile::own(context)?] {
        let before = file.fields.clone();
        if file.current().is_some_and(goes) {
            file.fields.shift_remove(CURRENT);
        }
        for list in ACCOUNT_LISTS {
            if let Some(accounts) = file.fields.get_mut(list).and_then(Json::as_object_mut) {
                accounts.retain(|url, _| !goes(url));
            }
        }
        if file.fields != before {
            file.save()?;
        }
    }
    Ok(())
}

struct LoginFile {
    path: PathBuf,
    fields: Map<String, Json>,
}

impl LoginFile {
    fn of_pulumi(context: &Context) -> Result<Self> {
        let folder = variables::path("PULUMI_CREDENTIALS_PATH").unwrap_or_else(|| context.home.clone());
        Self::read(folder.join("credentials.json"))
    }

    /// It has the same form as Pulumi's.
    fn own(context: &Context) -> Result<Self> {
        Self::read(context.home.join("purlin-login.json"))
    }

    fn read(path: PathBuf) -> Result<Self> {
        let fields = match fs_err::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Map::new(),
            Err(error) => return Err(Diagnostic::error("cannot read your login").caused_by(&error)),
            Ok(bytes) if bytes.trim_ascii().is_empty() => Map::new(),
            // The parser's message could quote a token.
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|_| {
                Diagnostic::error(format!("{} is damaged", path.display())).with_help("remove it, and log in again")
            })?,
        };
        Ok(Self { path, fields })
    }

    fn current(&self) -> Option<&str> {
        self.fields.get(CURRENT).and_then(Json::as_str).filter(|url| !url.is_empty())
    }

    fn is_hosted(&self) -> bool {
        self.current().is_some_and(is_hosted)
    }

    fn save(self) -> Result<()> {
        write_atomically(&self.path, format!("{:#}\n", Json::from(self.fields)).as_bytes())?;
        // Pulumi may put tokens in it later, and keeps the permissions that it finds.
        fs_err::set_permissions(&self.path, PermissionsExt::from_mode(0o600))
            .map_err(|error| Diagnostic::error("cannot make your login private").caused_by(&error))
    }
}
