//! The ports of containers and of services.

use purlin_model::Diagnostic;

use super::metadata::is_dns_label;
use super::{CRON_JOB, DAEMON_SET, DEPLOYMENT, JOB, POD, REPLICA_SET, SERVICE, STATEFUL_SET, containers};
use crate::Rule;
use crate::node::Node;
use crate::rule::Subject;

const LONGEST_NAME: usize = 15;

pub(super) const PORT_NAME: Rule = Rule {
    id: "kubernetes-port-name",
    summary: "The name of a container's port is too long or has the wrong characters",
    explanation: "It has up to 15 lower-case letters and digits, with single hyphens between them, and at least one \
        letter. A service's `targetPort` is such a name whenever it is a string, so a number must not be in quotes.",
    source: "https://github.com/apache/inlong/issues/3560",
    types: &[DEPLOYMENT, STATEFUL_SET, DAEMON_SET, REPLICA_SET, JOB, CRON_JOB, POD, SERVICE],
    check: |object| {
        let declared =
            containers(object).flat_map(|container| container.at("ports").items()).map(|port| port.at("name"));
        let targeted = object.at("spec.ports").items().into_iter().map(|port| port.at("targetPort"));
        declared.chain(targeted).filter_map(|name| misnamed(&name)).collect()
    },
};

fn misnamed(name: &Node<'_>) -> Option<Diagnostic> {
    let text = name.text().filter(|text| !text.is_empty())?;
    let has_letter = text.contains(|c: char| c.is_ascii_lowercase());
    let help = match text.parse::<u16>() {
        Ok(_) => "a string is a name: write a port's number as a number",
        Err(_) => "use up to 15 lower-case letters and digits, with single hyphens between them",
    };
    let fits = text.len() <= LONGEST_NAME && is_dns_label(text) && has_letter && !text.contains("--");
    (!fits).then(|| name.error(format!("{name} cannot be the name of a port")).with_help(help))
}

pub(super) const SERVICE_PORTS: Rule = Rule {
    id: "kubernetes-service-ports",
    summary: "A service has no port, or several that its names do not tell apart",
    explanation: "A service needs a port unless it is headless or of the type ExternalName. Where it has more than \
        one, each needs a name of its own.",
    source: "https://github.com/kubernetes/kubernetes/issues/36803",
    types: &[SERVICE],
    check: |service| service_ports(service).unwrap_or_default(),
};

fn service_ports(service: &Subject<'_>) -> Option<Vec<Diagnostic>> {
    let list = service.at("spec.ports");
    let names: Vec<_> = list.all_items()?.iter().map(|port| port.at("name")).collect();
    if names.is_empty() {
        let address = service.at("spec.clusterIP").text_or("")?;
        let is_routed = service.at("spec.type").text_or("")? != "ExternalName" && address != "None";
        let finding = list.error("the service has no port").with_help("add one, or set `clusterIP` to `None`");
        return (is_routed && service.at("spec.clusterIPs").is_absent()).then(|| vec![finding]);
    }
    let finding = |(place, name): (usize, &Node<'_>)| {
        let message = match name.text_or("")? {
            "" if names.len() > 1 => "one of several ports has no name".to_owned(),
            text if names[..place].iter().any(|earlier| earlier.text() == Some(text)) => {
                format!("two ports are named {name}")
            }
            _ => return None,
        };
        Some(name.error(message).with_help("give each port a `name` of its own"))
    };
    Some(names.iter().enumerate().filter_map(finding).collect())
}

#[cfg(test)]
mod tests {
    use purlin_model::ResourceState;
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::kubernetes::workload;
    use crate::testing::{assert_rule, resource};

    fn service(spec: Json) -> [ResourceState; 1] {
        [resource("kubernetes:core/v1:Service", "web", json!({"spec": spec}))]
    }

    #[test]
    fn a_port_has_a_short_name_that_is_not_a_number() {
        let named = |name| workload("StatefulSet", json!({"containers": [{"ports": [{"name": name}]}]}));
        let long = (json!("zookeeper-client"), "`zookeeper-client` cannot be the name of a port");
        assert_rule(&PORT_NAME, named, long, [json!("zookeeper-admin"), json!("8080-tcp"), json!(null)]);
        let quoted = (json!("8080"), "`8080` cannot be the name of a port");
        let targeting = |port| service(json!({"ports": [{"targetPort": port}]}));
        assert_rule(&PORT_NAME, targeting, quoted, [json!(8080), json!("http")]);
    }

    #[test]
    fn several_ports_have_names_of_their_own() {
        let second = |name| service(json!({"ports": [{"name": "http"}, {"name": name}]}));
        assert_rule(&SERVICE_PORTS, second, (json!(null), "one of several ports has no name"), [json!("https")]);
        assert_rule(&SERVICE_PORTS, second, (json!("http"), "two ports are named `http`"), []);
    }

    #[test]
    fn a_service_with_an_address_has_a_port() {
        let near_misses =
            [json!({"ports": [{"port": 80}]}), json!({"clusterIP": "None"}), json!({"type": "ExternalName"})];
        assert_rule(&SERVICE_PORTS, service, (json!({"type": "LoadBalancer"}), "the service has no port"), near_misses);
    }
}
