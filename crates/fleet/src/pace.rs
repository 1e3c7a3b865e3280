//! Keeping to a rate of requests.

use std::time::Duration;

use futures::future::BoxFuture;
use purlin_arm::Gate;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

/// Admits requests in order, a fixed gap apart. Idle time earns no burst.
pub(crate) struct Pace {
    gap: Duration,
    next: Mutex<Instant>,
}

impl Pace {
    /// None for a rate of zero, which is no limit.
    pub(crate) fn per_second(rate: u32) -> Option<Self> {
        Some(Self { gap: Duration::from_secs(1).checked_div(rate)?, next: Mutex::new(Instant::now()) })
    }
}

impl Gate for Pace {
    fn admit(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let mut next = self.next.lock().await;
            sleep_until(*next).await;
            *next = Instant::now() + self.gap;
        })
    }
}
