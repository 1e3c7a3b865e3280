//! Unit tests for programs, with no engine and no cloud.
//!
//! ```
//! use purlin_sdk::testing::Mocks;
//! use purlin_sdk::{Context, Result, declare, json};
//!
//! fn program(cx: &Context) -> Result {
//!     let bucket = declare("aws:s3/bucket:Bucket", "logs").input("forceDestroy", false).create(cx);
//!     cx.export("arn", bucket.output::<String>("arn"));
//!     Ok(())
//! }
//!
//! let stack = Mocks::new().resource("aws:s3/bucket:Bucket", |_| json!({ "arn": "arn:logs" })).run(program).unwrap();
//! assert_eq!(stack.resource("logs").inputs["forceDestroy"], false);
//! assert_eq!(stack.outputs["arn"], "arn:logs");
//! ```

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use async_trait::async_trait;
use purlin_model::json::{self, Secrets, to_plain};
use purlin_model::{
    Certainty, Config, ConfigValue, Diagnostic, Invocation, Mode, Properties, Registered, Registration,
    RegistrationKind, RunInfo, Severity, TypeToken, Urn, Value,
};

use crate::backend::{Backend, GET_RESOURCE};
use crate::launch::block_on;
use crate::session::Session;
use crate::{Context, Json, Result};

const PROJECT: &str = "project";
const STACK: &str = "test";

type Answer<T> = Box<dyn Fn(&T) -> Json>;

/// A stand-in for the engine and every provider. The project is named `project`, and the stack `test`.
///
/// A resource's outputs are its inputs and its `name`, and its id is its name followed by `-id`.
#[derive(Default)]
#[must_use]
pub struct Mocks {
    config: Config,
    is_preview: bool,
    resources: BTreeMap<String, Answer<Declared>>,
    functions: BTreeMap<String, Answer<Json>>,
    stacks: BTreeMap<String, Json>,
}

/// What a program did under [`Mocks`]. In its JSON, a secret is `"[secret]"` and an unknown value `"[unknown]"`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stack {
    /// Each resource and component, after all that it depends on.
    pub resources: Vec<Declared>,
    /// What the program exported.
    pub outputs: Json,
    /// The warnings that it gave.
    pub warnings: Vec<String>,
}

/// A resource that a program declared. Other resources are named by their names in the program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Declared {
    /// Its type.
    pub token: String,
    /// Its name in the program.
    pub name: String,
    /// Its inputs, by the provider's names for them.
    pub inputs: Json,
    /// The component or resource that it is a child of.
    pub parent: Option<String>,
    /// The resources that it waits for.
    pub dependencies: Vec<String>,
    /// The provider that its own options name.
    pub provider: Option<String>,
    /// Whether its own options protect it.
    pub protect: bool,
}

impl Stack {
    /// The resource with this name.
    ///
    /// # Panics
    /// Unless exactly one has it.
    #[track_caller]
    pub fn resource(&self, name: &str) -> &Declared {
        let found: Vec<_> = self.resources.iter().filter(|resource| resource.name == name).collect();
        assert!(found.len() == 1, "{} resources are named `{name}`", found.len());
        found[0]
    }
}

impl Mocks {
    /// No config, and no answers but the default ones.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a config key. A list or an object is given as its JSON text.
    pub fn config(self, key: &str, value: &str) -> Self {
        self.setting(key, ConfigValue { text: value.to_owned(), secret: false })
    }

    /// Sets a secret config key.
    pub fn secret_config(self, key: &str, value: &str) -> Self {
        self.setting(key, ConfigValue { text: value.to_owned(), secret: true })
    }

    /// Runs as the first preview of a stack does: the ids and outputs of new resources are unknown.
    pub fn preview(self) -> Self {
        Self { is_preview: true, ..self }
    }

    /// Adds the fields of the object that `outputs` returns to the outputs of each resource of one type.
    pub fn resource(mut self, token: &str, outputs: impl Fn(&Declared) -> Json + 'static) -> Self {
        self.resources.insert(token.to_owned(), Box::new(outputs));
        self
    }

    /// Answers a function, given its arguments. A call of a function with no answer fails the run.
    pub fn function(mut self, token: &str, result: impl Fn(&Json) -> Json + 'static) -> Self {
        self.functions.insert(token.to_owned(), Box::new(result));
        self
    }

    /// Gives the outputs of another stack, for stack references.
    pub fn stack(mut self, name: &str, outputs: Json) -> Self {
        self.stacks.insert(name.to_owned(), outputs);
        self
    }

    /// Runs a program to its end. Call it from a plain `#[test]`, not an async one.
    pub fn run(self, program: impl FnOnce(&Context) -> Result) -> Result<Stack> {
        let info = RunInfo {
            organization: "organization".to_owned(),
            project: PROJECT.to_owned(),
            stack: STACK.to_owned(),
            config: self.config.clone(),
            mode: if self.is_preview { Mode::Preview } else { Mode::Apply },
            parallel: usize::MAX,
        };
        let backend = Rc::new(Recorder { mocks: self, stack: RefCell::default(), states: RefCell::default() });
        block_on(Session::run(backend.clone(), info, program))?;
        Ok(backend.stack.take())
    }

    fn setting(mut self, key: &str, value: ConfigValue) -> Self {
        self.config.0.insert(if key.contains(':') { key.to_owned() } else { format!("{PROJECT}:{key}") }, value);
        self
    }
}

struct Recorder {
    mocks: Mocks,
    stack: RefCell<Stack>,
    states: RefCell<BTreeMap<Urn, Properties>>,
}

impl Recorder {
    fn outputs(&self, declared: &Declared, inputs: Properties) -> Result<Properties> {
        if declared.token == TypeToken::STACK_REFERENCE {
            let outputs = self.mocks.stacks.get(&declared.name).ok_or_else(|| no_mock("stack", &declared.name))?;
            return Ok(Properties::from([("outputs".to_owned(), outputs.clone().into())]));
        }
        let added = self.mocks.resources.get(&declared.token).map(|outputs| json::properties(outputs(declared)));
        let mut outputs: Properties = inputs.into_iter().chain(added.unwrap_or_default()).collect();
        outputs.entry("name".to_owned()).or_insert_with(|| declared.name.as_str().into());
        outputs.values_mut().for_each(Value::drop_dependencies);
        Ok(outputs)
    }
}

#[async_trait(?Send)]
impl Backend for Recorder {
    async fn register(&self, registration: Registration) -> Result<Registered> {
        let Registration { kind, token, name, inputs, options, .. } = registration;
        let urn = Urn::new(STACK, PROJECT, options.parent.as_ref(), &token, &name);
        if self.states.borrow().contains_key(&urn) {
            return Err(Diagnostic::error(format!("two resources of type `{token}` are named `{name}`")).into());
        }
        let declared = Declared {
            token: token.to_string(),
            inputs: shown(inputs.clone()),
            parent: options.parent.filter(|parent| !parent.is_root_stack()).map(|parent| parent.name().to_owned()),
            dependencies: options.depends_on.iter().map(|urn| urn.name().to_owned()).collect(),
            provider: options.provider.map(|provider| provider.urn.name().to_owned()),
            protect: options.protect.unwrap_or_default(),
            name,
        };
        let (id, certainty) = match kind {
            RegistrationKind::Read { id } if !id.is_unknown() => (id.as_str().map(str::to_owned), Certainty::Actual),
            _ if self.mocks.is_preview => (None, Certainty::Planned),
            RegistrationKind::Custom => (Some(format!("{}-id", declared.name)), Certainty::Actual),
            _ => (None, Certainty::Actual),
        };
        let outputs = if certainty == Certainty::Actual { self.outputs(&declared, inputs)? } else { Properties::new() };
        let secret = |(name, value): (String, Value)| {
            let is_secret = options.additional_secret_outputs.contains(&name);
            (name, value.secret_if(is_secret))
        };
        let outputs: Properties = outputs.into_iter().map(secret).collect();
        self.states.borrow_mut().insert(urn.clone(), outputs.clone());
        self.stack.borrow_mut().resources.extend((!urn.is_root_stack()).then_some(declared));
        Ok(Registered { urn, id, outputs, certainty, output_dependencies: BTreeMap::new() })
    }

    async fn register_outputs(&self, urn: &Urn, outputs: Properties) -> Result {
        if urn.is_root_stack() {
            self.stack.borrow_mut().outputs = shown(outputs);
        }
        Ok(())
    }

    async fn invoke(&self, invocation: Invocation) -> Result<Option<Properties>> {
        let token = invocation.token.as_str();
        if token == GET_RESOURCE {
            let urn: Urn = invocation.arguments.get("urn").and_then(Value::as_str).unwrap_or_default().parse()?;
            let state = self.states.borrow().get(&urn).cloned().unwrap_or_default();
            return Ok(Some(Properties::from([("state".to_owned(), state.into())])));
        }
        let answer = self.mocks.functions.get(token).ok_or_else(|| no_mock("function", token))?;
        Ok(Some(json::properties(answer(&to_plain(&invocation.arguments.into(), Secrets::Shown)))))
    }

    async fn log(&self, diagnostic: Diagnostic) -> Result {
        if diagnostic.severity == Severity::Warning {
            self.stack.borrow_mut().warnings.push(diagnostic.to_string());
        }
        Ok(())
    }
}

fn shown(properties: Properties) -> Json {
    to_plain(&properties.into(), Secrets::Masked)
}

fn no_mock(kind: &str, name: &str) -> Diagnostic {
    Diagnostic::error(format!("the {kind} `{name}` has no mock")).with_help(format!("add one with `Mocks::{kind}`"))
}
