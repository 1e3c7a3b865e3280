//! What a node is told at boot, in its operating system's format, so that it joins its cluster.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use base64::prelude::{BASE64_STANDARD, Engine};
use ipnet::IpNet;
use purlin_model::json::{Secrets, to_plain};
use purlin_model::{Diagnostic, Properties, Result, Value};
use serde_json::{Value as Json, json};

use super::image::System;
use crate::args::{Args, block, merged, properties, try_derive};
use crate::eks::yaml;
use crate::scope::Scope;

const SHELL_SCRIPT: &str = r#"text/x-shellscript; charset="us-ascii""#;
/// The service ranges that EKS chooses from.
const USUAL_RANGES: [&str; 2] = ["10.100.0.0/16", "172.20.0.0/16"];

/// Who runs a group's instances.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manager {
    AutoScaling,
    Eks,
}

pub(super) struct UserData {
    system: System,
    manager: Manager,
    /// What the program wrote in place of all this.
    replacement: Value,
    options: Properties,
}

impl UserData {
    /// The arguments that both kinds of group have.
    pub(super) const OPTIONS: [&str; 4] =
        ["bootstrapExtraArgs", "bottlerocketSettings", "kubeletExtraArgs", "nodeadmExtraOptions"];

    /// `labels` and `taints` are read as a self-managed group has them.
    pub(super) fn read(args: &mut Args, system: System, manager: Manager) -> Result<Self> {
        let (replacement, own) = match manager {
            Manager::AutoScaling => ("nodeUserDataOverride", &["nodeUserData", "labels", "taints"][..]),
            Manager::Eks => ("userData", &[][..]),
        };
        let names: Vec<_> = Self::OPTIONS.iter().chain(own).copied().collect();
        names.iter().try_for_each(|name| args.at_most_one(&[replacement, name]))?;
        let foreign = match system {
            System::Al2 => &["bottlerocketSettings", "nodeadmExtraOptions"][..],
            System::Al2023 => &["bottlerocketSettings", "bootstrapExtraArgs"],
            System::Bottlerocket => &["bootstrapExtraArgs", "kubeletExtraArgs", "nodeadmExtraOptions", "nodeUserData"],
        };
        if let Some(name) = foreign.iter().find(|name| args.has(name) && args.peek(name).as_str() != Some("")) {
            return Err(args.error_at(name, format!("`{name}` does not apply to the nodes' operating system")));
        }
        Ok(Self { system, manager, replacement: args.take(replacement), options: args.pass_on(&names) })
    }

    pub(super) fn with(self, options: Properties) -> Self {
        Self { options: merged([self.options, options]), ..self }
    }

    /// The text in base64, for a node of an `aws.eks.Cluster`.
    pub(super) fn encoded(&self, scope: &Scope, cluster: &Value) -> Result<Value> {
        let at = |path| scope.field(cluster, path);
        let range = match at("kubernetesNetworkConfig.ipFamily").as_str() {
            Some("ipv6") => at("kubernetesNetworkConfig.serviceIpv6Cidr"),
            _ => at("kubernetesNetworkConfig.serviceIpv4Cidr"),
        };
        let cluster = block([
            ("name", at("name")),
            ("apiServerEndpoint", at("endpoint")),
            ("certificateAuthority", at("certificateAuthority.data")),
            ("cidr", range),
        ]);
        let given = match self.replacement.is_null() {
            true => merged([self.options.clone(), properties([("cluster", cluster)])]).into(),
            false => self.replacement.clone(),
        };
        try_derive(&given, |given| {
            let text = match to_plain(given, Secrets::Shown) {
                Json::String(replacement) => replacement,
                node => render(self.system, self.manager, &node)?,
            };
            Ok(BASE64_STANDARD.encode(text).into())
        })
    }
}

fn render(system: System, manager: Manager, node: &Json) -> Result<String> {
    match system {
        System::Al2 if manager == Manager::Eks => Ok(multipart([(SHELL_SCRIPT, bootstrap_script(node))])),
        System::Al2 => Ok(bootstrap_script(node)),
        System::Al2023 => node_config(node),
        System::Bottlerocket => bottlerocket_settings(node),
    }
}

fn string(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

fn entries(map: &Json) -> impl Iterator<Item = (&String, &Json)> {
    map.as_object().into_iter().flatten()
}

fn kubelet_flags(node: &Json) -> Vec<String> {
    let labels = entries(&node["labels"]).map(|(key, value)| format!("{key}={}", string(value)));
    let taints = entries(&node["taints"]).map(|(key, taint)| match string(&taint["value"]) {
        "" => format!("{key}:{}", string(&taint["effect"])),
        value => format!("{key}={value}:{}", string(&taint["effect"])),
    });
    let lists = [("--node-labels", labels.collect::<Vec<_>>()), ("--register-with-taints", taints.collect())];
    let lists = lists
        .into_iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(flag, items)| format!("{flag}={}", items.join(",")));
    string(&node["kubeletExtraArgs"]).split_whitespace().map(str::to_owned).chain(lists).collect()
}

/// EKS gives its DNS service the tenth address of the service range.
fn dns_address(range: IpNet) -> IpAddr {
    match range {
        IpNet::V4(range) => Ipv4Addr::from_bits(range.network().to_bits() | 10).into(),
        IpNet::V6(range) => Ipv6Addr::from_bits(range.network().to_bits() | 10).into(),
    }
}

fn service_range(node: &Json) -> Option<IpNet> {
    string(&node["cluster"]["cidr"]).parse().ok()
}

/// Given the endpoint, `bootstrap.sh` asks EKS nothing and takes the service range for one of [`USUAL_RANGES`]. It is
/// told only what it and the program have not settled, since any change to user data replaces a group's nodes.
fn service_flags(node: &Json) -> Option<String> {
    let is_given =
        |flag| ["bootstrapExtraArgs", "kubeletExtraArgs"].iter().any(|key| string(&node[key]).contains(flag));
    match service_range(node)? {
        IpNet::V4(_) if USUAL_RANGES.contains(&string(&node["cluster"]["cidr"])) => None,
        IpNet::V4(_) if is_given("--dns-cluster-ip") || is_given("--cluster-dns") => None,
        IpNet::V6(_)
            if is_given("--service-ipv6-cidr") || (is_given("--ip-family") && is_given("--dns-cluster-ip")) =>
        {
            None
        }
        range @ IpNet::V4(_) => Some(format!("--dns-cluster-ip {}", dns_address(range))),
        IpNet::V6(range) => Some(format!("--ip-family ipv6 --service-ipv6-cidr {range}")),
    }
}

fn bootstrap_script(node: &Json) -> String {
    let [name, endpoint, authority] =
        ["name", "apiServerEndpoint", "certificateAuthority"].map(|key| string(&node["cluster"][key]));
    let mut words = vec![format!(
        r#"/etc/eks/bootstrap.sh --apiserver-endpoint "{endpoint}" --b64-cluster-ca "{authority}" "{name}""#
    )];
    words.extend(service_flags(node));
    words.extend(node["bootstrapExtraArgs"].as_str().map(str::to_owned));
    let flags = kubelet_flags(node).join(" ");
    words.extend((!flags.is_empty()).then(|| format!("--kubelet-extra-args '{}'", flags.replace('\'', r"'\''"))));
    let own = match string(&node["nodeUserData"]) {
        "" => String::new(),
        script => format!(
            "echo {} | base64 -d >/opt/user-data\nchmod +x /opt/user-data\n/opt/user-data\n",
            BASE64_STANDARD.encode(script)
        ),
    };
    format!("#!/bin/bash\n\n{}\n{own}", words.join(" "))
}

fn node_config(node: &Json) -> Result<String> {
    let mut spec = json!({"cluster": node["cluster"]});
    let flags = kubelet_flags(node);
    if !flags.is_empty() {
        spec["kubelet"] = json!({"flags": flags});
    }
    let config = yaml(&json!({"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec}))?;
    let extra = node["nodeadmExtraOptions"].as_array().into_iter().flatten();
    let extra = extra.map(|part| (string(&part["contentType"]), string(&part["content"]).to_owned()));
    let script = node["nodeUserData"]
        .as_str()
        .filter(|script| !script.is_empty())
        .map(|script| (SHELL_SCRIPT, script.to_owned()));
    Ok(multipart([("application/node.eks.aws", format!("---\n{config}"))].into_iter().chain(extra).chain(script)))
}

fn multipart<'a>(parts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let parts: String =
        parts.into_iter().map(|(kind, content)| format!("--BOUNDARY\nContent-Type: {kind}\n\n{content}\n")).collect();
    format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"BOUNDARY\"\n\n{parts}--BOUNDARY--\n")
}

fn bottlerocket_settings(node: &Json) -> Result<String> {
    let cluster = &node["cluster"];
    let taints = entries(&node["taints"])
        .map(|(key, taint)| (key.clone(), format!("{}:{}", string(&taint["value"]), string(&taint["effect"])).into()));
    let mut settings = json!({"settings": {"kubernetes": {
        "cluster-name": cluster["name"],
        "api-server": cluster["apiServerEndpoint"],
        "cluster-certificate": cluster["certificateAuthority"],
        "cluster-dns-ip": service_range(node).map(|range| dns_address(range).to_string()),
        "node-labels": node["labels"],
        "node-taints": node["taints"].is_object().then(|| Json::Object(taints.collect())),
    }}});
    overlay(&mut settings, &node["bottlerocketSettings"]);
    toml::to_string(&without_nulls(settings))
        .map_err(|_| Diagnostic::error("`bottlerocketSettings` cannot be written as TOML"))
}

fn overlay(base: &mut Json, over: &Json) {
    match (base, over) {
        (_, Json::Null) => {}
        (Json::Object(base), Json::Object(over)) => {
            over.iter().for_each(|(key, value)| overlay(base.entry(key).or_insert(Json::Null), value));
        }
        (base, over) => *base = over.clone(),
    }
}

fn without_nulls(value: Json) -> Json {
    let Json::Object(fields) = value else { return value };
    fields.into_iter().filter(|(_, field)| !field.is_null()).map(|(key, field)| (key, without_nulls(field))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(system: System, manager: Manager, own: &Json) -> String {
        let mut node = json!({
            "cluster": {"name": "web", "apiServerEndpoint": "https://api", "certificateAuthority": "Q0E=", "cidr": "172.20.0.0/16"},
            "labels": {"team": "a"},
            "taints": {"gpu": {"effect": "NoSchedule"}, "tier": {"value": "db", "effect": "NoExecute"}},
        });
        overlay(&mut node, own);
        render(system, manager, &node).unwrap()
    }

    #[test]
    fn al2023_gets_a_node_config_and_then_the_program_s_script() {
        let text = rendered(System::Al2023, Manager::AutoScaling, &json!({"nodeUserData": "echo hi"}));
        let parts: Vec<_> = text.split("--BOUNDARY").collect();
        let config: Json =
            serde_saphyr::from_str(parts[1].strip_prefix("\nContent-Type: application/node.eks.aws\n\n").unwrap())
                .unwrap();
        assert_eq!([&config["kind"], &config["spec"]["cluster"]["cidr"]], ["NodeConfig", "172.20.0.0/16"]);
        let flags = json!(["--node-labels=team=a", "--register-with-taints=gpu:NoSchedule,tier=db:NoExecute"]);
        assert_eq!(config["spec"]["kubelet"]["flags"], flags);
        assert_eq!(parts[2..], [&format!("\nContent-Type: {SHELL_SCRIPT}\n\necho hi\n"), "--\n"]);
    }

    #[test]
    fn al2_runs_the_bootstrap_script_which_eks_wants_in_a_mime_document() {
        let own = json!({"kubeletExtraArgs": "--max-pods=9", "labels": [], "taints": []});
        let script = "#!/bin/bash\n\n/etc/eks/bootstrap.sh --apiserver-endpoint \"https://api\" --b64-cluster-ca \"Q0E=\" \"web\" --kubelet-extra-args '--max-pods=9'\n";
        assert_eq!(rendered(System::Al2, Manager::AutoScaling, &own), script);
        assert_eq!(rendered(System::Al2, Manager::Eks, &own), multipart([(SHELL_SCRIPT, script.to_owned())]));
    }

    #[test]
    fn al2_is_told_a_service_range_that_it_would_not_guess() {
        for (range, extra, expected) in [
            ("10.100.0.0/16", None, ""),
            ("192.168.4.0/22", None, " --dns-cluster-ip 192.168.4.10"),
            ("192.168.4.0/22", Some("--dns-cluster-ip 192.168.4.53"), " --dns-cluster-ip 192.168.4.53"),
            ("fd12:3456::/108", None, " --ip-family ipv6 --service-ipv6-cidr fd12:3456::/108"),
            ("fd12:3456::/108", Some("--service-ipv6-cidr fd12:3456::/108"), " --service-ipv6-cidr fd12:3456::/108"),
        ] {
            let own = json!({"cluster": {"cidr": range}, "bootstrapExtraArgs": extra, "labels": [], "taints": []});
            let script = rendered(System::Al2, Manager::AutoScaling, &own);
            assert_eq!(script.trim_end().split_once(r#""web""#).unwrap().1, expected, "{range}");
        }
    }

    #[test]
    fn bottlerocket_takes_the_program_s_settings_over_the_cluster_s() {
        let own = json!({"bottlerocketSettings": {"settings": {"motd": "hi", "kubernetes": {"max-pods": 9, "cluster-name": "other"}}}});
        let text = rendered(System::Bottlerocket, Manager::AutoScaling, &own);
        for line in [
            r#"motd = "hi""#,
            "max-pods = 9",
            r#"cluster-name = "other""#,
            r#"cluster-dns-ip = "172.20.0.10""#,
            "[settings.kubernetes.node-taints]",
            r#"gpu = ":NoSchedule""#,
        ] {
            assert!(text.lines().any(|seen| seen == line), "{line} in {text}");
        }
    }
}
