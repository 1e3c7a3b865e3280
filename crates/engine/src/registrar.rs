//! The engine as programs and components see it.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{
    Diagnostic, Event, Events, Hook, Invocation, InvokeTransform, MethodResult, Properties, Registered, Registrar,
    Registration, ResourceKind, Result, RunInfo, Severity, Step, Transform, Unregistered, Urn, Value,
};

use crate::roster::Ending;
use crate::run::Run;
use crate::{admission, functions, register, steps};

pub(crate) struct Handle(pub Arc<Run>);

#[async_trait]
impl Registrar for Handle {
    fn info(&self) -> &RunInfo {
        &self.0.info
    }

    fn events(&self) -> &Events {
        &self.0.events
    }

    fn log(&self, diagnostic: Diagnostic) {
        let run = &self.0;
        if diagnostic.severity < Severity::Error {
            run.events.report(diagnostic);
        } else if !run.halt.is_cancelled() {
            run.lifetime.mark_incomplete();
            run.fail(diagnostic);
        }
    }

    async fn register(&self, registration: Registration) -> Result<Registered, Unregistered> {
        register::register(Arc::clone(&self.0), registration).await
    }

    async fn register_outputs(&self, urn: &Urn, outputs: Properties) -> Result<(), Unregistered> {
        let _in_flight = self.0.tasks.token();
        complete(&self.0, urn, outputs).await.map_err(|error| {
            self.0.abort(error.on(urn));
            Unregistered::Aborted
        })
    }

    fn resource(&self, urn: &Urn) -> Option<Registered> {
        let ending = self.0.roster.lock().ending(urn).filter(|ending| !ending.is_failure())?;
        Some(register::registered(&self.0, urn, ending))
    }

    async fn invoke(&self, invocation: Invocation) -> Result<Option<Properties>> {
        let position = invocation.position.clone();
        functions::invoke(&self.0, invocation).await.map_err(|error| error.at(position))
    }

    async fn call(&self, method: Invocation) -> Result<Option<MethodResult>> {
        let position = method.position.clone();
        functions::call(&self.0, method).await.map_err(|error| error.at(position))
    }

    fn add_transform(&self, transform: Arc<dyn Transform>) {
        self.0.callbacks.lock().transforms.push(transform);
    }

    fn add_invoke_transform(&self, transform: Arc<dyn InvokeTransform>) {
        self.0.callbacks.lock().invoke_transforms.push(transform);
    }

    fn add_hook(&self, name: &str, hook: Arc<dyn Hook>) -> Result<()> {
        let mut callbacks = self.0.callbacks.lock();
        if callbacks.hooks.contains_key(name) {
            return Err(Diagnostic::error(format!("two hooks are named `{name}`")));
        }
        callbacks.hooks.insert(name.to_owned(), hook);
        Ok(())
    }

    async fn finish(&self) {
        self.0.lifetime.declared.cancel();
        self.0.lifetime.dismissed.cancelled().await;
    }
}

/// Saves a component's outputs, and runs the hooks that waited for them.
async fn complete(run: &Run, urn: &Urn, outputs: Properties) -> Result<()> {
    run.ensure_running()?;
    let member = admission::declared(run, urn, "resource")?;
    let ending = admission::await_ending(run, &member).await?;
    let has_step = !ending.is_failure() && !matches!(ending, Ending::Carried | Ending::Uncreated);
    let entry = run.book().current(urn).filter(|entry| has_step && entry.state.kind == ResourceKind::Component);
    let Some(entry) = entry else { return Ok(()) };

    let mut new = admission::with_hashed_assets(run, outputs).await?;
    new.values_mut().for_each(Value::drop_dependencies);
    if !run.is_preview() {
        keep_what_is_not_known(run, &entry.state.outputs, &mut new);
    }
    run.record(|book| book.edit(entry.slot, |state| state.outputs.clone_from(&new)));
    run.events.send(Event::Outputs { urn: urn.clone(), old: entry.state.outputs.clone(), new });

    let waiting = run.callbacks.lock().awaiting_outputs.remove(urn);
    if let Some((point, step)) = waiting {
        let new = run.book().get(entry.slot).map(|entry| entry.state);
        steps::run_after_hooks(run, point, &Step { new, ..Arc::unwrap_or_clone(step) }).await;
    }
    Ok(())
}

/// An output that comes from a resource which failed or was left out keeps its old value.
fn keep_what_is_not_known(run: &Run, old: &Properties, new: &mut Properties) {
    let unknown: Vec<_> = new.extract_if(.., |_, value| value.contains_unknown()).map(|(key, _)| key).collect();
    let lost = old.iter().filter(|(key, _)| unknown.contains(key) || (run.has_failed() && !new.contains_key(*key)));
    let lost: Vec<_> = lost.map(|(key, value)| (key.clone(), value.clone())).collect();
    new.extend(lost);
}
