//! An EKS cluster with nodes, and a workload on it.

use kubernetes::{apps_v1, core_v1, meta_v1};
use purlin_sdk::{Context, Options, Result};

fn main() -> std::process::ExitCode {
    purlin_sdk::run(program)
}

fn program(cx: &Context) -> Result {
    let cluster = eks::Cluster::named("main")
        .authentication_mode(eks::AuthenticationMode::Api)
        .skip_default_node_group(true)
        .create(cx);
    let role = aws::iam::Role::named("nodes").assume_role_policy(r#"{"Statement": []}"#).create(cx);
    eks::ManagedNodeGroup::named("nodes").cluster(&cluster).node_role(&role).create(cx);

    let provider = kubernetes::Provider::named("main").kubeconfig(cluster.kubeconfig_json()).create(cx);
    let labels = [("app", "web")];
    let container = core_v1::ContainerArgs::new().name("web").image("nginx");
    let pod = core_v1::PodTemplateSpecArgs::new()
        .metadata(meta_v1::ObjectMetaArgs::new().labels(labels))
        .spec(core_v1::PodSpecArgs::new().containers([container]));
    let selector = meta_v1::LabelSelectorArgs::new().match_labels(labels);
    let web = apps_v1::Deployment::named("web")
        .spec(apps_v1::DeploymentSpecArgs::new().selector(selector).template(pod))
        .with(Options::new().provider(&provider))
        .create(cx);
    cx.export("name", web.metadata().name());
    Ok(())
}
