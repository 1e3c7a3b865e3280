//! Programs as data. Like an SDK, a script registers each resource as soon as those that it refers to are done.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::{BoxFuture, join_all};
use purlin_model::*;
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

/// An object that is found by its name.
pub(crate) const NAMED: &str = "test:index:Named";
/// An object whose id the cloud picks.
pub(crate) const BLIND: &str = "test:index:Blind";
/// An object whose create overwrites any other of its name.
pub(crate) const UPSERT: &str = "test:index:Upsert";

/// One resource of a script. It refers to others by their names.
#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub registration: Registration,
    pub links: Vec<(Link, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Link {
    /// This input is the other's id.
    Input(&'static str),
    Parent,
    Provider,
    DependsOn,
    DeletedWith,
    ReplaceWith,
}

fn declare(kind: RegistrationKind, token: &str, name: &str) -> Declaration {
    Declaration {
        registration: Registration::new(kind, token.parse().unwrap(), name, Properties::new()),
        links: Vec::new(),
    }
}

pub(crate) fn resource(name: &str) -> Declaration {
    declare(RegistrationKind::Custom, NAMED, name)
}

pub(crate) fn component(name: &str) -> Declaration {
    declare(RegistrationKind::Component, "test:index:Group", name)
}

pub(crate) fn provider(name: &str, region: &str) -> Declaration {
    declare(RegistrationKind::Custom, "pulumi:providers:test", name).set("region", region)
}

impl Declaration {
    pub(crate) fn name(&self) -> &str {
        &self.registration.name
    }

    pub(crate) fn of_type(mut self, token: &str) -> Self {
        self.registration.token = token.parse().unwrap();
        self
    }

    pub(crate) fn of_kind(mut self, kind: RegistrationKind) -> Self {
        self.registration.kind = kind;
        self
    }

    pub(crate) fn reading(self, id: impl Into<Value>) -> Self {
        self.of_kind(RegistrationKind::Read { id: id.into() })
    }

    pub(crate) fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.registration.inputs.insert(key.into(), value.into());
        self
    }

    /// Gives the object its logical name, so that tests can spell its id.
    pub(crate) fn fixed(self) -> Self {
        let name = self.name().to_owned();
        self.set("name", name)
    }

    pub(crate) fn with(mut self, edit: impl FnOnce(&mut ResourceOptions)) -> Self {
        edit(&mut self.registration.options);
        self
    }

    pub(crate) fn protected(self, protect: bool) -> Self {
        self.with(|options| options.protect = Some(protect))
    }

    pub(crate) fn delete_first(self) -> Self {
        self.with(|options| options.delete_before_replace = Some(true))
    }

    pub(crate) fn formerly(self, name: &str) -> Self {
        self.with(|options| {
            options.aliases.push(Alias::Spec(AliasSpec { name: Some(name.into()), ..AliasSpec::default() }))
        })
    }

    fn link(mut self, link: Link, other: &str) -> Self {
        self.links.push((link, other.into()));
        self
    }

    pub(crate) fn using(self, key: &'static str, other: &str) -> Self {
        self.link(Link::Input(key), other)
    }

    pub(crate) fn within(self, other: &str) -> Self {
        self.using("within", other)
    }

    pub(crate) fn child_of(self, other: &str) -> Self {
        self.link(Link::Parent, other)
    }

    pub(crate) fn served_by(self, other: &str) -> Self {
        self.link(Link::Provider, other)
    }

    pub(crate) fn after(self, other: &str) -> Self {
        self.link(Link::DependsOn, other)
    }

    pub(crate) fn deleted_with(self, other: &str) -> Self {
        self.within(other).set("cascade", true).link(Link::DeletedWith, other)
    }

    pub(crate) fn replaced_with(self, other: &str) -> Self {
        self.link(Link::ReplaceWith, other)
    }
}

/// The answers that a script got, by name.
pub(crate) type Answers = HashMap<String, Registered>;
type Epilogue = dyn Fn(Arc<dyn Registrar>, Answers) -> BoxFuture<'static, Result<()>> + Send + Sync;
type Prologue = dyn Fn(&dyn Registrar) + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct Script {
    declarations: Vec<Declaration>,
    prologue: Option<Arc<Prologue>>,
    epilogue: Option<Arc<Epilogue>>,
}

pub(crate) fn script(declarations: impl IntoIterator<Item = Declaration>) -> Script {
    Script { declarations: declarations.into_iter().collect(), ..Script::default() }
}

impl Script {
    pub(crate) fn first(self, prologue: impl Fn(&dyn Registrar) + Send + Sync + 'static) -> Self {
        Self { prologue: Some(Arc::new(prologue)), ..self }
    }

    /// Code to run after the declarations. The stack's own answer is named `stack`.
    pub(crate) fn then<F: Future<Output = Result<()>> + Send + 'static>(
        self,
        epilogue: impl Fn(Arc<dyn Registrar>, Answers) -> F + Send + Sync + 'static,
    ) -> Self {
        Self { epilogue: Some(Arc::new(move |registrar, answers| Box::pin(epilogue(registrar, answers)))), ..self }
    }

    pub(crate) fn throwing(self) -> Self {
        self.then(async |_, _| Err(Diagnostic::error("the program threw")))
    }
}

impl<const N: usize> From<[Declaration; N]> for Script {
    fn from(declarations: [Declaration; N]) -> Self {
        script(declarations)
    }
}

type Pending<'a> = HashMap<&'a str, SetOnce<Result<Registered, Unregistered>>>;

#[async_trait]
impl Program for Script {
    async fn run(&self, registrar: Arc<dyn Registrar>, _: CancellationToken) -> Result<()> {
        self.prologue.iter().for_each(|prologue| prologue(&*registrar));
        let root =
            registrar.register(declare(RegistrationKind::Component, TypeToken::STACK, "app-dev").registration).await?;
        let pending: Pending<'_> = self.declarations.iter().map(|declared| (declared.name(), SetOnce::new())).collect();
        join_all(self.declarations.iter().map(async |declared| {
            let answer = async { registrar.register(resolve(declared, &root.urn, &pending).await?).await };
            _ = pending[declared.name()].set(answer.await);
        }))
        .await;

        let mut answers = Answers::from([("stack".to_owned(), root)]);
        for (name, answer) in pending {
            match answer.into_inner().unwrap() {
                Ok(answer) => _ = answers.insert(name.into(), answer),
                Err(Unregistered::Aborted) => return Err(Diagnostic::error("a registration was refused")),
                Err(Unregistered::Failed(_) | Unregistered::Skipped(_)) => {}
            }
        }
        if let Some(epilogue) = &self.epilogue {
            epilogue(Arc::clone(&registrar), answers).await?;
        }
        registrar.finish().await;
        Ok(())
    }
}

async fn resolve(declared: &Declaration, root: &Urn, pending: &Pending<'_>) -> Result<Registration, Unregistered> {
    let mut registration = declared.registration.clone();
    let options = &mut registration.options;
    options.parent = Some(root.clone());
    for (link, other) in &declared.links {
        let (urn, id) = match pending[other.as_str()].wait().await.clone() {
            Ok(answer) => (answer.urn, answer.id),
            Err(Unregistered::Failed(urn) | Unregistered::Skipped(urn)) => (urn, None),
            Err(aborted) => return Err(aborted),
        };
        match link {
            Link::Input(key) => {
                _ = registration
                    .inputs
                    .insert((*key).into(), id.map_or(Value::Unknown, Value::from).depending_on([urn]))
            }
            Link::Parent => options.parent = Some(urn),
            Link::Provider => options.provider = Some(ProviderRef { urn, id }),
            Link::DependsOn => options.depends_on.push(urn),
            Link::DeletedWith => options.deleted_with = Some(urn),
            Link::ReplaceWith => options.replace_with.push(urn),
        }
    }
    for key in registration.inputs.keys() {
        registration.property_dependencies.entry(key.clone()).or_default();
    }
    Ok(registration)
}
