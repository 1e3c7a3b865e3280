//! Container groups' ports and updates.

use purlin_model::Diagnostic;

use crate::Rule;
use crate::rule::Subject;

const GROUP: &str = "azure-native:containerinstance:ContainerGroup";

pub(super) const PORTS: Rule = Rule {
    id: "azure-container-ports",
    summary: "A container group's address has no port, or one that no container has",
    explanation: "A group with an `ipAddress` must list at least one port there, and each must also be among the ports \
        of one of its containers. Azure answers MissingIpAddressPorts or UnreferencedIpAddressPorts.",
    source: "https://github.com/hashicorp/terraform-provider-azurerm/issues/1697",
    types: &[GROUP],
    check: |group| ports(group).unwrap_or_default(),
};

fn ports(group: &Subject<'_>) -> Option<Vec<Diagnostic>> {
    let listed = group.at("ipAddress.ports");
    if group.at("ipAddress").is_absent() || group.at("containerGroupProfile").is_set() {
        return None;
    }
    if listed.all_items()?.is_empty() {
        return Some(vec![
            listed.error("the group's address has no ports").with_help("list a port, or remove `ipAddress`"),
        ]);
    }
    let containers = group.at("containers").all_items()?;
    let declared = containers.iter().map(|container| container.at("ports").all_items()).collect::<Option<Vec<_>>>()?;
    let declared = declared.iter().flatten().map(|port| port.at("port").number()).collect::<Option<Vec<_>>>()?;
    let ports = listed.items().into_iter().map(|port| port.at("port"));
    let stray = ports.filter(|port| port.number().is_some_and(|number| !declared.contains(&number)));
    let help = "add it to the `ports` of the container that listens on it";
    Some(stray.map(|port| port.error(format!("no container has the port {port}")).with_help(help)).collect())
}

pub(super) const IN_PLACE_CHANGE: Rule = Rule {
    id: "azure-container-update",
    summary: "An update changes what a container group cannot change in place",
    explanation: "Azure refuses to change the OS type, restart policy, network profile, CPU, memory or GPU of a \
        container group that exists. Purlin's own provider replaces the group for such a change, so this concerns \
        stacks that Pulumi's plugin serves.",
    source: "https://github.com/MicrosoftDocs/azure-docs/issues/38067",
    types: &[GROUP],
    check: in_place_change,
};

fn in_place_change(group: &Subject<'_>) -> Vec<Diagnostic> {
    let Some(before) = &group.updated else { return Vec::new() };
    let mut pairs =
        ["osType", "restartPolicy", "networkProfile.id"].map(|key| (before.at(key), group.at(key))).to_vec();
    for now in group.at("containers").items() {
        let is_same = |old: &crate::node::Node<'_>| now.at("name").text().is_some_and(|name| old.at("name").is(name));
        if let Some(old) = before.at("containers").items().into_iter().find(is_same) {
            let sizes = ["resources.requests.cpu", "resources.requests.memoryInGB", "resources.requests.gpu"];
            pairs.extend(sizes.map(|key| (old.at(key), now.at(key))));
        }
    }
    let changed = pairs.into_iter().filter(|(old, now)| now.differs_from(old));
    let help = "list it in `replaceOnChanges`, so that the group is replaced";
    changed
        .map(|(old, now)| now.error(format!("this cannot change from {old} to {now} in place")).with_help(help))
        .collect()
}

#[cfg(test)]
mod tests {
    use purlin_model::Severity;
    use serde_json::json;

    use super::*;
    use crate::Preflight;
    use crate::testing::{assert_finding, assert_rule, resource};

    #[test]
    fn every_public_port_is_a_containers() {
        let group = |ports| {
            [resource(
                GROUP,
                "g",
                json!({"containers": [{}, {"ports": [{"port": 80}]}], "ipAddress": {"ports": ports}}),
            )]
        };
        assert_rule(&PORTS, group, (json!([{"port": 443}]), "no container has the port 443"), [json!([{"port": 80}])]);
        assert_rule(&PORTS, group, (json!([]), "the group's address has no ports"), []);
    }

    #[test]
    fn a_size_changes_only_by_replacement() {
        let group = |os: &str, cpu: i32| {
            resource(
                GROUP,
                "g",
                json!({"osType": os, "containers": [{"name": "web", "resources": {"requests": {"cpu": cpu}}}]}),
            )
        };
        let examine = |now, updated| Preflight::default().examine(&now, updated);
        let before = group("Linux", 1);
        let grown = examine(group("Linux", 2), Some(&before));
        assert_finding(&IN_PLACE_CHANGE, &grown, Severity::Error, "this cannot change from 1 to 2 in place");
        assert_eq!((examine(group("linux", 1), Some(&before)), examine(group("Linux", 2), None)), (vec![], vec![]));
    }
}
