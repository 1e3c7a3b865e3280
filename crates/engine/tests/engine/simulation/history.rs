//! One seeded history: some troubled runs, a plain one, and a destroy that must leave nothing.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use purlin_engine::{Named, OnError, Operation, Selection, Verdict};
use purlin_model::*;
use purlin_state::edit::{self, Settlement};
use purlin_state::testing::{Fault, MemoryStore};

use super::oracle;
use super::programs::{Design, FOREIGN};
use crate::kit::*;

struct History<'a> {
    rng: Rng,
    stack: Stack,
    design: Design,

    log: &'a mut Vec<String>,
}

pub(super) fn play(seed: u64, log: &mut Vec<String>) {
    let mut rng = Rng::with_seed(seed);
    let store = if rng.bool() { MemoryStore::like_folder() } else { MemoryStore::like_bucket() };
    let mut stack = Stack::on(store.with_latency(Duration::from_millis(rng.u64(..8))));
    stack.cloud.world().jitter = Some(rng.fork());
    stack.parallel = rng.choice([1, 2, 16]).unwrap();
    FOREIGN.iter().for_each(|id| stack.cloud.plant(id, serde_json::json!({"zone": 0})));
    let mut history = History { design: Design::default(), rng, stack, log };

    (0..history.rng.u8(2..8)).for_each(|_| history.design.add(&mut history.rng));
    if history.rng.bool() {
        history.update(history.design.script());
    }
    (0..history.rng.u8(1..6)).for_each(|_| history.troubled_run());
    history.recover();
    history.destroy();
}

impl History<'_> {
    fn troubled_run(&mut self) {
        let state = self.stack.state();
        (0..self.rng.u8(..5)).for_each(|_| self.design.edit(&mut self.rng, &state));
        if self.rng.u8(..4) > 0 {
            self.settle_by_hand();
        }
        self.choose_options();
        self.arrange_trouble();
        match self.rng.u8(..12) {
            0 => self.run("destroy", Operation::Destroy(None), None),
            1 => self.run("refresh", Operation::Refresh(None), None),
            2 => self.update(self.design.script().throwing()),
            _ => self.update(self.design.script()),
        };
        self.stack.cloud.world().mishaps.clear();
    }

    fn choose_options(&mut self) {
        let (rng, options) = (&mut self.rng, &mut self.stack.options);
        let some = |rng: &mut Rng| {
            let names: Vec<_> =
                ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"].into_iter().filter(|_| rng.u8(..3) == 0).collect();
            Named { with_dependents: rng.bool(), ..named(&names) }
        };
        options.selection = match rng.u8(..8) {
            0 => Selection::Only(some(rng)),
            1 => Selection::Except(some(rng)),
            _ => Selection::All,
        };
        options.replace = if rng.u8(..6) == 0 { some(rng).patterns } else { Vec::new() };
        options.on_error = if rng.u8(..3) == 0 { OnError::Continue } else { OnError::Stop };
        (options.refresh_first, options.exclude_protected) = (rng.u8(..8) == 0, rng.u8(..8) == 0);
        let replace: Vec<_> = options.replace.iter().map(ToString::to_string).collect();
        let (selection, on_error, refresh) = (&options.selection, options.on_error, options.refresh_first);
        self.log.push(format!(
            "\n{selection:?} replace={replace:?} {on_error:?} refresh={refresh} spare={}",
            options.exclude_protected
        ));
    }

    fn arrange_trouble(&mut self) {
        use Mishap::*;
        let rng = &mut self.rng;
        for _ in 0..rng.u8(..6) {
            let (name, mishap) =
                (rng.char('a'..='j'), rng.choice([None, Reject, Partial, LoseReply, LoseRequest, Straggle]).unwrap());
            self.stack.cloud.fail(&name.to_string(), mishap);
        }
        let torn = Fault::Tear(rng.u8(..));
        let faults =
            [Fault::Refuse, Fault::LoseReply, Fault::Outage, Fault::CrashBefore, torn, torn, Fault::CrashAfter];
        let fault = rng.bool().then(|| (rng.u64(..24), rng.choice(faults).unwrap()));
        fault.into_iter().for_each(|(write, fault)| self.stack.store.inject(write, fault));
        self.stack.interrupt_after = (rng.u8(..10) == 0).then(|| Duration::from_millis(rng.u64(..300)));
        self.log.push(format!(
            "{:?} {fault:?} interrupt={:?}",
            self.stack.cloud.world().mishaps,
            self.stack.interrupt_after
        ));
    }

    /// Does what the message about an untraceable create asks the user to do.
    fn settle_by_hand(&mut self) {
        let is_untraceable = |step: &PendingOperation| step.kind == OperationKind::Creating && step.locator.is_none();
        while let state = self.stack.state()
            && let Some(step) = state.pending.iter().find(|step| is_untraceable(step))
        {
            let is_tracked = |id: &String| state.resources.iter().any(|entry| entry.id.as_ref() == Some(id));
            let made_by_step = |id: &String| {
                self.stack.cloud.world().makers.get(id).map(String::as_str) == step.resource.inputs["name"].as_str()
            };
            let made = self
                .stack
                .cloud
                .ids()
                .into_iter()
                .rfind(|id| id.starts_with("serial") && made_by_step(id) && !is_tracked(id));
            let settlement = made.map_or(Settlement::Absent, Settlement::Exists);
            self.log.push(format!("settle {} {settlement:?}", step.resource.urn));
            self.stack.edit(|snapshot| edit::settle(snapshot, &step.resource.urn, settlement).unwrap());
        }
    }

    fn update(&mut self, script: Script) -> Report {
        self.log.extend(self.design.0.iter().map(|sketch| format!("  {sketch}")));
        self.run("up", Operation::Update(Arc::new(script)), Some(&self.design.clone()))
    }

    fn run(&mut self, name: &str, operation: Operation, design: Option<&Design>) -> Report {
        let before = self.stack.state();
        self.log.push(name.to_owned());
        let report = self.stack.run(Mode::Apply, operation);
        self.log.push(format!(
            "  {:?} {:?} {:?}\n  writes {:?}",
            report.verdict,
            report.ops(),
            report.said(Severity::Error),
            report.writes
        ));
        let after = self.stack.state();
        self.log.push(describe(&self.stack.cloud, &after));
        oracle::check_run(&self.stack.cloud, &before, &after, design);
        report
    }

    /// A plain run may refuse the program, but only for what the program asks. If it does not, the stack is at rest.
    fn recover(&mut self) {
        self.settle_by_hand();
        self.log.push("\nrecovery".into());
        let report = self.update(self.design.script());
        assert!(report.verdict.is_some(), "the stack could not be opened");
        if report.verdict == Some(Verdict::Succeeded) {
            oracle::check_settled(&self.stack.cloud, &self.stack.state());
            let ops = self.stack.preview(self.design.script()).succeeded().ops();
            assert!(ops.iter().all(|op| op.starts_with("read ")), "a second run would do {ops:?}");
        }
        let refusals = [
            "is protected",
            "protected resource",
            "already exists",
            "would be the same object",
            "the object to import",
            "has the `import` option",
            "claim the state",
            "no object with the id",
            "in use by",
        ];
        for error in report.said(Severity::Error) {
            assert!(refusals.iter().any(|refusal| error.contains(refusal)), "{error}");
        }
    }

    fn destroy(&mut self) {
        self.stack.edit(|snapshot| _ = edit::protect(snapshot, edit::Selection::All, false).unwrap());
        self.run("\ndestroy", Operation::Destroy(None), None).succeeded();
        oracle::check_settled(&self.stack.cloud, &self.stack.state());
        assert_eq!(self.stack.state(), Snapshot::default());
    }
}

fn describe(cloud: &Cloud, state: &Snapshot) -> String {
    let entry = |entry: &ResourceState| {
        let needs: Vec<_> = entry.dependencies.iter().map(Urn::name).collect();
        format!(
            "{}={}{needs:?}",
            entry.urn.name(),
            entry.id.as_deref().filter(|_| !entry.is_provider()).unwrap_or_default()
        )
    };
    let entries: Vec<_> = state.resources.iter().map(|state| format!("{} {:?}", entry(state), state.status)).collect();
    let pending: Vec<_> =
        state.pending.iter().map(|step| format!("{:?} {}", step.kind, entry(&step.resource))).collect();
    format!("  state {}\n  pending {}\n  cloud {:?}", entries.join(", "), pending.join(", "), cloud.ids())
}
