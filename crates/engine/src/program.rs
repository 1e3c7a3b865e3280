//! Running the program, and keeping it alive for as long as its hooks may be called.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use purlin_model::{Diagnostic, Hook, HookPoint, InvokeTransform, Program, Result, Step, Transform, Urn};
use tokio_util::sync::CancellationToken;

use crate::registrar::Handle;
use crate::run::Run;

/// The code that the program has offered to the engine.
#[derive(Default)]
pub(crate) struct Callbacks {
    pub transforms: Vec<Arc<dyn Transform>>,
    pub invoke_transforms: Vec<Arc<dyn InvokeTransform>>,
    pub hooks: HashMap<String, Arc<dyn Hook>>,
    /// The steps of components, whose after-hooks run when they give their outputs.
    pub awaiting_outputs: HashMap<Urn, (HookPoint, Arc<Step>)>,
}

impl Callbacks {
    pub(crate) fn hook(&self, name: &str) -> Result<Arc<dyn Hook>> {
        self.hooks.get(name).cloned().ok_or_else(|| {
            Diagnostic::error(format!("the hook `{name}` is not registered")).with_help(
                "keep a hook in the program until its resources are deleted, and pass `--run-program` to `purlin destroy`",
            )
        })
    }
}

/// The stages of the program's life.
#[derive(Default)]
pub(crate) struct Lifetime {
    /// The program has said that it has declared everything.
    pub declared: CancellationToken,
    /// The engine needs nothing more from the program.
    pub dismissed: CancellationToken,
    closed: AtomicBool,
    incomplete: AtomicBool,
}

impl Lifetime {
    /// Notes that some resources may not have been declared, so that nothing is deleted for being absent.
    pub(crate) fn mark_incomplete(&self) {
        self.incomplete.store(true, Ordering::SeqCst);
    }

    pub(crate) fn ensure_declaring(&self) -> Result<()> {
        if self.closed.load(Ordering::SeqCst) {
            return Err(Diagnostic::error("this resource was declared after the program had finished"));
        }
        Ok(())
    }
}

/// Runs the program, if there is one, and once it has declared everything, `rest`.
pub(crate) async fn run_then(
    run: &Arc<Run>,
    program: Option<Arc<dyn Program>>,
    rest: impl Future<Output = Result<()>>,
) -> Result<()> {
    let Some(program) = program else { return rest.await };
    let ranks = run.book().ordered().iter().enumerate().map(|(rank, entry)| (entry.slot, rank)).collect();
    run.roster.lock().ranks = ranks;

    let stop = CancellationToken::new();
    let running = async {
        if let Err(error) = program.run(Arc::new(Handle(Arc::clone(run))), stop.clone()).await {
            run.lifetime.mark_incomplete();
            let is_aftermath = run.has_failed() || run.halt.is_cancelled();
            run.fail(if is_aftermath { Diagnostic::already_reported() } else { error });
        }
        run.lifetime.declared.cancel();
    };
    let following = async {
        run.halt.run_until_cancelled(run.lifetime.declared.cancelled()).await;
        run.tasks.close();
        run.tasks.wait().await;
        run.lifetime.closed.store(true, Ordering::SeqCst);
        let result = match ensure_complete(run) {
            Ok(()) => rest.await,
            failure => failure,
        };
        run.lifetime.dismissed.cancel();
        if !run.lifetime.declared.is_cancelled() {
            stop.cancel();
        }
        result
    };
    let ((), result) = tokio::join!(running, following);
    run.tasks.wait().await;
    *run.callbacks.lock() = Callbacks::default();
    result
}

/// After an error, a preview cannot tell a resource that is gone from one that it never got to.
fn ensure_complete(run: &Run) -> Result<()> {
    run.ensure_running()?;
    let is_incomplete = run.lifetime.incomplete.load(Ordering::SeqCst) || (run.is_preview() && run.has_failed());
    if is_incomplete { Err(Diagnostic::already_reported()) } else { Ok(()) }
}
