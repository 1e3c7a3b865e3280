//! Deleting a set of objects, each after all in the set that refer to it.

mod guards;

use std::collections::HashMap;
use std::sync::Arc;

use futures::stream::{FuturesUnordered, StreamExt};
use purlin_model::{
    Diagnostic, Doubt, Op, OperationId, OperationKind, Replacement, ResourceKind, ResourceState, Result, Slot, Spared,
    Status, Step, StepContext, Urn, WriteError,
};

pub(crate) use self::guards::object_key;
use self::guards::{claimant, guard_contents};
use crate::book::{Book, Entry, needs};
use crate::run::Run;
use crate::steps::{self, Weight};

/// An entry whose object is to go.
pub(crate) struct Doomed {
    slot: Slot,
    state: Arc<ResourceState>,
    step: Step,
    fate: Fate,
}

/// What becomes of the entry once its object is gone.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Remove,
    /// It stays, for its replacement to take its place.
    Vacate,
}

impl Doomed {
    pub(crate) fn for_good(entry: Entry, doubt: Option<Doubt>) -> Self {
        let op = match (entry.state.status, entry.state.kind) {
            (Status::PendingReplacement, _) => Op::RemovePendingReplace,
            (Status::Live, ResourceKind::External) => Op::Discard,
            (Status::Condemned, ResourceKind::External) => Op::DiscardReplaced,
            (Status::Live, _) => Op::Delete,
            (Status::Condemned, _) => Op::DeleteReplaced,
        };
        let step = Step { doubt, ..Step::new(op, entry.state.urn.clone(), Some(Arc::clone(&entry.state)), None) };
        Self { slot: entry.slot, state: entry.state, step, fate: Fate::Remove }
    }

    pub(crate) fn ahead_of_replacement(entry: Entry, replacement: Replacement) -> Self {
        let fate = if entry.state.status == Status::Condemned { Fate::Remove } else { Fate::Vacate };
        let doomed = Self::for_good(entry, None);
        Self { step: Step { op: Op::DeleteReplaced, replacement: Some(replacement), ..doomed.step }, fate, ..doomed }
    }

    fn has_object(&self) -> bool {
        self.state.kind == ResourceKind::Managed
            && self.state.status != Status::PendingReplacement
            && !self.state.is_provider()
    }

    /// Takes the entry out of the state, or, while another entry needs it, notes that its object is gone.
    fn release(&self, book: &mut Book) {
        match book.get(self.slot) {
            Some(entry) if self.fate == Fate::Remove && !book.is_needed(&entry) => book.remove(self.slot),
            _ => book.vacate(self.slot),
        }
    }
}

/// How far one delete got.
#[derive(Clone, Copy)]
enum Progress {
    /// It failed or never started.
    Standing,
    Deleted,
    /// The object was left alone, and the state no longer answers for it.
    Forgotten,
    /// The object goes with the one at this place in the set. Its entry stays until that is certain.
    Riding {
        carrier: usize,
        intent: OperationId,
    },
}

/// Deletes `doomed`, which is in the order that state has. Errors are reported here.
pub(crate) async fn teardown(run: &Run, mut doomed: Vec<Doomed>) -> Result<()> {
    let _no_imports = run.ownership.read().await;
    let places: HashMap<_, _> = doomed.iter().enumerate().map(|(place, one)| (one.slot, place)).collect();
    let mut earlier = earlier_needs(&doomed);
    let mut carriers = vec![None; doomed.len()];
    for place in 0..doomed.len() {
        doomed[place].step.spared = if !doomed[place].has_object() {
            None
        } else if doomed[place].state.retain_on_delete {
            Some(Spared::Retained)
        } else if let Some(claimant) = claimant(run, &doomed[place], &places).await? {
            earlier[place].extend(places.get(&claimant.slot));
            Some(Spared::StillClaimed(claimant.state.urn.clone()))
        } else {
            carriers[place] = carrier(run, &doomed, &doomed[place], &places);
            carriers[place].map(|carrier| Spared::DeletedWith(doomed[carrier].state.urn.clone()))
        };
    }
    guard_contents(run, &doomed, &places).await?;
    Diagnostic::fail_on(
        doomed.iter().filter_map(|one| Some(steps::ensure_hooks(run, &one.step).err()?.on(&one.state.urn))),
    )?;
    for one in &doomed {
        steps::approve(run, &one.step).await?;
    }

    let mut progress = delete_in_order(run, &doomed, &earlier, &carriers).await;
    run.commit(|book| settle_riders(book, &doomed, &mut progress)).await?;
    let is_complete = progress.iter().all(|progress| !matches!(progress, Progress::Standing));
    if is_complete { Ok(()) } else { Err(Diagnostic::already_reported()) }
}

/// For each entry, the places of the earlier ones in the set that it refers to.
fn earlier_needs(doomed: &[Doomed]) -> Vec<Vec<usize>> {
    let mut places: HashMap<&Urn, Vec<usize>> = HashMap::new();
    let each = doomed.iter().enumerate().map(|(place, one)| {
        let mut earlier: Vec<_> = needs(&one.state).filter_map(|urn| places.get(urn)).flatten().copied().collect();
        earlier.sort_unstable();
        earlier.dedup();
        places.entry(&one.state.urn).or_default().push(place);
        earlier
    });
    each.collect()
}

/// The place of the `deletedWith` target, if that object really is deleted here. Where several objects of that URN
/// come before this one, there is no telling which holds it, so it is deleted by itself.
fn carrier(run: &Run, doomed: &[Doomed], one: &Doomed, going: &HashMap<Slot, usize>) -> Option<usize> {
    let book = run.book();
    let targets: Vec<_> = book.named(one.state.deleted_with.as_ref()?).collect();
    let is_candidate = |target: &&Entry| one.state.status != Status::Condemned || target.slot < one.slot;
    let [target] = targets.iter().filter(is_candidate).collect::<Vec<_>>()[..] else { return None };
    let place = *going.get(&target.slot).filter(|place| Some(*place) < going.get(&one.slot))?;
    let goes = doomed[place].has_object() && matches!(doomed[place].step.spared, None | Some(Spared::DeletedWith(_)));
    (goes && target.state.status == one.state.status).then_some(place)
}

async fn delete_in_order(
    run: &Run,
    doomed: &[Doomed],
    earlier: &[Vec<usize>],
    carriers: &[Option<usize>],
) -> Vec<Progress> {
    let mut progress = vec![Progress::Standing; doomed.len()];
    let mut users_left = vec![0_usize; doomed.len()];
    earlier.iter().flatten().for_each(|needed| users_left[*needed] += 1);
    let mut ready: Vec<_> = (0..doomed.len()).filter(|place| users_left[*place] == 0).collect();
    let mut running = FuturesUnordered::new();
    loop {
        while running.len() < run.info.parallel.max(1)
            && !run.halt.is_cancelled()
            && let Some(place) = ready.pop()
        {
            running.push(async move { (place, delete(run, &doomed[place], carriers[place]).await) });
        }
        match running.next().await {
            None => return progress,
            Some((place, Err(error))) => run.fail_step(error.on(&doomed[place].state.urn)),
            Some((place, Ok(reached))) => {
                progress[place] = reached;
                for needed in &earlier[place] {
                    users_left[*needed] -= 1;
                    ready.extend((users_left[*needed] == 0).then_some(*needed));
                }
            }
        }
    }
}

async fn delete(run: &Run, one: &Doomed, carrier: Option<usize>) -> Result<Progress> {
    let mut reached = Progress::Deleted;
    let calls_cloud = one.has_object() && one.step.spared.is_none() && !run.is_preview();
    let work = async {
        if let Some(carrier) = carrier {
            let intent = run.record(|book| begin(book, one));
            reached = Progress::Riding { carrier, intent };
        } else if calls_cloud {
            delete_in_cloud(run, one).await?;
        } else {
            run.record(|book| one.release(book));
            reached = if one.step.spared.is_some() { Progress::Forgotten } else { Progress::Deleted };
        }
        Ok(None)
    };
    let weight = if calls_cloud { Weight::CallsProvider } else { Weight::Local };
    steps::perform(run, one.step.clone(), weight, work).await.map(|()| reached)
}

/// Journals the entry as it is now, as an alias may have renamed what it refers to.
fn begin(book: &mut Book, one: &Doomed) -> OperationId {
    let state = book.get(one.slot).map_or_else(|| Arc::clone(&one.state), |entry| entry.state);
    book.begin(OperationKind::Deleting, state, None)
}

async fn delete_in_cloud(run: &Run, one: &Doomed) -> Result<()> {
    let state = run.book().get(one.slot).map_or_else(|| Arc::clone(&one.state), |entry| entry.state);
    let provider = run.provider_of(&state).await?;
    let provider =
        provider.ok_or_else(|| Diagnostic::error("the state holds an unknown in this resource's provider"))?;
    let context = StepContext { timeout: state.custom_timeouts.delete, ..run.context(&state.urn) };

    let intent = run.intend(|book| begin(book, one)).await?;
    let result = steps::within(context.timeout, provider.delete(&context, &state.object())).await;

    match result {
        Ok(()) => {
            // Whatever waits for this delete journals its own intent first, and so waits for this outcome too.
            run.record(|book| {
                book.end(intent);
                one.release(book);
            });
            Ok(())
        }
        Err(WriteError::Rejected(error)) => {
            run.record(|book| book.end(intent));
            Err(error)
        }
        Err(unsettled) => Err(unsettled.into_diagnostic()),
    }
}

/// Lets go of the entries that rode on a delete which succeeded, and then of those that only they still needed. A rider
/// whose carrier still stands keeps its intent, as the carrier's delete may have got as far as it.
fn settle_riders(book: &mut Book, doomed: &[Doomed], progress: &mut [Progress]) {
    for place in 0..doomed.len() {
        if let Progress::Riding { carrier, intent } = progress[place] {
            progress[place] = progress[carrier];
            if matches!(progress[place], Progress::Deleted) {
                book.end(intent);
            }
        }
    }
    let gone = doomed.iter().zip(progress).filter(|(_, progress)| !matches!(progress, Progress::Standing));
    gone.rev().for_each(|(one, _)| one.release(book));
}
