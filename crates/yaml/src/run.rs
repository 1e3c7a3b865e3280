//! Runs each item of a plan as soon as those that it needs are done.

use std::collections::VecDeque;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use purlin_model::{
    Diagnostic, Invocation, Marks, Properties, Registered, Registrar, Registration, RegistrationKind, ResourceOptions,
    ResourceReference, Result, TypeToken, Unregistered, Urn, Value,
};

use crate::YamlProgram;
use crate::access::{Origin, peel};
use crate::evaluate::{Done, Scope, check_size};
use crate::functions::scalar_text;
use crate::plan::{Call, Item, ItemId, Plan, Resource, Type, Work};

/// How many requests may wait at the engine beyond those that it runs. Enough to keep it busy; few enough that
/// memory does not grow with the program.
const BACKLOG: usize = 64;

enum Request {
    Register(Box<Registration>, Option<String>),
    Invoke(Box<Invocation>),
}

enum Failure {
    /// The run goes on with what does not need this item.
    Item,
    Run(Diagnostic),
}

struct Run<'a> {
    program: &'a YamlProgram,
    registrar: &'a dyn Registrar,
    types: &'a [Type],
    stack: Urn,
    done: Vec<Option<Done>>,
    /// For each item, how many of those that it needs are not done.
    waiting: Vec<usize>,
    dependents: Vec<Vec<ItemId>>,
    ready: VecDeque<ItemId>,
}

pub(crate) async fn run(program: &YamlProgram, plan: Plan<'_>, registrar: &dyn Registrar) -> Result<()> {
    let (info, items) = (registrar.info(), &plan.items);
    let name = format!("{}-{}", info.project, info.stack);
    let stack = Registration::new(RegistrationKind::Component, TypeToken::STACK.parse()?, name, Properties::new());
    let mut run = Run::new(program, registrar, &plan, registrar.register(stack).await?.urn);
    let (mut pending, mut errors, mut complete) = (FuturesUnordered::new(), Vec::new(), true);
    loop {
        while errors.is_empty()
            && pending.len() < info.parallel.saturating_add(BACKLOG)
            && let Some(id) = run.ready.pop_front()
        {
            match run.start(id, &items[id]) {
                Ok(Some(request)) => pending.push(async move { (id, send(request, registrar).await) }),
                Ok(None) => {}
                Err(error) => errors.push(error),
            }
        }
        match pending.next().await {
            Some((id, Ok(value))) => run.finish(id, Done { value, origin: Origin::Provider }),
            Some((_, Err(Failure::Item))) => complete = false,
            Some((_, Err(Failure::Run(error)))) => errors.push(error),
            None => break,
        }
    }
    complete &= errors.is_empty();
    Diagnostic::fail_on(errors.into_iter().filter(|error| !error.is_already_reported()))?;
    if !complete {
        return Err(Diagnostic::already_reported());
    }
    let outputs = plan.outputs.iter().map(|(name, id)| {
        let mut value = run.done[*id].take().map(|done| done.value).unwrap_or_default();
        value.drop_dependencies();
        ((*name).to_owned(), value)
    });
    let outputs = outputs.collect();
    Ok(registrar.register_outputs(&run.stack, outputs).await?)
}

impl<'a> Run<'a> {
    fn new(program: &'a YamlProgram, registrar: &'a dyn Registrar, plan: &'a Plan, stack: Urn) -> Self {
        let waiting: Vec<usize> = plan.items.iter().map(|item| item.needs.len()).collect();
        let mut dependents = vec![Vec::new(); waiting.len()];
        for (id, item) in plan.items.iter().enumerate() {
            item.needs.iter().for_each(|needed| dependents[*needed].push(id));
        }
        let ready = (0..waiting.len()).filter(|id| waiting[*id] == 0).collect();
        Self {
            program,
            registrar,
            types: &plan.types,
            stack,
            done: vec![None; waiting.len()],
            waiting,
            dependents,
            ready,
        }
    }

    fn scope(&self) -> Scope<'_> {
        Scope { program: self.program, registrar: Some(self.registrar), items: &self.done }
    }

    fn finish(&mut self, id: ItemId, done: Done) {
        self.done[id] = Some(done);
        for dependent in std::mem::take(&mut self.dependents[id]) {
            self.waiting[dependent] -= 1;
            if self.waiting[dependent] == 0 {
                self.ready.push_back(dependent);
            }
        }
    }

    /// Finishes an item, or says what to ask the engine for it.
    fn start(&mut self, id: ItemId, item: &Item) -> Result<Option<Request>> {
        let position = self.program.document.locate(item.position);
        let request = match &item.work {
            Work::Value(expr) => {
                let done = Done { value: self.scope().evaluate(expr)?, origin: self.scope().origin(expr) };
                check_size(&done.value).map_err(|error| error.at(position))?;
                self.finish(id, done);
                return Ok(None);
            }
            Work::Resource(resource) => self.registration(resource).map(|registration| {
                let version = registration.options.package.as_ref().and_then(|package| package.version.clone());
                Request::Register(Box::new(Registration { position: Some(position.clone()), ..registration }), version)
            }),
            Work::Invoke(call) => self.invocation(call).map(|invocation| {
                Request::Invoke(Box::new(Invocation { position: Some(position.clone()), ..invocation }))
            }),
        };
        request.map(Some).map_err(|error| error.at(position))
    }

    fn registration(&self, resource: &Resource) -> Result<Registration> {
        let Call { type_id, .. } = resource.call;
        let (inputs, mut options) = self.arguments_and_options(&resource.call)?;
        let inputs = inputs.ok_or_else(|| {
            Diagnostic::error("the resource's properties as a whole are not known at preview")
                .with_help("write `properties` as a map, with the unknown values under its keys")
        })?;
        options.parent.get_or_insert_with(|| self.stack.clone());
        let kind = match &resource.read {
            Some(id) => {
                let id = self.scope().evaluate(id)?;
                options.depends_on.extend(id.marks().dependencies);
                RegistrationKind::Read { id: read_id(&id)? }
            }
            None if self.types[type_id].member.component => RegistrationKind::RemoteComponent,
            None => RegistrationKind::Custom,
        };
        Ok(Registration { options, ..Registration::new(kind, self.types[type_id].token(), resource.name, inputs) })
    }

    fn invocation(&self, call: &Call) -> Result<Invocation> {
        let (arguments, options) = self.arguments_and_options(call)?;
        // One unknown argument makes the engine answer "unknown" without calling the provider.
        let arguments = match arguments {
            Some(arguments) => arguments,
            None => [("arguments".to_owned(), self.scope().evaluate(&call.arguments)?)].into(),
        };
        Ok(Invocation {
            provider: options.provider,
            package: options.package,
            parent: options.parent,
            depends_on: options.depends_on,
            ..Invocation::new(self.types[call.type_id].token(), arguments)
        })
    }

    /// The arguments are `None` if not even their names are known yet.
    fn arguments_and_options(&self, call: &Call) -> Result<(Option<Properties>, ResourceOptions)> {
        let mut options = ResourceOptions { package: self.types[call.type_id].package.clone(), ..Default::default() };
        for (name, position, expr) in &call.options {
            let applied = name.apply(self.scope().evaluate(expr)?, &mut options);
            applied.map_err(|error| error.at(self.program.document.locate(*position)))?;
        }
        let (mut marks, mut arguments) = (Marks::default(), self.scope().evaluate(&call.arguments)?);
        peel(&arguments, &mut marks);
        let arguments = match std::mem::take(arguments.unmarked_mut()) {
            Value::Null => Some(Properties::new()),
            Value::Unknown => None,
            Value::Object(fields) => {
                let given = fields.into_iter().filter(|(_, value)| !value.is_null());
                Some(given.map(|(key, value)| (key, marks.apply(value))).collect())
            }
            other => {
                return Err(Diagnostic::error(format!("expected a map of properties, found {}", other.kind_name())));
            }
        };
        Ok((arguments, options))
    }
}

fn read_id(id: &Value) -> Result<Value> {
    match scalar_text(id) {
        _ if id.is_secret() => {
            Err(Diagnostic::error("the `id` to get cannot be a secret, as ids are stored in plain text"))
        }
        Some(id) if !id.is_empty() => Ok(id.into()),
        None if id.is_unknown() => Ok(Value::Unknown),
        _ => Err(Diagnostic::error("the `id` to get must be a string that is not empty")),
    }
}

async fn send(request: Request, registrar: &dyn Registrar) -> Result<Value, Failure> {
    match request {
        Request::Register(registration, package_version) => {
            let has_id = registration.kind != RegistrationKind::RemoteComponent;
            let Registered { urn, id, .. } = registrar.register(*registration).await.map_err(|why| match why {
                Unregistered::Aborted => Failure::Run(why.into()),
                Unregistered::Failed(_) | Unregistered::Skipped(_) => Failure::Item,
            })?;
            let id = id.map_or(if has_id { Value::Unknown } else { Value::Null }, Value::from);
            Ok(Value::from(ResourceReference { urn: urn.clone(), id, package_version }).depending_on([urn]))
        }
        Request::Invoke(invocation) => {
            let (position, mut marks) =
                (invocation.position.clone(), Value::from(invocation.arguments.clone()).marks());
            marks.dependencies.extend(invocation.depends_on.iter().cloned());
            let result = registrar.invoke(*invocation).await.map_err(|error| Failure::Run(error.at(position)))?;
            Ok(marks.apply(result.map_or(Value::Unknown, Value::from)))
        }
    }
}
