//! How a request fails.

use purlin_model::Diagnostic;
use serde_json::Value as Json;

use crate::kubeconfig::{Selection, Unusable};
use crate::manifest::items;

#[derive(Clone, Debug)]
pub(crate) enum ApiError {
    /// The server answered with an error.
    Refused(Box<Status>),
    /// There are no credentials to send.
    Login(Diagnostic),
    /// There is no connection, so the server saw nothing.
    Unsent(String),
    /// The request may have arrived, and no answer did.
    Lost(String),
}

/// The server's account of an error.
#[derive(Clone, Debug, Default)]
pub(crate) struct Status {
    pub(crate) code: u16,
    pub(crate) message: String,
    /// The resource that it is about, as in `namespaces`.
    pub(crate) subject: String,
    pub(crate) causes: Vec<Cause>,
}

#[derive(Clone, Debug)]
pub(crate) struct Cause {
    pub(crate) field: String,
    pub(crate) message: String,
}

impl Status {
    /// A proxy may answer with something that is not a `Status`.
    pub(super) fn parse(code: u16, body: &[u8]) -> Self {
        let json: Json = serde_json::from_slice(body).unwrap_or_default();
        let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
        let raw =
            || format!("HTTP {code}: {}", String::from_utf8_lossy(body).trim().chars().take(300).collect::<String>());
        let cause = |cause: &Json| Cause { field: text(&cause["field"]), message: text(&cause["message"]) };
        Self {
            code,
            message: json["message"].as_str().map_or_else(raw, str::to_owned),
            subject: text(&json["details"]["kind"]),
            causes: items(&json["details"]["causes"]).map(cause).collect(),
        }
    }

    /// The managers of the fields that an apply wanted to change.
    pub(crate) fn rivals(&self) -> impl Iterator<Item = &str> {
        self.causes.iter().filter_map(|cause| cause.message.strip_prefix("conflict with \"")?.split('"').next())
    }

    pub(crate) fn lacks_namespace(&self) -> bool {
        self.code == 404 && self.subject == "namespaces"
    }

    /// Whether an admission webhook could not be asked.
    pub(crate) fn lacks_webhook(&self) -> bool {
        self.message.contains("failed calling webhook")
    }

    /// Whether an applied object does not fit its schema, which the server reports as a fault of its own.
    pub(crate) fn is_misfit(&self) -> bool {
        self.code == 500 && self.message.starts_with("failed to create typed patch object")
    }
}

impl ApiError {
    pub(crate) fn status(&self) -> Option<&Status> {
        if let Self::Refused(status) = self { Some(status) } else { None }
    }

    pub(crate) fn code(&self) -> Option<u16> {
        self.status().map(|status| status.code)
    }

    /// Whether a write that failed this way is certain to have changed nothing.
    pub(crate) fn changed_nothing(&self) -> bool {
        match self {
            Self::Refused(status) => status.code < 500 || status.is_misfit() || status.lacks_webhook(),
            Self::Login(_) | Self::Unsent(_) => true,
            Self::Lost(_) => false,
        }
    }

    /// `action` completes "cannot".
    pub(crate) fn explain(&self, action: &str) -> Diagnostic {
        let problem = Diagnostic::error(format!("cannot {action}"));
        match self {
            Self::Refused(status) => problem.with_detail(&status.message),
            Self::Login(problem) => problem.clone(),
            Self::Unsent(cause) => problem.with_detail(format!("the cluster is unreachable: {cause}")),
            Self::Lost(cause) => problem.with_detail(format!("the cluster did not answer: {cause}")),
        }
    }

    pub(super) fn while_connecting(self, selection: &Selection) -> Unusable {
        let (server, user) = (selection.server(), &selection.user_name);
        let unreachable = |cause: String| {
            let help = "check the kubeconfig and the network; if the cluster is gone for good, set \
                        PULUMI_K8S_DELETE_UNREACHABLE=true, and a refresh or a destroy forgets its objects";
            let problem = Diagnostic::error(format!("the cluster at {server} is unreachable"));
            Unusable::Absent(problem.with_detail(cause).with_help(help))
        };
        match self {
            Self::Login(problem) => Unusable::Invalid(problem),
            Self::Refused(status) if matches!(status.code, 401 | 403) => Unusable::Invalid(
                Diagnostic::error(format!("the cluster at {server} does not accept the user `{user}`"))
                    .with_detail(status.message)
                    .with_help("log in again, or renew the credentials in the kubeconfig"),
            ),
            Self::Refused(status) => unreachable(status.message),
            Self::Unsent(cause) | Self::Lost(cause) => unreachable(cause),
        }
    }
}
