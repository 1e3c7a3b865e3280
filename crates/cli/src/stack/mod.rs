//! Finding the project, the backend and the stack that a command means.

mod handle;
mod key;
pub mod sandbox;
pub mod tags;

use purlin_model::{Diagnostic, Result};
use purlin_project::{Project, Selection};
use purlin_state::{Backend, StackId};
use tokio::sync::OnceCell;

pub use self::handle::Stack;
pub use self::key::{StackKey, state_crypter};
use crate::context::Context;
use crate::failure::Failure;
use crate::{backend, ui, variables};

/// The `--stack` flag.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct StackArg {
    /// The stack to use, if not the selected one [env: PULUMI_STACK]
    #[arg(short, long, global = true, value_name = "NAME")]
    pub stack: Option<String>,
}

impl StackArg {
    pub fn name(&self) -> Option<&str> {
        self.stack.as_deref().filter(|name| !name.is_empty())
    }
}

/// What kind of stack to make.
#[derive(Clone, Copy, Debug, Default)]
pub struct NewStack<'a> {
    /// The value of `--secrets-provider`.
    pub secrets_provider: Option<&'a str>,
    pub sandbox: bool,
}

/// The project around the working folder, if there is one, and the backend that the user is logged in to.
pub struct Workspace {
    pub context: Context,
    pub project: Option<Project>,
    backend: OnceCell<Backend>,
    local: OnceCell<Backend>,
}

impl Workspace {
    /// Reads the project file. No backend is opened until one is needed.
    pub fn open(context: &Context) -> Result<Self> {
        let project = Project::search(&context.cwd)?;
        project.iter().flat_map(|project| &project.warnings).for_each(ui::diagnostic);
        Ok(Self::of(context, project))
    }

    /// The workspace of a project that has been read already.
    pub fn of(context: &Context, project: Option<Project>) -> Self {
        Self { context: context.clone(), project, backend: OnceCell::new(), local: OnceCell::new() }
    }

    /// The project, or the error that says where it was looked for.
    pub fn require_project(&self) -> Result<Project> {
        self.project.clone().map_or_else(|| Project::find(&self.context.cwd), Ok)
    }

    pub fn project_name(&self) -> Option<&str> {
        self.project.as_ref().map(|project| project.name.as_str())
    }

    /// The URL of [`Self::backend`].
    pub fn url(&self) -> Result<String> {
        backend::url(&self.context, self.project.as_ref().and_then(|project| project.backend_url.as_deref()))
    }

    /// The backend that the user is logged in to.
    pub async fn backend(&self) -> Result<&Backend> {
        self.backend.get_or_try_init(async || backend::open(&self.url()?).await).await
    }

    /// The backend under `PULUMI_HOME`, which holds every sandbox stack.
    pub async fn local(&self) -> Result<&Backend> {
        self.local.get_or_try_init(async || backend::open(&backend::local_url(&self.context)).await).await
    }

    /// The name of the stack that commands use by default: `PULUMI_STACK`, or else the selected one.
    pub fn selected(&self) -> Option<String> {
        let stored = || Selection::of(self.project.as_ref()?, &self.context.home).get(&self.url().unwrap_or_default());
        variables::text("PULUMI_STACK").or_else(stored)
    }

    /// Selects a stack, or none.
    pub fn select(&self, stack: Option<&Stack>) -> Result<()> {
        let name = stack.map(|stack| stack.id.to_string());
        let selection = Selection::of(&self.require_project()?, &self.context.home);
        selection.set(&self.url().unwrap_or_default(), name.as_deref())
    }

    /// The stack called `name`, or else the selected one. It exists, though its state may be damaged.
    pub async fn stack(&self, name: Option<&str>) -> Result<Stack> {
        let name = name.map(str::to_owned).or_else(|| self.selected());
        let Some(name) = name else { return Err(self.nothing_selected().await) };
        if let Some(stack) = self.find(&name).await? {
            return Ok(stack);
        }
        let usual = format!("`purlin stack ls` lists the stacks, and `purlin stack init {name}` makes this one");
        let help = match self.way_back(&name).await {
            Some(way_back) => format!("{way_back}\notherwise, {usual}"),
            None => usual,
        };
        Err(Diagnostic::error(format!("no stack named '{name}' found")).with_help(help))
    }

    /// How to bring back a stack that is gone from the user's backend, if it has left a backup.
    async fn way_back(&self, name: &str) -> Option<String> {
        let backend = self.backend().await.ok()?;
        backend.way_back(&backend.resolve(name, self.project_name()).ok()?).await
    }

    /// The stack of the project that `--stack` and `--sandbox` mean.
    pub async fn project_stack(&self, name: Option<&str>, sandbox: bool) -> Result<Stack, Failure> {
        self.require_project()?;
        if sandbox { Ok(self.sandbox_stack(name).await?) } else { self.stack_or_ask(name).await }
    }

    /// As [`Self::stack`], but someone at a terminal is offered a choice or a new stack rather than an error.
    pub async fn stack_or_ask(&self, name: Option<&str>) -> Result<Stack, Failure> {
        if !ui::is_interactive() || self.project.is_none() {
            return Ok(self.stack(name).await?);
        }
        let named = name.map(str::to_owned).or_else(|| self.selected());
        let Some(named) = named else { return self.choose().await };
        let found = self.find(&named).await?;
        if found.is_none()
            && let Some(way_back) = self.way_back(&named).await
        {
            ui::diagnostic(&Diagnostic::warning(format!("stack '{named}' is gone")).with_help(way_back));
        }
        match found {
            Some(stack) => Ok(stack),
            None if ui::prompt::confirm(&format!("There is no stack named '{named}'. Create it?"))? => {
                Ok(self.create(&named, NewStack::default()).await?)
            }
            None => Ok(self.stack(Some(&named)).await?),
        }
    }

    /// The stack called `name` in the user's backend, or else the sandbox stack of that name.
    pub async fn find(&self, name: &str) -> Result<Option<Stack>> {
        let found = async {
            let stack = self.locate(self.backend().await?, self.url()?, name)?;
            Ok(stack.backend.exists(&stack.id).await?.then_some(stack))
        };
        match found.await {
            Ok(Some(stack)) => Ok(Some(stack)),
            otherwise => self.existing_sandbox_stack(name).await.map_or(otherwise, |stack| Ok(Some(stack))),
        }
    }

    /// Makes a stack, with its key and its config file. It is not selected.
    pub async fn create(&self, name: &str, new: NewStack<'_>) -> Result<Stack> {
        let stack = match new.sandbox {
            true => self.locate_locally(name).await?,
            false => self.locate(self.backend().await?, self.url()?, name)?,
        };
        stack.create(new).await?;
        if new.sandbox {
            self.copy_selected_config(&stack)?;
        }
        Ok(stack)
    }

    fn locate(&self, backend: &Backend, url: String, name: &str) -> Result<Stack> {
        let id = backend.resolve(name, self.project_name())?;
        let project = self.project.clone().filter(|project| id.project().is_none_or(|name| name == project.name));
        Ok(Stack::new(id, backend.clone(), url, project))
    }

    async fn locate_locally(&self, name: &str) -> Result<Stack> {
        self.locate(self.local().await?, backend::local_url(&self.context), name)
    }

    /// The names of this project's stacks in the user's backend.
    async fn names(&self) -> Result<Vec<String>> {
        let is_ours = |id: &&StackId| id.project().is_none() || id.project() == self.project_name();
        Ok(self.backend().await?.stacks().await?.iter().filter(is_ours).map(|id| id.name().to_owned()).collect())
    }

    async fn nothing_selected(&self) -> Diagnostic {
        let help = match self.require_project().and(self.names().await) {
            Err(cause) => return cause,
            Ok(names) if names.is_empty() => {
                "make one with `purlin stack init NAME`, or rehearse with `purlin up --sandbox`".to_owned()
            }
            Ok(names) => {
                format!("pass `--stack NAME`, or run `purlin stack select NAME`; there is {}", names.join(", "))
            }
        };
        Diagnostic::error("no stack selected").with_help(help)
    }

    /// Asks which stack to use, or for the name of a new one, and selects it.
    pub async fn choose(&self) -> Result<Stack, Failure> {
        let names = self.names().await?;
        let choices: Vec<&str> = names.iter().map(String::as_str).chain(["<a new stack>"]).collect();
        let chosen = if names.is_empty() { None } else { names.get(ui::prompt::select("Which stack?", &choices)?) };
        let stack = match chosen {
            Some(name) => self.stack(Some(name)).await?,
            None => self.create(&ui::prompt::line("Name of the new stack", Some("dev"))?, NewStack::default()).await?,
        };
        self.select(Some(&stack))?;
        Ok(stack)
    }
}
