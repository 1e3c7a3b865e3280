//! Names and labels.

use purlin_model::Diagnostic;

use super::{
    CRON_JOB, DAEMON_SET, DEPLOYMENT, EVERY_TYPE, JOB, POD, REPLICA_SET, SECRET, SERVICE, STATEFUL_SET, WORKLOADS,
    containers, pod,
};
use crate::Rule;
use crate::node::Node;
use crate::rule::Subject;

const NAMESPACE: &str = "kubernetes:core:Namespace";

const LONGEST_LABEL: usize = 63;
const LONGEST_DOMAIN: usize = 253;
/// A cron job's controller adds 11 characters to name each job.
const LONGEST_CRON_JOB: usize = 52;

/// Whether `text` is of `is_letter` characters, with any of `joints` between them.
fn is_word(text: &str, is_letter: fn(char) -> bool, joints: &str) -> bool {
    text.starts_with(is_letter) && text.ends_with(is_letter) && text.chars().all(|c| is_letter(c) || joints.contains(c))
}

/// Whether `text` could be one part of a host name, but for its length.
pub(super) fn is_dns_label(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

pub(super) const NAME: Rule = Rule {
    id: "kubernetes-name",
    summary: "An object's or a container's name is too long or has the wrong characters",
    explanation: "Most names have up to 253 lower-case letters, digits, `-` and `.`, and start and end with a letter \
        or a digit. That of a namespace, a service, a stateful set or a container has up to 63, and no `.`. A job's \
        has up to 63, and a cron job's up to 52.\n\nA generated name starts with the resource's own, so that has to \
        keep to the same characters.",
    source: "https://github.com/pulumi/pulumi-kubernetes/issues/1652",
    types: &[
        DEPLOYMENT,
        STATEFUL_SET,
        DAEMON_SET,
        REPLICA_SET,
        JOB,
        CRON_JOB,
        POD,
        SERVICE,
        NAMESPACE,
        SECRET,
        "kubernetes:core:ConfigMap",
        "kubernetes:core:PersistentVolumeClaim",
        "kubernetes:core:ServiceAccount",
        "kubernetes:networking.k8s.io:Ingress",
    ],
    check: names,
};

#[derive(Clone, Copy)]
enum Shape {
    Label,
    Domain { longest: usize },
}

fn names(object: &Subject<'_>) -> Vec<Diagnostic> {
    let shape = if [NAMESPACE, SERVICE, STATEFUL_SET].iter().any(|kind| object.is_type(kind)) {
        Shape::Label
    } else if object.is_type(CRON_JOB) {
        Shape::Domain { longest: LONGEST_CRON_JOB }
    } else if object.is_type(JOB) && object.at("spec.manualSelector").is_absent() {
        // The name becomes a label of the job's pods.
        Shape::Domain { longest: LONGEST_LABEL }
    } else {
        Shape::Domain { longest: LONGEST_DOMAIN }
    };
    let of_containers = containers(object).filter_map(|container| misnamed(&container.at("name"), Shape::Label));
    misnamed(&object.at("metadata.name"), shape).into_iter().chain(of_containers).collect()
}

fn misnamed(name: &Node<'_>, shape: Shape) -> Option<Diagnostic> {
    let text = name.text().filter(|text| !text.is_empty())?;
    let (is_well_formed, longest, joints) = match shape {
        Shape::Label => (is_dns_label(text), LONGEST_LABEL, "`-`"),
        Shape::Domain { longest } => (text.split('.').all(is_dns_label), longest, "`-` or `.`"),
    };
    if !is_well_formed {
        let help = format!("use lower-case letters and digits, with {joints} between them");
        return Some(name.error(format!("{name} cannot be a name here")).with_help(help));
    }
    (text.len() > longest)
        .then(|| name.error(format!("{name} is too long a name")).with_help(format!("keep to {longest} characters")))
}

pub(super) const LABEL: Rule = Rule {
    id: "kubernetes-label",
    summary: "A label's key or value is too long or has the wrong characters",
    explanation: "A value is empty, or has up to 63 letters, digits, `-`, `_` and `.`, and starts and ends with a \
        letter or a digit. So has a key, after an optional domain and a `/`. A branch name, an image or a version \
        with a `+` in it often does not fit. An annotation takes any text.",
    source: "https://github.com/argoproj/argo-workflows/issues/8931",
    types: &[EVERY_TYPE],
    check: |object| {
        let has_template = WORKLOADS.iter().any(|kind| *kind != POD && object.is_type(kind));
        let holders = [object.inputs()].into_iter().chain(has_template.then(|| pod(object)));
        let labels = holders.flat_map(|holder| holder.at("metadata.labels").entries());
        labels.filter_map(|(key, value)| mislabelled(key, &value)).collect()
    },
};

fn mislabelled(key: &str, value: &Node<'_>) -> Option<Diagnostic> {
    let fits = |text: &str| text.len() <= LONGEST_LABEL && is_word(text, |c| c.is_ascii_alphanumeric(), "-_.");
    let is_domain = |text: &str| text.len() <= LONGEST_DOMAIN && text.split('.').all(is_dns_label);
    let form = "use up to 63 letters and digits, with `-`, `_` or `.` between them";
    let text = value.text()?;
    if !key.split_once('/').map_or(fits(key), |(domain, name)| is_domain(domain) && fits(name)) {
        let help = format!("{form}, after an optional `domain.name/`");
        return Some(value.error(format!("{} cannot be a label's key", value.quote(key))).with_help(help));
    }
    let help = format!("{form}, or make it an annotation");
    (!text.is_empty() && !fits(text)).then(|| value.error(format!("{value} cannot be a label's value")).with_help(help))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::kubernetes::workload;
    use crate::testing::{assert_error, assert_rule, resource};

    #[test]
    fn each_kind_has_its_own_shape_of_name() {
        let named = |kind: &'static str| move |name| [resource(kind, "web", json!({"metadata": {"name": name}}))];
        let capital = (json!("pullSecret"), "`pullSecret` cannot be a name here");
        assert_rule(&NAME, named("kubernetes:core/v1:Secret"), capital, [json!("pull.secret"), json!(null)]);
        let dotted = (json!("shop.web"), "`shop.web` cannot be a name here");
        assert_rule(&NAME, named("kubernetes:core/v1:Service"), dotted, [json!("shop-web")]);
        let long = "a".repeat(53);
        let too_long = format!("`{long}` is too long a name");
        assert_rule(&NAME, named("kubernetes:batch/v1:CronJob"), (json!(long), &too_long), [json!(long[1..])]);
        let container = |name| workload("Deployment", json!({"containers": [{"name": name}]}));
        assert_rule(&NAME, container, (json!("my_app"), "`my_app` cannot be a name here"), [json!("my-app")]);
    }

    #[test]
    fn labels_of_any_object_and_of_a_pod_template_keep_to_their_form() {
        let labelled = |labels| json!({"metadata": {"labels": labels}});
        let custom = |value| [resource("kubernetes:example.com/v1:Queue", "jobs", labelled(json!({"branch": value})))];
        let slash = (json!("fix/login"), "`fix/login` cannot be a label's value");
        assert_rule(&LABEL, custom, slash, [json!("Fix_login.2"), json!(""), json!(null)]);
        let template = |labels| {
            [resource("kubernetes:apps/v1:Deployment", "web", json!({"spec": {"template": labelled(labels)}}))]
        };
        let spaced = (json!({"cost centre": "a"}), "`cost centre` cannot be a label's key");
        assert_rule(&LABEL, template, spaced, [json!({"app.kubernetes.io/name": "a"})]);
    }

    #[test]
    fn neither_a_key_nor_a_value_inside_a_secret_is_quoted() {
        let mut object = resource("kubernetes:core/v1:ConfigMap", "web", json!({}));
        let labels = purlin_model::Value::from(json!({"labels": {"hidden key": "a"}})).secret();
        object.inputs.insert("metadata".into(), labels);
        assert_error(&LABEL, [object], "[secret] cannot be a label's key");
    }
}
