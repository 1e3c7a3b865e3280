//! A cloud of named objects, which can be made to fail in every way that a real one does.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use purlin_model::{Created, Diagnostic, Op, Properties, ResourceKind, Spared, Status, Step, Value, WriteError};

/// What goes wrong with one write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mishap {
    None,
    Reject,
    /// It takes effect, and reports a failure with the object.
    Partial,
    /// It takes effect, and its reply is lost.
    LoseReply,
    /// Its request is lost.
    LoseRequest,
    /// A create that takes effect only after a later run has looked for it once.
    Straggle,
    Hang,
}

#[derive(Clone, Default)]
pub(crate) struct Cloud(Arc<Mutex<World>>);

#[derive(Default)]
pub(crate) struct World {
    /// By id. An object lies `within` another, and goes with it if it has `cascade`; otherwise it blocks its delete.
    pub objects: BTreeMap<String, Properties>,
    /// Every write that took effect, as `verb resource`.
    pub writes: Vec<String>,
    /// Every other call, as `verb resource`.
    pub calls: Vec<String>,
    pub deleted: Vec<String>,
    /// The objects that no stack has to answer for: those made outside, and those that it was told to let go.
    pub released: BTreeSet<String>,
    pub looked_up: BTreeSet<String>,
    /// For each resource, what becomes of its next writes.
    pub mishaps: BTreeMap<String, VecDeque<Mishap>>,
    /// With this, calls take random times.
    pub jitter: Option<fastrand::Rng>,
    /// The name that each object was created with.
    pub makers: BTreeMap<String, String>,
    pub run: u32,
    pub in_flight: usize,
    pub most_in_flight: usize,
    stragglers: BTreeMap<String, (u32, Properties)>,
    serial: u32,
}

impl Cloud {
    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock()
    }

    pub(crate) fn fail(&self, resource: &str, mishap: Mishap) {
        self.world().mishaps.entry(resource.into()).or_default().push_back(mishap);
    }

    /// Makes an object outside any stack.
    pub(crate) fn plant(&self, id: &str, fields: serde_json::Value) {
        let mut fields = purlin_model::json::properties(fields);
        fields.insert("name".into(), id.rsplit('/').next().unwrap().into());
        self.world().objects.insert(id.into(), fields);
        self.world().released.insert(id.into());
    }

    /// Notes an object that a step leaves in the cloud on the user's orders. The user moves it out of its container.
    pub(super) fn let_go(&self, step: &Step) {
        let owned = step
            .old
            .as_ref()
            .filter(|old| old.kind == ResourceKind::Managed && old.status != Status::PendingReplacement);
        let Some(id) = owned.and_then(|old| old.id.clone()) else { return };
        let mut world = self.world();
        let is_only_read = matches!(step.spared, Some(Spared::StillClaimed(_))) && world.looked_up.contains(&id);
        if step.op == Op::Read || step.spared == Some(Spared::Retained) || is_only_read {
            world.objects.get_mut(&id).and_then(|fields| fields.remove("within"));
            world.released.insert(id);
        }
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        self.world().objects.keys().cloned().collect()
    }

    pub(super) async fn call(&self, verb: &str, subject: &str) {
        self.world().calls.push(format!("{verb} {subject}"));
        self.travel().await;
    }

    async fn travel(&self) {
        let millis = self.world().jitter.as_mut().map_or(1, |rng| rng.u64(0..20));
        tokio::time::sleep(Duration::from_millis(millis)).await;
    }

    pub(super) fn fresh_id(&self) -> String {
        let mut world = self.world();
        world.serial += 1;
        format!("serial-{}", world.serial)
    }

    /// Stores `fields` under `id`, or with none, deletes the object.
    pub(super) async fn write(
        &self,
        verb: &str,
        resource: &str,
        id: &str,
        fields: Option<Properties>,
    ) -> Result<Created, WriteError> {
        self.world().enter();
        self.travel().await;
        let mishap = self.world().mishaps.get_mut(resource).and_then(VecDeque::pop_front);
        let failure = || Diagnostic::error(format!("the cloud failed to {verb} {resource}"));
        let object =
            Created { id: id.into(), outputs: fields.as_ref().map(|fields| outputs(id, fields)).unwrap_or_default() };
        let applied = match (mishap, fields) {
            (Some(Mishap::Hang), _) => std::future::pending().await,
            (Some(Mishap::Reject), _) => Err(WriteError::Rejected(failure())),
            (Some(Mishap::Straggle), Some(fields)) if verb == "create" => {
                let mut world = self.world();
                let run = world.run;
                world.stragglers.insert(id.into(), (run, fields));
                Err(WriteError::Uncertain(failure()))
            }
            (Some(Mishap::LoseRequest | Mishap::Straggle), _) => Err(WriteError::Uncertain(failure())),
            (_, fields) => self.world().apply(verb, resource, id, fields).map_err(WriteError::Rejected),
        };
        self.travel().await;
        self.world().in_flight -= 1;
        match applied.map(|()| mishap)? {
            Some(Mishap::Partial) => Err(WriteError::Partial { object, error: failure() }),
            Some(Mishap::LoseReply) => Err(WriteError::Uncertain(failure())),
            _ => Ok(object),
        }
    }

    pub(super) fn locate(&self, id: &str) -> Option<Created> {
        let mut world = self.world();
        let found = world.objects.get(id).map(|fields| Created { id: id.into(), outputs: outputs(id, fields) });
        if world.stragglers.get(id).is_some_and(|(run, _)| *run < world.run) {
            let (_, fields) = world.stragglers.remove(id).unwrap();
            if found.is_none() {
                _ = world.apply("create", "late", id, Some(fields));
            }
        }
        found
    }
}

pub(super) fn outputs(id: &str, fields: &Properties) -> Properties {
    fields.clone().into_iter().chain([("address".to_owned(), format!("{id}.invalid").into())]).collect()
}

fn container(fields: &Properties) -> Option<&str> {
    fields.get("within").and_then(Value::as_str)
}

impl World {
    pub(crate) fn begin_run(&mut self) {
        self.run += 1;
        (self.in_flight, self.most_in_flight) = (0, 0);
        (self.writes, self.calls, self.deleted) = Default::default();
    }

    fn enter(&mut self) {
        self.in_flight += 1;
        self.most_in_flight = self.most_in_flight.max(self.in_flight);
    }

    fn apply(&mut self, verb: &str, resource: &str, id: &str, fields: Option<Properties>) -> Result<(), Diagnostic> {
        match fields {
            Some(_) if verb == "update" && !self.objects.contains_key(id) => {
                return Err(Diagnostic::error(format!("{id} is gone")));
            }
            Some(fields) if container(&fields).is_some_and(|outer| !self.objects.contains_key(outer)) => {
                return Err(Diagnostic::error(format!("the container of {id} is gone")));
            }
            Some(fields) => {
                if verb == "create" {
                    self.released.remove(id);
                }
                self.stragglers.remove(id);
                self.objects.insert(id.into(), fields);
            }
            None => {
                let going = self.with_contents(id)?;
                self.objects.retain(|id, _| !going.contains(id));
                self.deleted.extend(going);
            }
        }
        self.writes.push(format!("{verb} {resource}"));
        Ok(())
    }

    fn with_contents(&self, id: &str) -> Result<Vec<String>, Diagnostic> {
        let mut going = Vec::from_iter(self.objects.contains_key(id).then(|| id.to_owned()));
        for (inner, fields) in
            self.objects.iter().filter(|(inner, fields)| *inner != id && container(fields) == Some(id))
        {
            if !fields.contains_key("cascade") {
                return Err(Diagnostic::error(format!("{id} is in use by {inner}")));
            }
            going.extend(self.with_contents(inner)?);
        }
        Ok(going)
    }
}
