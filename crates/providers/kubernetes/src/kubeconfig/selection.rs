//! The one context of a kubeconfig that a provider uses.

use purlin_model::{Diagnostic, nearest};
use serde_json::{Map, Value as Json, json};

use super::{Document, Unusable};

const EXEC_GROUP: &str = "client.authentication.k8s.io";

/// A cluster, a user and a namespace. It holds credentials, so it cannot be printed.
#[derive(Clone)]
pub(crate) struct Selection {
    pub(crate) cluster: Json,
    pub(crate) user: Json,
    pub(crate) user_name: String,
    namespace: Option<String>,
}

impl Selection {
    /// `context` and `cluster` override the document's own choices. `origin` names it in errors.
    pub(crate) fn of(
        document: &Document,
        context: Option<&str>,
        cluster: Option<&str>,
        origin: &str,
    ) -> Result<Self, Unusable> {
        let entry = |list: &str, name: &str| {
            let noun = list.trim_end_matches('s');
            let found = document.entry(list, name).map(|entry| without_blanks(&entry[noun]));
            found.ok_or_else(|| missing(document, list, format!("{origin} has no {noun} `{name}`"), name))
        };
        let context = match (context.or(document.current_context()), cluster) {
            (Some(name), _) => entry("contexts", name)?,
            (None, Some(_)) => Json::Null,
            (None, None) => return Err(missing(document, "contexts", format!("{origin} has no current context"), "")),
        };
        let cluster_name = cluster.or(context["cluster"].as_str()).unwrap_or_default();
        let mut cluster = entry("clusters", cluster_name)?;
        let Some(server) = cluster["server"].as_str().map(|server| server.trim_end_matches('/')) else {
            let problem = Diagnostic::error(format!("the cluster `{cluster_name}` in {origin} has no `server`"));
            return Err(Unusable::Invalid(problem));
        };
        cluster["server"] = if server.contains("://") { server.to_owned() } else { format!("https://{server}") }.into();

        let user_name = context["user"].as_str().unwrap_or("anonymous").to_owned();
        let user = if context["user"].is_string() { entry("users", &user_name)? } else { json!({}) };
        if let Some(exec) = user.get("exec") {
            check_exec(exec, &format!("the user `{user_name}` in {origin}")).map_err(Unusable::Invalid)?;
        }
        Ok(Self { cluster, user, user_name, namespace: context["namespace"].as_str().map(str::to_owned) })
    }

    pub(crate) fn server(&self) -> &str {
        self.cluster["server"].as_str().unwrap_or_default()
    }

    pub(crate) fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub(crate) fn in_namespace(self, namespace: Option<&str>) -> Self {
        Self { namespace: namespace.map(str::to_owned), ..self }
    }

    /// A kubeconfig that has nothing else.
    pub(crate) fn to_json(&self) -> Json {
        const NAME: &str = "purlin";
        let context = without_blanks(&json!({"cluster": NAME, "user": self.user_name, "namespace": self.namespace}));
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": NAME,
            "contexts": [{"name": NAME, "context": context}],
            "clusters": [{"name": NAME, "cluster": self.cluster}],
            "users": [{"name": self.user_name, "user": self.user}],
        })
    }
}

/// The fields of an entry that have a value. Tools write null or an empty string for those that have none.
fn without_blanks(entry: &Json) -> Json {
    let fields = entry.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null() && *value != "");
    let cleaned = |value: &Json| if value.is_object() { without_blanks(value) } else { value.clone() };
    fields.map(|(key, value)| (key.clone(), cleaned(value))).collect::<Map<_, _>>().into()
}

fn missing(document: &Document, list: &str, message: String, name: &str) -> Unusable {
    let names: Vec<_> = document.entries(list).filter_map(|entry| entry["name"].as_str()).collect();
    let help = match nearest(name, names.iter().copied()) {
        Some(meant) if !name.is_empty() => format!("did you mean `{meant}`?"),
        _ if names.is_empty() => format!("it has no {list} at all"),
        _ => format!("its {list} are {}", names.join(", ")),
    };
    Unusable::Absent(Diagnostic::error("no kubeconfig leads to the cluster").with_detail(message).with_help(help))
}

/// Refuses what `kubectl` and Helm refuse, so that a kubeconfig does not work for objects and then fail for a release.
fn check_exec(exec: &Json, user: &str) -> Result<(), Diagnostic> {
    let Some(command) = exec["command"].as_str() else {
        return Err(Diagnostic::error(format!("{user} has an `exec` entry with no `command`")));
    };
    let declared = exec["apiVersion"].as_str().unwrap_or_default();
    match declared.strip_prefix(EXEC_GROUP) {
        Some("/v1") if exec.get("interactiveMode").is_none() => {
            Err(Diagnostic::error(format!("{user} has a v1 `exec` entry with no `interactiveMode`"))
                .with_help("add `interactiveMode: Never` to it"))
        }
        Some("/v1" | "/v1beta1") => Ok(()),
        Some("/v1alpha1") => {
            let regenerate = match command.rsplit('/').next() {
                Some("aws") => "; `aws eks update-kubeconfig` of AWS CLI 1.24 or 2.7 and later writes it that way",
                _ => "",
            };
            Err(Diagnostic::error(format!("{user} asks for `{declared}`, which Kubernetes 1.24 removed")).with_help(
                format!(
                    "set that user's `exec.apiVersion` to `{EXEC_GROUP}/v1beta1`, and update `{command}` if it is \
                     too old to answer in that version{regenerate}"
                ),
            ))
        }
        _ => Err(Diagnostic::error(format!("{user} has an `exec` entry with the unknown `apiVersion` `{declared}`"))
            .with_help(format!("use `{EXEC_GROUP}/v1` or `{EXEC_GROUP}/v1beta1`"))),
    }
}
