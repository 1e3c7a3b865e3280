//! Runs projects concurrently, each after those that it needs, including those that it turns out to need as it runs.

use std::sync::Arc;

use futures::future::join_all;
use parking_lot::Mutex;
use purlin_model::{Diagnostic, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SetOnce};
use tokio_util::sync::CancellationToken;

use crate::{Graph, ProjectId};

/// One pass over a platform.
pub struct Schedule {
    pub graph: Graph,
    /// How many projects may run at once. One that waits for another does not count.
    pub parallel: usize,
    /// Once this is cancelled, no more projects start.
    pub stop: CancellationToken,
}

/// How a project's turn ended.
#[derive(Debug, PartialEq)]
pub enum Outcome<T> {
    Done(Arc<T>),
    Failed,
    /// This other project, which it needs, was not done.
    Blocked(ProjectId),
    /// The pass was stopped before its turn.
    NotStarted,
}

impl<T> Outcome<T> {
    pub fn done(&self) -> Option<&Arc<T>> {
        if let Self::Done(result) = self { Some(result) } else { None }
    }
}

impl<T> Clone for Outcome<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Done(result) => Self::Done(Arc::clone(result)),
            Self::Failed => Self::Failed,
            Self::Blocked(by) => Self::Blocked(*by),
            Self::NotStarted => Self::NotStarted,
        }
    }
}

/// What a pass came to.
pub struct Finished<T> {
    /// By project.
    pub outcomes: Vec<Outcome<T>>,
    /// The graph, with what the projects turned out to need.
    pub graph: Graph,
}

impl<T> Finished<T> {
    pub fn succeeded(&self) -> bool {
        self.outcomes.iter().all(|outcome| outcome.done().is_some())
    }
}

struct Board<T> {
    graph: Mutex<Graph>,
    outcomes: Vec<SetOnce<Outcome<T>>>,
    slots: Arc<Semaphore>,
}

/// A running project's way to wait for others.
pub struct Turn<T> {
    pub project: ProjectId,
    board: Arc<Board<T>>,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    slot: Option<OwnedSemaphorePermit>,
    /// How many of the project's calls are waiting for another project.
    waits: usize,
    blocked_by: Option<ProjectId>,
    ended: bool,
}

impl Schedule {
    /// Gives each project a turn at `work`, which reports its own errors and gives `None` if it fails. A failure stops
    /// only the projects that need the failed one.
    pub async fn run<T, Work>(self, work: impl Fn(Arc<Turn<T>>) -> Work) -> Finished<T>
    where
        Work: Future<Output = Option<T>>,
    {
        let order = self.graph.order();
        let board = Arc::new(Board {
            graph: Mutex::new(self.graph.clone()),
            outcomes: order.iter().map(|_| SetOnce::new()).collect(),
            slots: Arc::new(Semaphore::new(self.parallel.clamp(1, order.len().max(1)))),
        });
        let take_turn = async |project: ProjectId| {
            for needed in self.graph.needs(project) {
                if board.outcomes[needed].wait().await.done().is_none() {
                    return Outcome::Blocked(needed);
                }
            }
            let slot = Arc::clone(&board.slots).acquire_owned().await.ok();
            if self.stop.is_cancelled() {
                return Outcome::NotStarted;
            }
            let turn = Arc::new(Turn {
                project,
                board: Arc::clone(&board),
                held: Mutex::new(Held { slot, ..Held::default() }),
            });
            let result = work(Arc::clone(&turn)).await;
            // Whatever still refers to the turn must not keep its slot.
            let held = &mut *turn.held.lock();
            (held.slot, held.ended) = (None, true);
            match result {
                Some(result) => Outcome::Done(Arc::new(result)),
                None => held.blocked_by.map_or(Outcome::Failed, Outcome::Blocked),
            }
        };
        join_all(order.iter().map(async |&project| _ = board.outcomes[project].set(take_turn(project).await))).await;
        let outcomes = board.outcomes.iter().map(|outcome| outcome.get().cloned().unwrap_or(Outcome::NotStarted));
        Finished { outcomes: outcomes.collect(), graph: board.graph.lock().clone() }
    }
}

impl<T> Turn<T> {
    /// Records that this project needs `other`, and waits for its result while other projects use the slot.
    pub async fn wait_for(&self, other: ProjectId) -> Result<Arc<T>> {
        self.board.graph.lock().add(self.project, other)?;
        let outcome = &self.board.outcomes[other];
        if outcome.get().is_none() {
            self.without_slot(outcome.wait()).await;
        }
        outcome.get().and_then(Outcome::done).cloned().ok_or_else(|| {
            self.held.lock().blocked_by = Some(other);
            Diagnostic::error(format!(
                "project `{}`, which this one refers to, did not succeed",
                self.board.graph.lock().name(other)
            ))
        })
    }

    /// Waits for the projects that this one is known to need, and gives the [nearest](Graph::nearest) results that fit,
    /// each with its project's name.
    pub async fn nearest(&self, fits: impl Fn(&T) -> bool) -> Result<Vec<(String, Arc<T>)>> {
        let needs: Vec<_> = self.board.graph.lock().needs(self.project).collect();
        for needed in needs {
            self.wait_for(needed).await?;
        }
        let result = |id: ProjectId| self.board.outcomes[id].get()?.done().filter(|result| fits(result)).cloned();
        let graph = self.board.graph.lock();
        let nearest = graph.nearest(self.project, |id| result(id).is_some());
        Ok(nearest.into_iter().filter_map(|id| Some((graph.name(id).to_owned(), result(id)?))).collect())
    }

    async fn without_slot(&self, wait: impl Future) {
        {
            let held = &mut *self.held.lock();
            (held.slot, held.waits) = (None, held.waits + 1);
        }
        wait.await;
        let slot = Arc::clone(&self.board.slots).acquire_owned().await.ok();
        let held = &mut *self.held.lock();
        held.waits -= 1;
        // While another call still waits, the project that it waits for may need this slot.
        if held.waits == 0 && !held.ended {
            held.slot = slot;
        }
    }
}
