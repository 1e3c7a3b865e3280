//! A platform, and the stack of each of its projects.

use std::collections::BTreeSet;

use purlin_model::{Diagnostic, Result, TypeToken};
use purlin_state::State;
use purlin_workspace::{Graph, Member, Platform, ProjectId};

use crate::context::Context;
use crate::run::references::referenced;
use crate::stack::{NewStack, Stack, StackArg, Workspace, sandbox};
use crate::ui::text::{BOLD, DIM};
use crate::ui::{self, Text};

/// Which stacks of which projects.
#[derive(clap::Args)]
pub(super) struct SiteArgs {
    #[command(flatten)]
    stack: StackArg,
    /// Rehearse on simulated clouds, in sandbox stacks
    #[arg(long, global = true)]
    sandbox: bool,
    /// Which of the platform's variants to use
    #[arg(long, global = true, value_name = "NAME", env = super::VARIANT_VARIABLE, hide_env_values = true)]
    variant: Option<String>,
}

/// What to do about a project that has no stack of the name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Absent {
    Create,
    Skip,
    /// Not even naming a stack is needed.
    SkipEvenUnnamed,
}

pub(super) struct Site {
    pub(super) context: Context,
    pub(super) platform: Platform,
    /// By project.
    workspaces: Vec<Workspace>,
    pub(super) stacks: Vec<Option<Stack>>,
    pub(super) simulated: bool,
}

impl Site {
    pub(super) async fn open(args: &SiteArgs, context: &Context, absent: Absent) -> Result<Self> {
        let platform = Platform::find(&context.cwd, args.variant.as_deref().filter(|name| !name.is_empty()))?;
        let projects = || platform.members.iter().map(|member| &member.project);
        projects().flat_map(|project| &project.warnings).for_each(ui::diagnostic);
        let workspaces: Vec<_> = projects().map(|project| Workspace::of(context, Some(project.clone()))).collect();
        let stacks = vec![None; workspaces.len()];
        let mut site = Self { context: context.clone(), platform, workspaces, stacks, simulated: args.sandbox };
        let name = match site.stack_name(args) {
            Err(_) if absent == Absent::SkipEvenUnnamed => return Ok(site),
            name => name?,
        };
        site.find_stacks(&name).await?;
        if absent == Absent::Create {
            site.create_stacks(&name).await?;
        } else if absent == Absent::Skip && site.present().next().is_none() {
            return Err(Diagnostic::error(format!("no project has a stack named '{name}'"))
                .with_help("`purlin all up` makes the stacks"));
        }
        Ok(site)
    }

    fn stack_name(&self, args: &SiteArgs) -> Result<String> {
        let bare = |name: String| name.rsplit('/').next().unwrap_or_default().to_owned();
        let selected: BTreeSet<_> = self.workspaces.iter().map(|workspace| workspace.selected().map(bare)).collect();
        match (args.stack.name(), selected.first()) {
            (Some(name), _) if name.contains('/') => {
                Err(Diagnostic::error(format!("'{name}' is the stack of one project"))
                    .with_help("give the stack's name alone, which all the projects share"))
            }
            (Some(name), _) => Ok(name.to_owned()),
            (None, _) if args.sandbox => Ok(sandbox::DEFAULT_NAME.to_owned()),
            (None, Some(Some(name))) if selected.len() == 1 => Ok(name.clone()),
            (None, _) => Err(Diagnostic::error("the projects do not all have the same stack selected")
                .with_help("pass `--stack NAME`, or rehearse with `--sandbox`")),
        }
    }

    /// A platform is simulated in all its projects or in none.
    async fn find_stacks(&mut self, name: &str) -> Result<()> {
        let mut real = None;
        let asked_for_sandbox = self.simulated;
        for (workspace, slot) in self.workspaces.iter().zip(&mut self.stacks) {
            *slot = match asked_for_sandbox {
                true => workspace.existing_sandbox_stack(name).await,
                false => workspace.find(name).await?,
            };
            match slot {
                Some(stack) if stack.backend.salvage(&stack.id).await?.state.is_sandbox() => self.simulated = true,
                Some(stack) => real = Some(stack.id.clone()),
                None => {}
            }
        }
        match real.filter(|_| self.simulated) {
            Some(real) => Err(Diagnostic::error(format!(
                "'{real}' is a real stack, but other projects' '{name}' is a sandbox stack"
            ))
            .with_help("give the sandbox stacks a name of their own")),
            None => Ok(()),
        }
    }

    async fn create_stacks(&mut self, name: &str) -> Result<()> {
        for (workspace, slot) in self.workspaces.iter().zip(&mut self.stacks).filter(|(_, slot)| slot.is_none()) {
            let stack = match self.simulated {
                true => workspace.sandbox_stack(Some(name)).await?,
                false => workspace.create(name, NewStack::default()).await?,
            };
            ui::note(format!("Created stack '{name}' of {}.", workspace.project_name().unwrap_or_default()));
            *slot = Some(stack);
        }
        Ok(())
    }

    /// The projects that have the stack.
    pub(super) fn present(&self) -> impl Iterator<Item = (ProjectId, &Member, &Stack)> {
        let all = self.platform.members.iter().zip(&self.stacks).enumerate();
        all.filter_map(|(id, (member, stack))| Some((id, member, stack.as_ref()?)))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.platform.members.iter().map(|member| member.project.name.as_str())
    }

    /// What starts each line that a project prints.
    pub(super) fn label(&self, project: ProjectId) -> Text {
        let width = self.names().map(|name| Text::from(name).width()).max().unwrap_or(0);
        Text::styled(BOLD, self.platform.graph.name(project)).padded(width).with(DIM, " | ")
    }

    /// `needs`, and the stack references that each project's state records.
    pub(super) async fn saved_graph(&self) -> Result<Graph> {
        let mut graph = self.platform.graph.clone();
        for (id, _, stack) in self.present() {
            let state = stack.backend.read(&stack.id).await?.state;
            for name in references(&state) {
                if let Some(needed) = project_of(&self.stacks, id, name) {
                    graph.add(id, needed)?;
                }
            }
        }
        Ok(graph)
    }
}

/// The other project whose stack `name` means, in a stack reference of `from`.
pub(super) fn project_of(stacks: &[Option<Stack>], from: ProjectId, name: &str) -> Option<ProjectId> {
    let own = stacks[from].as_ref()?;
    let meant = referenced(own, name).ok()?;
    stacks
        .iter()
        .position(|stack| stack.as_ref().is_some_and(|stack| stack.id == meant && stack.url == own.url))
        .filter(|id| *id != from)
}

fn references(state: &State) -> impl Iterator<Item = &str> {
    let resources = state.snapshot.resources.iter();
    let readers = resources.filter(|resource| resource.urn.type_name() == TypeToken::STACK_REFERENCE);
    readers.filter_map(|reader| reader.inputs.get("name").and_then(|name| name.as_str()).or(reader.id.as_deref()))
}
