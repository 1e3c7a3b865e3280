//! The kubeconfigs that lead to the sandbox's clusters.

use serde_json::{Value, json};

use super::keys::Keys;
use super::{Cluster, KUBECONFIG, PROGRAM_KUBECONFIG, Registry, TOKEN, server};
use crate::{Error, files};

pub(super) const DEFAULT_CONTEXT: &str = "sandbox";
const USER: &str = "sandbox";

/// A kubeconfig with a context for each name and server.
pub(super) fn of(clusters: &[(&str, &str)], current: &str, keys: &Keys) -> String {
    let each = |entry: &dyn Fn(&str, &str) -> Value| Value::from_iter(clusters.iter().map(|(a, b)| entry(a, b)));
    let authority = keys.authority_data();
    let document = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": each(&|name, server| {
            json!({"name": name, "cluster": {"server": server, "certificate-authority-data": authority}})
        }),
        "contexts": each(&|name, _| json!({"name": name, "context": {"cluster": name, "user": USER}})),
        "current-context": current,
        "users": [{"name": USER, "user": {"token": TOKEN}}],
    });
    format!("{document:#}\n")
}

pub(super) fn write_for_programs(registry: &Registry, port: u16) -> Result<(), Error> {
    let text = of(&[(DEFAULT_CONTEXT, &server(port))], DEFAULT_CONTEXT, &registry.keys()?);
    Ok(files::replace(&registry.folder.0.join(PROGRAM_KUBECONFIG), text.as_bytes())?)
}

/// Writes the kubeconfig of all clusters. Its current context is that of the cluster on port `current`, if there is one.
pub(super) fn write_for_all(
    registry: &Registry,
    default: u16,
    clusters: &[Cluster],
    current: u16,
) -> Result<(), Error> {
    let mut contexts = vec![(DEFAULT_CONTEXT.to_owned(), server(default))];
    for cluster in clusters {
        let is_taken = contexts.iter().any(|(name, _)| *name == cluster.name);
        let name = if is_taken { format!("{}-{}", cluster.name, cluster.port) } else { cluster.name.clone() };
        contexts.push((name, cluster.server()));
    }
    let contexts: Vec<_> = contexts.iter().map(|(name, server)| (name.as_str(), server.as_str())).collect();
    let current = contexts.iter().find(|(_, at)| *at == server(current)).map_or(DEFAULT_CONTEXT, |(name, _)| name);
    Ok(files::replace(&registry.folder.0.join(KUBECONFIG), of(&contexts, current, &registry.keys()?).as_bytes())?)
}
