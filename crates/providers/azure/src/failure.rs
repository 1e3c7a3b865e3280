//! Putting a failed call into words.

use std::time::Duration;

use purlin_arm::{Error, ErrorKind, Outcome};
use purlin_model::{Diagnostic, Properties};

use crate::schema::secrets;

/// What to do about the errors whose own text does not say.
const ADVICE: [(&[&str], &str); 7] = [
    (
        &["AuthorizationFailed", "AuthorizationPermissionMismatch", "LinkedAuthorizationFailed"],
        "give the identity that purlin logs in with a role that allows this; a new role can take minutes to apply",
    ),
    (
        &["StorageAccountAlreadyTaken", "VaultAlreadyExists", "AlreadyInUse", "NameAlreadyExists"],
        "this name must be unique in all of Azure; choose another, or leave it out to have one generated",
    ),
    (&["QuotaExceeded"], "ask for more quota in the Azure portal, or choose another size or location"),
    (&["SkuNotAvailable", "AllocationFailed", "ZonalAllocationFailed"], "choose another size, zone or location"),
    (&["PropertyChangeNotAllowed"], "name the property in the resource's `replaceOnChanges` option"),
    (&["ScopeLocked"], "remove the management lock, then run again"),
    (
        &["ResourceGroupNotFound", "ParentResourceNotFound"],
        "if this stack makes the parent, pass its `name` output, so that it is made first; \
         if it was deleted outside the stack, run `purlin refresh`",
    ),
];

/// `action` completes "could not …". Azure's messages can quote a request, so the secrets in `sent` are masked.
pub(crate) fn explain(action: &str, error: &Error, sent: &Properties) -> Diagnostic {
    let message = match (error.kind(), error.outcome()) {
        (ErrorKind::Service(_), Outcome::Rejected) => format!("Azure refused to {action}"),
        (ErrorKind::Service(_), _) => format!("Azure failed to {action}"),
        _ => format!("could not {action}"),
    };
    let problem = Diagnostic::error(message).with_detail(secrets::mask(&error.to_string(), sent));
    match ADVICE.iter().find(|(codes, _)| codes.iter().any(|code| error.has_code(code))) {
        Some((_, advice)) => problem.with_help(*advice),
        None => problem,
    }
}

pub(crate) fn timed_out(action: &str, limit: Duration) -> Diagnostic {
    let limit = match limit.as_secs() {
        seconds @ 60.. if seconds % 60 == 0 => format!("{}m", seconds / 60),
        _ => format!("{limit:?}"),
    };
    Diagnostic::error(format!("Azure did not {action} within {limit}"))
        .with_detail("It may still be working on it.")
        .with_help("the resource's `customTimeouts` option sets the limit")
}
