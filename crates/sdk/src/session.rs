//! One run of a program: the work that it has declared, and the loop that does it.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::task::Poll;

use futures::channel::oneshot;
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use purlin_model::RunInfo;

use crate::backend::Backend;
use crate::context::Scope;
use crate::later::Later;
use crate::{Context, Error, Result};

thread_local! {
    /// A reference inside an output is followed long after the context that it came through is out of reach.
    static CURRENT: RefCell<Weak<Session>> = const { RefCell::new(Weak::new()) };
}

pub(crate) struct Session {
    pub(crate) backend: Rc<dyn Backend>,
    pub(crate) info: RunInfo,
    /// The stack, then each component in the order of its declaration.
    pub(crate) scopes: RefCell<Vec<Rc<Scope>>>,
    waiting: RefCell<Vec<LocalBoxFuture<'static, ()>>>,
    failure: RefCell<Option<Error>>,
}

impl Session {
    /// Runs `program` and all that it declares. An error has been logged by the time it is returned.
    pub(crate) async fn run(
        backend: Rc<dyn Backend>,
        info: RunInfo,
        program: impl FnOnce(&Context) -> Result,
    ) -> Result {
        let (scopes, waiting, failure) = Default::default();
        let session = Rc::new(Self { backend, info, scopes, waiting, failure });
        CURRENT.set(Rc::downgrade(&session));
        if let Err(error) = program(&Context::root(&session)) {
            // Nothing has been sent yet, so a program that fails outright changes nothing.
            session.waiting.take();
            session.fail(error).await;
        }
        session.drain().await;
        for scope in session.scopes.take().into_iter().rev() {
            if session.failure.borrow().is_none() {
                session.start(scope.complete(Rc::clone(&session.backend)));
                session.drain().await;
            }
        }
        session.failure.take().map_or(Ok(()), Err)
    }

    /// The run that this thread is in.
    pub(crate) fn current() -> Result<Rc<Self>> {
        CURRENT.with_borrow(Weak::upgrade).ok_or_else(Error::already_reported)
    }

    /// Does `work` whether or not anything waits for its result. If it fails, so does the run.
    pub(crate) fn start<T: Clone + 'static>(
        self: &Rc<Self>,
        work: impl Future<Output = Result<T>> + 'static,
    ) -> Later<T> {
        // With a channel between them, a long chain of resources does not become a deep stack of polls.
        let (sender, receiver) = oneshot::channel();
        let session = Rc::clone(self);
        let task = async move {
            match work.await {
                Ok(value) => _ = sender.send(value),
                Err(error) => session.fail(error).await,
            }
        };
        self.waiting.borrow_mut().push(task.boxed_local());
        Later::new(async { receiver.await.map_err(|_| Error::already_reported()) })
    }

    /// Keeps and logs the first error that the user has not seen.
    async fn fail(&self, error: Error) {
        if self.failure.borrow().as_ref().is_some_and(|first| !first.0.is_already_reported()) {
            return;
        }
        self.failure.replace(Some(error.clone()));
        if !error.0.is_already_reported() {
            // If the engine cannot be reached, the exit status is all that is left to tell it.
            _ = self.backend.log(error.0).await;
        }
    }

    /// Runs tasks, and those that they start, until none is left.
    async fn drain(&self) {
        let mut running = FuturesUnordered::new();
        std::future::poll_fn(|waker| {
            loop {
                running.extend(self.waiting.take());
                match running.poll_next_unpin(waker) {
                    Poll::Ready(Some(())) => {}
                    _ if !self.waiting.borrow().is_empty() => {}
                    idle => return idle.map(|_| ()),
                }
            }
        })
        .await;
    }
}
