//! Taking existing objects into a stack without a program.

use std::sync::Arc;

use futures::future::{BoxFuture, join_all};
use purlin_model::{
    Diagnostic, PackageSpec, Properties, ProviderRef, Registration, RegistrationKind, Result, Status, TypeToken, Urn,
};
use tokio::sync::SetOnce;

use crate::admission::{self, Admitted};
use crate::book::Entry;
use crate::roster::{Ending, Heritage, Member};
use crate::run::Run;
use crate::{default_provider, register, steps};

/// One object to import.
#[derive(Clone, Debug)]
pub struct Import {
    pub token: TypeToken,
    pub name: String,
    pub id: String,
    /// A resource in the stack. The default is the stack itself.
    pub parent: Option<Urn>,
    /// A provider in the stack. The default is the package's default provider.
    pub provider: Option<Urn>,
    /// The package's version. The default is the one that the stack uses.
    pub package: Option<PackageSpec>,
    pub protect: bool,
}

pub(crate) async fn import_all(run: &Arc<Run>, imports: Vec<Import>) -> Result<()> {
    let entries = run.book().ordered();
    let live: Vec<_> = entries.into_iter().filter(|entry| entry.state.status == Status::Live).collect();
    live.iter().try_for_each(|entry| enrol_as_it_is(run, entry))?;
    let root = match live.iter().find(|entry| entry.state.urn.is_root_stack()) {
        Some(root) => root.state.urn.clone(),
        None => {
            let name = format!("{}-{}", run.info.project, run.info.stack);
            let root =
                Registration::new(RegistrationKind::Component, TypeToken::STACK.parse()?, name, Properties::new());
            register::register(Arc::clone(run), root).await?.urn
        }
    };
    let results = join_all(imports.into_iter().map(|import| import_one(run, import, &root, &live))).await;
    Diagnostic::fail_on(results.into_iter().filter_map(Result::err))
}

fn enrol_as_it_is(run: &Run, Entry { state, .. }: &Entry) -> Result<()> {
    let ending = SetOnce::new_with(Some(Ending::Carried));
    let member =
        Member { urn: state.urn.clone(), kind: state.kind, heritage: Heritage::default(), named: false, ending };
    let mut roster = run.roster.lock();
    roster.enrol(Arc::new(member), state, &run.book()).map(drop)
}

async fn import_one(run: &Arc<Run>, import: Import, root: &Urn, live: &[Entry]) -> Result<()> {
    let Import { token, name, id, parent, provider, package, protect } = import;
    let provider = provider.or_else(|| default_in_state(live, token.package(), package.as_ref()));
    let mut registration = Registration::new(RegistrationKind::Custom, token, name, Properties::new());
    let options = &mut registration.options;
    (options.parent, options.import, options.protect) =
        (Some(parent.unwrap_or_else(|| root.clone())), Some(id), Some(protect));
    (options.provider, options.package) = (provider.map(|urn| ProviderRef { urn, id: None }), package);

    let urn = admission::urn_of(run, &registration);
    if run.book().current(&urn).is_some() {
        return Err(Diagnostic::error("the stack has this resource already").on(&urn).with_help("choose another name"));
    }
    let (registration, heritage) = admission::prepare(run, &urn, registration).await?;
    let admitted = admission::admit(run, urn, registration, heritage).await?;
    Ok(register::answer(run, admitted, take).await?.map(drop)?)
}

fn default_in_state(live: &[Entry], package: &str, spec: Option<&PackageSpec>) -> Option<Urn> {
    let name = spec.map(default_provider::name);
    let defaults = live.iter().map(|entry| &entry.state.urn).filter(|urn| urn.is_default_provider());
    defaults
        .rev()
        .find(|urn| urn.provided_package() == Some(package) && name.as_ref().is_none_or(|name| name == urn.name()))
        .cloned()
}

fn take(run: &Arc<Run>, Admitted { goal, .. }: Admitted, _: Option<Entry>) -> BoxFuture<'_, Result<Ending>> {
    Box::pin(async move {
        steps::import_as_found(run, &goal.state, goal.import.as_deref().unwrap_or_default()).await?;
        Ok(Ending::Created)
    })
}
