//! A component whose children are the objects of some manifests.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures::future::join_all;
use purlin_model::json::properties;
use purlin_model::{
    Certainty, Diagnostic, Mode, Properties, Registered, Registrar, Registration, RegistrationKind, ResourceReference,
    Result, SourcePosition, Urn, Value,
};
use serde_json::Value as Json;
use tokio::sync::SetOnce;

use crate::cluster::is_namespaced;
use crate::manifest::{group_of, join_id};
use crate::object::{SKIP_AWAIT, metadata, object_at, switch_on};
use crate::target::Target;

const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";
const OUTPUT: &str = "resources";

/// One object of a manifest.
pub(crate) struct Child {
    pub(crate) object: Properties,
    /// Whether the object stays when its resource is deleted.
    pub(crate) retain: bool,
}

/// All the children of a component.
pub(crate) struct Brood {
    pub(crate) children: Vec<Child>,
    /// What their resources' names start with, if it is not empty.
    pub(crate) prefix: String,
    /// For the objects that name none, ahead of the provider's.
    pub(crate) namespace: Option<String>,
    pub(crate) skip_await: bool,
}

/// A component that is registered, and has no children yet.
pub(crate) struct Family {
    registrar: Arc<dyn Registrar>,
    urn: Urn,
    position: Option<SourcePosition>,
    /// What the component comes after, and so each child.
    dependencies: BTreeSet<Urn>,
}

/// What tells one object of a manifest from the others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Identity {
    group: String,
    kind: String,
    namespace: Option<String>,
    name: String,
}

impl Child {
    /// Of an object from a `secret` text, all is secret but what identifies it and its metadata.
    pub(crate) fn of(object: Json, secret: bool) -> Self {
        Self::of_properties(properties(object), secret)
    }

    pub(crate) fn of_properties(object: Properties, secret: bool) -> Self {
        let mark = |(key, value): (String, Value)| {
            let is_content = !matches!(key.as_str(), "apiVersion" | "kind" | "metadata");
            (key, value.secret_if(secret && is_content))
        };
        Self { object: object.into_iter().map(mark).collect(), retain: false }
    }

    fn text(&self, path: &[&str]) -> Option<&str> {
        let (first, rest) = path.split_first()?;
        rest.iter()
            .try_fold(self.object.get(*first)?, |value, key| value.get(key))?
            .as_str()
            .filter(|it| !it.is_empty())
    }

    fn group_kind(&self) -> (&str, &str) {
        (group_of(self.text(&["apiVersion"]).unwrap_or_default()), self.text(&["kind"]).unwrap_or_default())
    }

    /// The group and the kind that it adds, if it is a definition.
    fn defines(&self) -> Option<(&str, &str)> {
        let defined = self.text(&["spec", "group"]).zip(self.text(&["spec", "names", "kind"]));
        defined.filter(|_| self.group_kind() == ("apiextensions.k8s.io", "CustomResourceDefinition"))
    }

    fn identity(&self) -> Result<Identity> {
        let (group, kind) = self.group_kind();
        let name = self.text(&["metadata", "name"]).or(self.text(&["metadata", "generateName"]));
        let name = name.ok_or_else(|| Diagnostic::error(format!("a {kind} in the manifest has no `metadata.name`")))?;
        let namespace = self.text(&["metadata", "namespace"]).map(Into::into);
        Ok(Identity { group: group.into(), kind: kind.into(), namespace, name: name.into() })
    }
}

impl Identity {
    /// Reads `GROUP/namespaces/NAMESPACE/KIND/NAME` or `GROUP/KIND/NAME`.
    fn parse(text: &str) -> Option<Self> {
        let (group, namespace, kind, name) = match text.trim().split('/').collect::<Vec<_>>()[..] {
            [group, "namespaces", namespace, kind, name] => (group, Some(namespace.into()), kind, name),
            [group, kind, name] => (group, None, kind, name),
            _ => return None,
        };
        Some(Self { group: group.into(), kind: kind.into(), namespace, name: name.into() })
    }

    fn id(&self) -> String {
        join_id(self.namespace.as_deref(), &self.name)
    }

    fn title(&self) -> String {
        format!("the {} `{}`", self.kind, self.id())
    }
}

impl Family {
    /// The component's inputs belong to its children, so state does not keep them.
    pub(crate) async fn open(registrar: Arc<dyn Registrar>, component: &Registration) -> Result<Self> {
        let marked = component.inputs.values().flat_map(|input| input.marks().dependencies);
        let listed = component.property_dependencies.values().flatten().chain(&component.options.depends_on);
        let dependencies = listed.cloned().chain(marked).collect();
        let local = Registration {
            kind: RegistrationKind::Component,
            inputs: Properties::new(),
            property_dependencies: Default::default(),
            ..component.clone()
        };
        let urn = registrar.register(local).await?.urn;
        Ok(Self { registrar, urn, position: component.position.clone(), dependencies })
    }

    /// Registers the children, each as soon as those that it needs are done. `None` says that they are unknown.
    pub(crate) async fn close(self, target: &Target, brood: Option<Brood>) -> Result<Registered> {
        let (resources, certainty) = match brood {
            Some(brood) => (self.adopt(target, brood).await?, Certainty::Actual),
            None => {
                let note = "its objects cannot be previewed, as they rest on values that are not known yet";
                self.registrar.log(Diagnostic::info(note).on(&self.urn));
                (Value::Unknown, Certainty::Planned)
            }
        };
        let references = resources.as_array().into_iter().flatten();
        let urns = references.filter_map(|it| if let Value::Reference(it) = it { Some(it.urn.clone()) } else { None });
        let output_dependencies = [(OUTPUT.to_owned(), urns.collect())].into();
        let outputs = Properties::from([(OUTPUT.to_owned(), resources)]);
        self.registrar.register_outputs(&self.urn, outputs.clone()).await?;
        Ok(Registered { urn: self.urn, id: None, outputs, certainty, output_dependencies })
    }

    async fn adopt(&self, target: &Target, mut brood: Brood) -> Result<Value> {
        place(target, &mut brood).await?;
        let identities = brood.children.iter().map(Child::identity).collect::<Result<Vec<_>>>()?;
        let needs = needs(&brood.children, &identities)?;
        let done: Vec<SetOnce<Option<Urn>>> = identities.iter().map(|_| SetOnce::new()).collect();
        let register = async |(place, child): (usize, Child)| {
            let mut earlier = Vec::new();
            for needed in &needs[place] {
                earlier.push(done[*needed].wait().await.clone());
            }
            let name = match brood.prefix.as_str() {
                "" => identities[place].id(),
                prefix => format!("{prefix}:{}", identities[place].id()),
            };
            let registered = match earlier.into_iter().collect() {
                Some(earlier) => self.register(child, name, earlier).await,
                None => Err(Diagnostic::already_reported()),
            };
            _ = done[place].set(registered.as_ref().ok().map(|it| it.urn.clone()));
            let Registered { urn, id, .. } = registered?;
            Ok(Value::from(ResourceReference {
                urn,
                id: id.map_or(Value::Unknown, Value::from),
                package_version: None,
            }))
        };
        let results: Vec<Result<Value>> = join_all(brood.children.into_iter().enumerate().map(register)).await;
        Diagnostic::fail_on(
            results.iter().filter_map(|it| it.as_ref().err()).filter(|it| !it.is_already_reported()).cloned(),
        )?;
        results.into_iter().collect()
    }

    async fn register(&self, child: Child, name: String, earlier: Vec<Urn>) -> Result<Registered> {
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| child.text(&[key]).unwrap_or_default());
        let token = format!("kubernetes:{}{api_version}:{kind}", if api_version.contains('/') { "" } else { "core/" });
        let mut registration = Registration::new(RegistrationKind::Custom, token.parse()?, name, child.object);
        // Its inputs come from the manifest, so it need not follow when what it comes after is replaced.
        registration.property_dependencies = registration.inputs.keys().map(|key| (key.clone(), Vec::new())).collect();
        registration.position.clone_from(&self.position);
        registration.options.parent = Some(self.urn.clone());
        registration.options.depends_on = self.dependencies.iter().cloned().chain(earlier).collect();
        registration.options.retain_on_delete = child.retain.then_some(true);
        Ok(self.registrar.register(registration).await?)
    }
}

/// Gives each object its namespace, or none. That is part of its resource's name, so it must not vary between runs.
async fn place(target: &Target, brood: &mut Brood) -> Result<()> {
    let owned = |(group, kind): (&str, &str)| (group.to_owned(), kind.to_owned());
    let scope = |child: &Child| Some((owned(child.defines()?), child.text(&["spec", "scope"]) != Some("Cluster")));
    let defined: HashMap<_, _> = brood.children.iter().filter_map(scope).collect();
    let default = match brood.namespace.clone() {
        Some(namespace) => namespace,
        None => target.default_namespace().await,
    };
    for child in &mut brood.children {
        let (group, kind) = child.group_kind();
        let mut namespaced = is_namespaced(group, kind).or(defined.get(&owned((group, kind))).copied());
        if namespaced.is_none()
            && let Some(cluster) = target.cluster_for(Mode::Preview).await?
        {
            let served = cluster.kind_in_any_version(child.text(&["apiVersion"]).unwrap_or_default(), kind).await;
            namespaced =
                served.map_err(|error| error.explain(&format!("look up the kind {kind}")))?.map(|it| it.namespaced);
        }
        let is_placed = metadata(&child.object, "namespace").is_some();
        let Some(metadata) = object_at(&mut child.object, "metadata") else { continue };
        if namespaced == Some(false) {
            metadata.remove("namespace");
        } else if !is_placed {
            metadata.insert("namespace".into(), default.as_str().into());
        }
        if brood.skip_await {
            switch_on(metadata, SKIP_AWAIT);
        }
    }
    Ok(())
}

/// For each child, those that come before it: its namespace, its kind's definition, and those that it names.
fn needs(children: &[Child], identities: &[Identity]) -> Result<Vec<Vec<usize>>> {
    let mut places = HashMap::new();
    for (place, identity) in identities.iter().enumerate() {
        if places.insert(identity, place).is_some() {
            return Err(Diagnostic::error(format!("the manifests have {} twice", identity.title())));
        }
    }
    let definitions: HashMap<_, _> =
        children.iter().zip(0..).filter_map(|(it, place)| Some((it.defines()?, place))).collect();
    let of_one = |(child, identity): (&Child, &Identity)| {
        let namespace = identity.namespace.as_ref().and_then(|name| Identity::parse(&format!("/Namespace/{name}")));
        let implied = [namespace.and_then(|it| places.get(&it)), definitions.get(&child.group_kind())];
        let named = child.text(&["metadata", "annotations", DEPENDS_ON]).into_iter().flat_map(|list| list.split(','));
        let named = named.map(|text| {
            Identity::parse(text).and_then(|it| places.get(&it).copied()).ok_or_else(|| {
                Diagnostic::error(format!(
                    "{} depends on `{}`, which is not in the manifests",
                    identity.title(),
                    text.trim()
                ))
                .with_help(format!(
                    "in `{DEPENDS_ON}`, write `GROUP/namespaces/NAMESPACE/KIND/NAME` or `GROUP/KIND/NAME`"
                ))
            })
        });
        implied.into_iter().flatten().copied().map(Ok).chain(named).collect()
    };
    let needs = children.iter().zip(identities).map(of_one).collect::<Result<Vec<Vec<_>>>>()?;

    let mut stuck: BTreeSet<_> = (0..needs.len()).collect();
    loop {
        let free: Vec<_> = stuck.iter().copied().filter(|it| !needs[*it].iter().any(|it| stuck.contains(it))).collect();
        if free.is_empty() {
            break;
        }
        free.iter().for_each(|place| _ = stuck.remove(place));
    }
    if stuck.is_empty() {
        return Ok(needs);
    }
    let titles: Vec<_> = stuck.into_iter().map(|place| identities[place].title()).collect();
    Err(Diagnostic::error(format!("the `{DEPENDS_ON}` annotations form a cycle")).with_detail(titles.join("\n")))
}
