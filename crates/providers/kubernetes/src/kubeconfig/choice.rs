//! From a provider's settings to the kubeconfig that they mean.

use std::env;
use std::path::{Path, PathBuf};

use purlin_model::Diagnostic;
use serde_json::json;

use super::{Document, Selection, Unusable, ambient_paths};
use crate::host::Host;

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The settings that select a cluster.
#[derive(Clone, Default)]
pub(crate) struct Choice {
    /// The text itself, a path, or a list of paths like `KUBECONFIG`.
    pub(crate) kubeconfig: Option<String>,
    pub(crate) context: Option<String>,
    pub(crate) cluster: Option<String>,
}

/// Whether the `kubeconfig` setting is the text itself and not a path.
pub(crate) fn is_content(setting: &str) -> bool {
    setting.trim().contains(['\n', '{']) || setting.contains(": ")
}

/// Whether the `kubeconfig` setting only repeats the program's `KUBECONFIG`, as SDKs make it do by default.
pub(crate) fn is_ambient(host: &Host, setting: &str) -> bool {
    host.variables
        .get("KUBECONFIG")
        .cloned()
        .or_else(|| env::var("KUBECONFIG").ok())
        .is_some_and(|list| list == setting)
}

impl Choice {
    pub(crate) fn select(&self, host: &Host) -> Result<Selection, Unusable> {
        let (document, origin) = match self.kubeconfig.as_deref() {
            Some(text) if is_content(text) => {
                let origin = "the provider's kubeconfig";
                let document = Document::parse(text, origin).map_err(Unusable::Invalid)?;
                (document.anchored(&host.project_dir), origin.to_owned())
            }
            Some(list) => {
                let paths = env::split_paths(list.trim()).filter(|path| !path.as_os_str().is_empty());
                merged(&paths.map(|path| host.project_dir.join(with_home(path))).collect::<Vec<_>>())?
            }
            None if host.sandbox.is_some() => return Err(none_at(&[])),
            None => match merged(&ambient_paths()) {
                Err(Unusable::Absent(problem)) => own_cluster().ok_or(Unusable::Absent(problem))?,
                found => found?,
            },
        };
        Selection::of(&document, self.context.as_deref(), self.cluster.as_deref(), &origin)
    }
}

fn with_home(path: PathBuf) -> PathBuf {
    path.strip_prefix("~").ok().zip(env::home_dir()).map(|(rest, home)| home.join(rest)).unwrap_or(path)
}

/// Those of the files that exist as one document, and what to call it.
pub(super) fn merged(paths: &[PathBuf]) -> Result<(Document, String), Unusable> {
    let (mut whole, mut found) = (Document::default(), Vec::new());
    for path in paths {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
        if let Some(document) = Document::read(&path).map_err(Unusable::Invalid)? {
            whole = whole.followed_by(document.anchored(path.parent().unwrap_or(&path)));
            found.push(path);
        }
    }
    if found.is_empty() { Err(none_at(paths)) } else { Ok((whole, listed(&found))) }
}

fn listed(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
}

fn none_at(paths: &[PathBuf]) -> Unusable {
    let problem = Diagnostic::error("no kubeconfig leads to the cluster")
        .with_detail(format!("there is no file at {}", listed(paths)))
        .with_help("set KUBECONFIG or `kubernetes:kubeconfig`; to rehearse with no cluster, add --sandbox");
    Unusable::Absent(problem)
}

/// The cluster that purlin runs in, if it runs in a pod.
fn own_cluster() -> Option<(Document, String)> {
    let (host, port) = (env::var("KUBERNETES_SERVICE_HOST").ok()?, env::var("KUBERNETES_SERVICE_PORT").ok()?);
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let file = |name| format!("{SERVICE_ACCOUNT}/{name}");
    let namespace = fs_err::read_to_string(Path::new(&file("namespace"))).ok()?;
    let json = json!({
        "current-context": "pod",
        "contexts": [{"name": "pod", "context": {"cluster": "pod", "user": "pod", "namespace": namespace.trim()}}],
        "clusters": [{
            "name": "pod",
            "cluster": {"server": format!("https://{host}:{port}"), "certificate-authority": file("ca.crt")},
        }],
        "users": [{"name": "pod", "user": {"tokenFile": file("token")}}],
    });
    Some((Document { json: json.as_object()?.clone() }, "the pod's service account".to_owned()))
}
