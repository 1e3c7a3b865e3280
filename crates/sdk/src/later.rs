//! A result that arrives later.

use std::future::IntoFuture;
use std::panic::{RefUnwindSafe, UnwindSafe};

use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared, try_join_all};

use crate::Result;

/// A computation that runs at most once, when something first waits for it.
pub(crate) struct Later<T>(Shared<LocalBoxFuture<'static, Result<T>>>);

impl<T: Clone + 'static> Later<T> {
    pub(crate) fn new(work: impl Future<Output = Result<T>> + 'static) -> Self {
        Self(work.boxed_local().shared())
    }

    pub(crate) fn ready(value: T) -> Self {
        Self::new(std::future::ready(Ok(value)))
    }

    pub(crate) fn then<U: Clone + 'static>(&self, next: impl FnOnce(T) -> Result<U> + 'static) -> Later<U> {
        let this = self.clone();
        Later::new(async move { next(this.await?) })
    }

    pub(crate) fn all(items: impl IntoIterator<Item = Self>) -> Later<Vec<T>> {
        Later::new(try_join_all(items.into_iter().map(|item| item.0)))
    }
}

impl<T> Clone for Later<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone> IntoFuture for Later<T> {
    type Output = Result<T>;
    type IntoFuture = Shared<LocalBoxFuture<'static, Result<T>>>;

    fn into_future(self) -> Self::IntoFuture {
        self.0
    }
}

// A computation that panics is poisoned, so nobody sees it half done.
impl<T> UnwindSafe for Later<T> {}
impl<T> RefUnwindSafe for Later<T> {}
