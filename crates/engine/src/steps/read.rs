//! Steps that take an object as they find it: a program's `.get`, and an import.

use std::sync::Arc;

use purlin_model::{
    Diagnostic, Object, Op, Provider, ReadPurpose, ReplaceCause, ReplaceOrder, Replacement, ResourceKind,
    ResourceState, Result, Status, Step, Value,
};

use super::create::born;
use super::{Weight, approve, perform};
use crate::backing::Backing;
use crate::book::Entry;
use crate::roster::Ending;
use crate::run::Run;
use crate::{builtin, decide};

/// Reads an object that the stack does not own. If the stack did own it, it gives it up.
pub(crate) async fn read(
    run: &Run,
    backing: &Backing,
    goal: ResourceState,
    id: &Value,
    old: Option<Entry>,
) -> Result<Ending> {
    let known = match (backing, id.as_str()) {
        (Backing::Cloud(provider), Some(id)) if !goal.inputs.values().any(Value::contains_unknown) => {
            Some((provider, id))
        }
        _ if run.is_preview() && (id.is_unknown() || id.as_str().is_some()) => None,
        _ => return Err(Diagnostic::error(format!("the id to read is {}, not a string", id.kind_name()))),
    };
    let displaces =
        |old: &ResourceState| has_own_object(old) && known.is_some_and(|(_, id)| old.id.as_deref() != Some(id));
    let step = match old.as_ref().map(|old| &old.state).filter(|old| displaces(old)) {
        Some(owned) if owned.protect => return Err(protected_from("reading another object under its name")),
        Some(_) => replacing(step_to(Op::ReadReplacement, old.as_ref(), &goal), ReplaceCause::Kind),
        None => step_to(Op::Read, old.as_ref(), &goal),
    };
    let overwritten = old.filter(|old| step.op == Op::Read && old.state.kind != ResourceKind::Component);
    if step.op == Op::ReadReplacement {
        approve(run, &step).await?;
    }

    // Reading another stack may wait for that stack's deployment, and must not keep a turn from anyone meanwhile.
    let weight = if goal.urn.package() == builtin::PACKAGE { Weight::Local } else { Weight::CallsProvider };
    perform(run, step, weight, async {
        let object = match known {
            Some((provider, id)) => Some(fetch(run, &**provider, &goal, id, ReadPurpose::Lookup).await?),
            None => None,
        };
        let (id, outputs) = object.map(|object| (Some(object.id), object.outputs)).unwrap_or_default();
        let mut state = born(ResourceState { id, outputs, ..goal.clone() });
        if let Some(old) = &overwritten {
            let state = Arc::make_mut(&mut state);
            (state.created, state.modified) = (old.state.created, old.state.modified);
        }
        run.record(|book| match &overwritten {
            Some(old) => book.put(old.slot, Arc::clone(&state)),
            None => _ = book.install(Arc::clone(&state)),
        });
        Ok(Some(state))
    })
    .await?;
    Ok(if known.is_some() { Ending::Unchanged } else { Ending::Unplanned })
}

/// Takes an object into the stack for a resource with the `import` option, and makes it that resource's old entry.
///
/// The declaration is first held against the object, so that one which does not describe it imports nothing.
pub(crate) async fn import(
    run: &Run,
    backing: &Backing,
    goal: &ResourceState,
    id: &str,
    old: &mut Option<Entry>,
) -> Result<Ending> {
    let Backing::Cloud(provider) = backing else {
        return Err(Diagnostic::error("only a resource whose provider is known and configured can be imported"));
    };
    let _no_deletes = run.ownership.write().await;
    let found = found(run, &**provider, goal, id).await?;

    let mut declared = goal.clone();
    crate::ignore::restore(&goal.ignore_changes, &found.inputs, &mut declared.inputs);
    declared.inputs = backing.check(run, &declared, Some(&found.inputs)).await?;
    let mut changes = backing.diff(run, &found, &declared).await?.changes;
    decide::apply_replace_on_changes(&found, &declared, &mut changes);
    Diagnostic::fail_on(changes.into_iter().filter(|change| change.replaces).map(|change| {
        Diagnostic::error("this input differs from the object to import, and cannot be changed in place")
            .with_property(change.path)
            .with_help("make the input match the object, or list it in `ignoreChanges`")
    }))?;

    let displaced = old.as_ref().filter(|old| has_own_object(&old.state));
    if let Some(displaced) = displaced {
        decide::ensure_replaceable(&displaced.state, goal, &[])?;
    }
    let (step, ending) = match displaced {
        Some(_) => {
            (replacing(step_to(Op::ImportReplacement, displaced, &found), ReplaceCause::Import), Ending::Replaced)
        }
        None => (step_to(Op::Import, None, &found), Ending::Created),
    };
    *old = install(run, step, found).await?;
    Ok(ending)
}

/// Takes an object into the stack with the inputs that its provider reads for it.
pub(crate) async fn import_as_found(run: &Run, goal: &ResourceState, id: &str) -> Result<()> {
    let Backing::Cloud(provider) = Backing::of(run, goal).await? else {
        return Err(Diagnostic::error("a provider cannot be imported"));
    };
    let found = found(run, &*provider, goal, id).await?;
    install(run, step_to(Op::Import, None, &found), found).await.map(drop)
}

async fn found(run: &Run, provider: &dyn Provider, goal: &ResourceState, id: &str) -> Result<Arc<ResourceState>> {
    run.prove_key().await?;
    let Object { id: own_id, inputs, outputs } =
        run.in_turn(fetch(run, provider, goal, id, ReadPurpose::Import)).await?;
    let mut state = ResourceState { id: Some(own_id), import_id: Some(id.to_owned()), inputs, outputs, ..goal.clone() };
    crate::secrets::carry_marks(&goal.inputs, &mut state.inputs);
    crate::secrets::carry_marks(&goal.inputs, &mut state.outputs);
    Ok(born(state))
}

async fn install(run: &Run, step: Step, state: Arc<ResourceState>) -> Result<Option<Entry>> {
    approve(run, &step).await?;
    let urn = state.urn.clone();
    perform(run, step, Weight::Local, async {
        run.commit(|book| book.install(Arc::clone(&state))).await.map(|_| Some(state))
    })
    .await?;
    Ok(run.book().current(&urn))
}

async fn fetch(
    run: &Run,
    provider: &dyn Provider,
    goal: &ResourceState,
    id: &str,
    purpose: ReadPurpose,
) -> Result<Object> {
    let context = run.context(&goal.urn);
    let known = Object { id: id.to_owned(), inputs: goal.inputs.clone(), ..Object::default() };
    let object = provider.read(&context, &known, purpose).await?;
    object.ok_or_else(|| Diagnostic::error(format!("there is no object with the id `{id}`")))
}

fn has_own_object(state: &ResourceState) -> bool {
    state.kind == ResourceKind::Managed && state.status == Status::Live
}

fn protected_from(action: &str) -> Diagnostic {
    Diagnostic::error(format!("this resource is protected, and {action} would delete its object"))
        .with_help("lift the protection first with `purlin state unprotect`")
}

fn step_to(op: Op, old: Option<&Entry>, new: &ResourceState) -> Step {
    Step::new(op, new.urn.clone(), old.map(|old| Arc::clone(&old.state)), Some(Arc::new(new.clone())))
}

fn replacing(step: Step, cause: ReplaceCause) -> Step {
    Step { replacement: Some(Replacement { order: ReplaceOrder::CreateFirst, causes: vec![cause] }), ..step }
}
