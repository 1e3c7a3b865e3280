//! Keeping an object, as it is or with changes.

use std::sync::Arc;

use jiff::Timestamp;
use purlin_model::{
    OperationKind, Properties, Provider, ResourceState, Result, Slot, Step, StepContext, UpdateRequest, WriteError,
};

use super::{Weight, approve, perform, within};
use crate::backing::Backing;
use crate::run::Run;
use crate::secrets;

/// Runs a `Same`. The entry still takes the new options, references and secret marks.
pub(crate) async fn keep(run: &Run, backing: &Backing, slot: Slot, step: Step) -> Result<()> {
    let (Some(old), Some(goal)) = (step.old.clone(), step.new.clone()) else { return Ok(()) };
    let mut outputs = match backing {
        Backing::Config(_) => backing.local_outputs(Some(&old), &goal),
        _ => old.outputs.clone(),
    };
    if goal.inputs != old.inputs {
        secrets::carry_marks(&goal.inputs, &mut outputs);
    }
    let state = successor(&old, &goal, outputs);
    // The display keeps every step, so an entry that is quite unchanged is shared and not copied.
    let state = if state == *old { old } else { Arc::new(state) };
    perform(run, step, Weight::Local, async {
        run.record(|book| book.put(slot, Arc::clone(&state)));
        Ok(Some(state))
    })
    .await
}

/// Runs an `Update`.
pub(crate) async fn update(run: &Run, backing: &Backing, slot: Slot, step: Step) -> Result<()> {
    let (Some(old), Some(goal)) = (step.old.clone(), step.new.clone()) else { return Ok(()) };
    approve(run, &step).await?;
    let context = StepContext { timeout: goal.custom_timeouts.update, ..run.context(&goal.urn) };
    let update = Update { run, slot, context, old, goal };
    if backing.weight() == Weight::CallsProvider {
        run.prove_key().await?;
    }
    perform(run, step, backing.weight(), async {
        let outputs = match backing {
            Backing::Cloud(provider) if !run.is_preview() => return update.in_cloud(&**provider).await.map(Some),
            Backing::Cloud(provider) => {
                provider.plan_update(&update.context, update.request(&update.old.object())).await?
            }
            _ => backing.local_outputs(Some(&update.old), &update.goal),
        };
        let state = update.result(outputs, Vec::new());
        run.record(|book| book.put(slot, Arc::clone(&state)));
        Ok(Some(state))
    })
    .await
}

struct Update<'a> {
    run: &'a Run,
    slot: Slot,
    context: StepContext,
    old: Arc<ResourceState>,
    goal: Arc<ResourceState>,
}

impl Update<'_> {
    fn request<'a>(&'a self, prior: &'a purlin_model::Object) -> UpdateRequest<'a> {
        UpdateRequest { prior, inputs: &self.goal.inputs, ignore_changes: &self.goal.ignore_changes }
    }

    fn result(&self, outputs: Properties, init_errors: Vec<String>) -> Arc<ResourceState> {
        let modified = Some(Timestamp::now());
        let mut state = ResourceState { init_errors, modified, ..successor(&self.old, &self.goal, outputs) };
        secrets::mark_written(&mut state);
        Arc::new(state)
    }

    async fn in_cloud(&self, provider: &dyn Provider) -> Result<Arc<ResourceState>> {
        let run = self.run;
        let intended = Arc::new(ResourceState { id: self.old.id.clone(), ..(*self.goal).clone() });
        let intent = run.intend(|book| book.begin(OperationKind::Updating, intended, None)).await?;
        let result =
            within(self.context.timeout, provider.update(&self.context, self.request(&self.old.object()))).await;

        let (state, error) = match result {
            Ok(outputs) => (self.result(outputs, Vec::new()), None),
            Err(WriteError::Partial { object, error }) => {
                (self.result(object.outputs, vec!["its update did not finish".to_owned()]), Some(error))
            }
            Err(WriteError::Rejected(error)) => {
                run.record(|book| book.end(intent));
                return Err(error);
            }
            Err(WriteError::Uncertain(error)) => return Err(error),
        };
        let saved = run.commit(|book| {
            book.end(intent);
            book.put(self.slot, Arc::clone(&state));
        });
        let saved = saved.await;
        error.map_or(saved.map(|()| state), Err)
    }
}

/// The entry for the same object under a new declaration.
fn successor(old: &ResourceState, goal: &ResourceState, outputs: Properties) -> ResourceState {
    let mut state = ResourceState {
        outputs,
        id: old.id.clone(),
        import_id: old.import_id.clone(),
        created: old.created,
        modified: old.modified,
        extra: old.extra.clone(),
        ..goal.clone()
    };
    secrets::mark_additional(&mut state);
    state
}
