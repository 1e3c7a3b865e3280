use std::time::Duration;

use purlin_arm::{ErrorKind, Outcome};

/// How long to wait after a 429 that names no time.
const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(20);

const CAPACITY_CODES: [&str; 5] = [
    "AllocationFailed",
    "ZonalAllocationFailed",
    "OverconstrainedAllocationRequest",
    "OverconstrainedZonalAllocationRequest",
    "SkuNotAvailable",
];

/// Why a call on a set failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The config or the request is wrong, and nothing was sent.
    #[error("{0}")]
    Invalid(String),
    /// Azure asks for fewer calls.
    #[error("Azure is limiting the rate of requests: {cause}")]
    RateLimited {
        /// When calling again makes sense.
        retry_after: Duration,
        /// Azure's report.
        cause: purlin_arm::Error,
    },
    /// A limit of the subscription or the subnet is reached. Destroying machines makes room.
    #[error("a quota is used up: {0}")]
    Quota(purlin_arm::Error),
    /// Azure has no machines of this size here for now. Another size may work.
    #[error("Azure has no capacity for this size: {0}")]
    Capacity(purlin_arm::Error),
    /// Any other failure of Azure or of the way to it.
    #[error(transparent)]
    Azure(purlin_arm::Error),
    /// The set has no machine of this name.
    #[error("the set has no machine named `{0}`")]
    NotFound(String),
    /// A deadline passed.
    #[error("{0}")]
    TimedOut(String),
    /// A machine is not what it should be, or cannot be probed.
    #[error("{0}")]
    Check(String),
    /// A machine, or something made for it, could not be removed.
    #[error("could not remove all that was made for {name}: {cause}")]
    NotRemoved {
        /// The machine's name.
        name: String,
        /// The last failure.
        cause: Box<Error>,
    },
    /// The caller asked for the work to end.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// Whether the same call will fail again until someone changes the config or the subscription.
    pub fn is_permanent(&self) -> bool {
        match self {
            Self::Invalid(_) => true,
            Self::Azure(cause) => match cause.kind() {
                ErrorKind::Settings(_) | ErrorKind::Login { .. } | ErrorKind::InvalidRequest(_) => true,
                _ => cause.outcome() == Outcome::Rejected && matches!(cause.status(), Some(400..=405)),
            },
            _ => false,
        }
    }

    /// How long Azure asked the caller to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { retry_after, .. } => Some(*retry_after),
            _ => None,
        }
    }
}

/// Goes by Azure's codes, at any depth. Words in a message count only under the one code that several causes share.
impl From<purlin_arm::Error> for Error {
    fn from(cause: purlin_arm::Error) -> Self {
        let Some(report) = cause.service() else { return Self::Azure(cause) };
        let names_quota = |code: &&str| {
            code.contains("QuotaExceeded")
                || code.ends_with("QuotaReached")
                || code.ends_with("CountLimitReached")
                || *code == "SubnetIsFull"
        };
        let is_quota = report.codes().iter().any(names_quota)
            || (cause.has_code("OperationNotAllowed") && report.to_string().to_lowercase().contains("quota"));
        let is_capacity = CAPACITY_CODES.iter().any(|code| cause.has_code(code));
        match (cause.status(), cause.retry_after()) {
            (Some(429), asked) => Self::RateLimited { retry_after: asked.unwrap_or(DEFAULT_RETRY_AFTER), cause },
            _ if is_quota => Self::Quota(cause),
            _ if is_capacity => Self::Capacity(cause),
            (_, Some(retry_after)) => Self::RateLimited { retry_after, cause },
            _ => Self::Azure(cause),
        }
    }
}
