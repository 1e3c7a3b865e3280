//! `awsx.ecr.Image`, and the one child that it has: an image that is built and pushed when its inputs change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use purlin_model::{Diagnostic, Properties, PropertyPath, Result, StepContext, Urn, Value};

use super::builder::{Build, Builder, is_on_loopback, registry_of};
use super::context;
use crate::Settings;
use crate::args::{Args, concat, derive, first, merged, properties};
use crate::scope::{Scope, short_hash};

pub(crate) const BUILT_IMAGE: &str = "awsx:ecr:BuiltImage";

pub(crate) struct Images {
    settings: Settings,
    /// Each component whose image is being registered, with its repository. A push asks that component's AWS provider
    /// for a login, so the login stays out of the state and is not fetched for an image that has not changed.
    owners: Mutex<HashMap<Urn, (Value, Scope)>>,
}

impl Images {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings, owners: Mutex::default() }
    }

    pub(crate) async fn component(&self, scope: &Scope, mut args: Args) -> Result<Properties> {
        args.exactly_one(&["repositoryUrl"])?;
        args.choice("builderVersion", &[("BuilderBuildKit", ())])?;
        let tag = first([&args.take("imageName"), &args.take("imageTag"), &usual_name(&args, scope.stack())]);
        args.refuse_others(&[
            "args",
            "cacheFrom",
            "context",
            "dockerfile",
            "platform",
            "registryId",
            "repositoryUrl",
            "target",
        ])?;
        let repository = args.peek("repositoryUrl");
        let inputs = merged([args.rest(), properties([("tag", tag)])]);

        self.owners.lock().insert(scope.urn().clone(), (repository.clone().without_marks(), scope.clone()));
        // Not named after its tag, which two images can share.
        let image = scope.add(BUILT_IMAGE, scope.name(), inputs).await;
        self.owners.lock().remove(scope.urn());

        Ok(properties([("imageUri", concat([repository, "@".into(), image?.output("digest")]))]))
    }

    /// Adds the hash of the context, so that a change to it is a change of inputs.
    pub(crate) async fn check(&self, mut inputs: Properties) -> Result<Properties> {
        for (name, input) in &inputs {
            let items = match (name.as_str(), input.unmarked()) {
                ("args", Value::Object(entries)) => entries.values().collect(),
                ("cacheFrom", Value::Array(items)) => items.iter().collect(),
                _ => vec![input],
            };
            if let Some(item) = items.iter().find(|item| item.as_str().is_none() && !item.is_unknown()) {
                let error = Diagnostic::error(format!("expected a string, found {}", item.kind_name()));
                return Err(error.with_property(PropertyPath::of(name)));
            }
        }
        let hash = if ["context", "dockerfile"].iter().any(|name| inputs.get(*name).is_some_and(Value::is_unknown)) {
            Value::Unknown
        } else {
            let (folder, dockerfile) = paths(&inputs);
            let unreadable = |error: &dyn std::error::Error| {
                Diagnostic::error("cannot read the image's context")
                    .caused_by(error)
                    .with_property(PropertyPath::of("context"))
            };
            let hashed = tokio::task::spawn_blocking(move || context::hash(&folder, &dockerfile)).await;
            hashed.map_err(|error| unreadable(&error))?.map_err(|error| unreadable(&error))?.into()
        };
        inputs.insert("contextHash".to_owned(), hash);
        Ok(inputs)
    }

    pub(crate) async fn publish(&self, step: &StepContext, inputs: &Properties) -> Result<Properties> {
        let build = build_of(inputs);
        let builder = Builder::find(self.settings.image_builder.as_deref()).await?;
        if !build.cache_from.is_empty() && !builder.is_docker() {
            step.reporter
                .report(Diagnostic::warning("only docker can use `cacheFrom`, so the image is built without it"));
        }
        step.reporter.waiting("building");
        let local_id = builder.build(&build).await?;
        if self.settings.sandbox && !is_on_loopback(&build.name) {
            step.reporter
                .report(Diagnostic::info("the sandbox has no registry, so the image was built and not pushed"));
            return Ok(properties([("digest", local_id.into())]));
        }
        step.reporter.waiting(format!("pushing to {}", registry_of(&build.name)));
        let token = self.login(inputs).await?;
        let login = token.get("userName").and_then(Value::as_str).zip(token.get("password").and_then(Value::as_str));
        Ok(properties([("digest", builder.push(&build.name, login).await?.into())]))
    }

    /// ECR's login for the registry. Null for another registry, which the builder's own login serves.
    async fn login(&self, inputs: &Properties) -> Result<Value> {
        let repository = text(inputs, "repositoryUrl").unwrap_or_default();
        let (account, region) = match registry_of(repository).split('.').collect::<Vec<_>>()[..] {
            [account, "dkr", _, region, ..] => (account.into(), region.into()),
            _ => (Value::Null, Value::Null),
        };
        let account = first([inputs.get("registryId").unwrap_or(&Value::Null), &account]);
        let owner = self
            .owners
            .lock()
            .values()
            .find(|(url, _)| url.as_str() == Some(repository))
            .map(|(_, scope)| scope.clone());
        let Some(owner) = owner.filter(|_| !account.is_null()) else { return Ok(Value::Null) };
        let arguments = properties([("registryId", account), ("region", region)]);
        owner.invoke("aws:ecr/getAuthorizationToken:getAuthorizationToken", arguments).await
    }
}

/// The tag of an image that the program leaves unnamed.
fn usual_name(args: &Args, stack: &str) -> Value {
    let sources = Value::object(["context", "dockerfile", "args"].map(|name| (name, args.peek(name))));
    derive(&sources, |sources| {
        let field = |name| sources.get(name).and_then(Value::as_str);
        let mut signature = field("context").unwrap_or(".").to_owned();
        signature.extend(field("dockerfile").map(|dockerfile| format!(";dockerfile={dockerfile}")));
        let arguments = sources.get("args").and_then(Value::as_object).into_iter().flatten();
        signature.extend(arguments.map(|(name, value)| format!(";arg[{name}]={}", value.as_str().unwrap_or_default())));
        format!("{}-container", short_hash(&(signature + stack))).into()
    })
}

fn text<'a>(inputs: &'a Properties, name: &str) -> Option<&'a str> {
    inputs.get(name)?.as_str()
}

/// The context's folder and the Dockerfile. The leading `./` keeps a path from being read as a flag.
fn paths(inputs: &Properties) -> (PathBuf, PathBuf) {
    let folder = Path::new(".").join(text(inputs, "context").unwrap_or_default());
    let dockerfile =
        text(inputs, "dockerfile").map_or_else(|| folder.join("Dockerfile"), |file| Path::new(".").join(file));
    (folder, dockerfile)
}

fn build_of(inputs: &Properties) -> Build<'_> {
    let (context, dockerfile) = paths(inputs);
    let arguments = inputs.get("args").unwrap_or(&Value::Null);
    let argument = |(name, value): (&String, &Value)| (name.clone(), value.clone().secret_if(arguments.is_secret()));
    Build {
        name: format!(
            "{}:{}",
            text(inputs, "repositoryUrl").unwrap_or_default(),
            text(inputs, "tag").unwrap_or_default()
        ),
        context,
        dockerfile,
        platform: text(inputs, "platform"),
        target: text(inputs, "target"),
        cache_from: inputs
            .get("cacheFrom")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect(),
        arguments: arguments.as_object().into_iter().flatten().map(argument).collect(),
    }
}
