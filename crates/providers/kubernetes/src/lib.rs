//! The built-in `kubernetes` provider.
//!
//! A provider's config becomes a `Target`: its settings, and the `Cluster` that its kubeconfig selects, reached on
//! first use. Objects of every kind are plain JSON, and the cluster's discovery says where each kind lives.

mod children;
mod cluster;
mod components;
mod helm;
mod host;
pub mod kubeconfig;
mod kustomize;
mod manifest;
mod naming;
mod object;
mod package;
mod provider;
mod readiness;
mod secrets;
mod settings;
mod target;

use purlin_model::Diagnostic;

pub use host::{DefaultKubeconfig, Host, Sandbox};
pub use package::KubernetesSource;

const USE_THE_PLUGIN: &str = "use Pulumi's plugin with `purlin config set --path purlin:providers.kubernetes plugin`";

fn unsupported(token: &str) -> Diagnostic {
    Diagnostic::error(format!("the built-in Kubernetes provider does not support `{token}`")).with_help(USE_THE_PLUGIN)
}
