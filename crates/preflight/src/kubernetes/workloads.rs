//! What a controller asks of its pod template.

use purlin_model::Diagnostic;

use super::{CRON_JOB, DAEMON_SET, DEPLOYMENT, JOB, REPLICA_SET, STATEFUL_SET, pod, runs_to_completion};
use crate::Rule;
use crate::node::Node;
use crate::rule::Subject;

pub(super) const SELECTOR: Rule = Rule {
    id: "kubernetes-selector",
    summary: "A workload's selector misses its own pod template",
    explanation: "A controller finds its pods by `spec.selector`, so the labels under `spec.template.metadata` must \
        satisfy all of it. The workload's own labels do not count. The template may have more labels than the \
        selector asks for.",
    source: "https://github.com/kubernetes/website/issues/23203",
    types: &[DEPLOYMENT, STATEFUL_SET, DAEMON_SET, REPLICA_SET],
    check: selector,
};

fn selector(workload: &Subject<'_>) -> Vec<Diagnostic> {
    let (selector, labels) = (workload.at("spec.selector"), pod(workload).at("metadata.labels"));
    // The beta versions took the selector from the template.
    if selector.is_absent() && pod(workload).is_set() && workload.token().module() == "apps/v1" {
        let help = "set `spec.selector.matchLabels` to labels of the pod template";
        return vec![selector.error("the workload has no selector").with_help(help)];
    }
    let wanted = selector.at("matchLabels").entries().into_iter().filter_map(|(key, wanted)| {
        let (label, key) = (labels.key(key), wanted.quote(key));
        let message = match (wanted.text()?, label.text()) {
            (_, None) if label.is_absent() => format!("the selector asks for the label {key}, which the pods lack"),
            (text, Some(found)) if text != found => {
                format!("the selector's {key} is {wanted}, and the pods' is {label}")
            }
            _ => return None,
        };
        Some(wanted.error(message))
    });
    let unmet = selector.at("matchExpressions").items().into_iter().filter(|test| is_met(test, &labels) == Some(false));
    let unmet =
        unmet.map(|test| test.error(format!("the pods fail the selector's test of the label {}", test.at("key"))));
    let help = "make `spec.template.metadata.labels` satisfy the selector";
    wanted.chain(unmet).map(|finding| finding.with_help(help)).collect()
}

fn is_met(test: &Node<'_>, labels: &Node<'_>) -> Option<bool> {
    let label = labels.key(test.at("key").text()?);
    let value = if label.is_absent() { None } else { Some(label.text()?) };
    let is_listed = || {
        let values = test.at("values").all_items()?.iter().map(Node::text).collect::<Option<Vec<_>>>()?;
        Some(value.is_some_and(|value| values.contains(&value)))
    };
    match test.at("operator").text()? {
        "In" => is_listed(),
        "NotIn" => is_listed().map(|is_listed| !is_listed),
        "Exists" => Some(value.is_some()),
        "DoesNotExist" => Some(value.is_none()),
        _ => None,
    }
}

pub(super) const RESTART_POLICY: Rule = Rule {
    id: "kubernetes-restart-policy",
    summary: "A pod template's restart policy does not suit its workload",
    explanation: "A job's pods must be able to end, so they need `OnFailure` or `Never`, and a template that names no \
        policy gets `Always`. The other workloads keep their pods running, and take only `Always`.",
    source: "https://github.com/pulumi/pulumi-kubernetesx/issues/62",
    types: &[JOB, CRON_JOB, DEPLOYMENT, STATEFUL_SET, DAEMON_SET, REPLICA_SET],
    check: |workload| restart_policy(workload).into_iter().collect(),
};

fn restart_policy(workload: &Subject<'_>) -> Option<Diagnostic> {
    let policy = pod(workload).at("spec.restartPolicy");
    let text = policy.text_or("Always").filter(|text| !text.is_empty() && pod(workload).at("spec").is_set())?;
    let (allowed, help): (&[&str], _) = match runs_to_completion(workload) {
        true => (&["OnFailure", "Never"], "set `restartPolicy` to `OnFailure` or `Never`; the default is `Always`"),
        false => (&["Always"], "remove `restartPolicy`, or use a Job for work that ends"),
    };
    let message = format!("a {} cannot have the restart policy {}", workload.token().name(), policy.quote(text));
    (!allowed.contains(&text)).then(|| policy.error(message).with_help(help))
}

#[cfg(test)]
mod tests {
    use purlin_model::ResourceState;
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::kubernetes::workload;
    use crate::testing::{assert_rule, findings, resource};

    fn selecting(kind: &str, selector: Json, labels: Json) -> [ResourceState; 1] {
        let spec = json!({"selector": selector, "template": {"metadata": {"labels": labels}}});
        [resource(&format!("kubernetes:apps/v1:{kind}"), "web", json!({"spec": spec}))]
    }

    #[test]
    fn the_template_has_every_label_of_the_selector() {
        let key = "app.kubernetes.io/name";
        let with_labels = |labels| selecting("Deployment", json!({"matchLabels": {key: "web"}}), labels);
        let lacking = "the selector asks for the label `app.kubernetes.io/name`, which the pods lack";
        assert_rule(&SELECTOR, with_labels, (json!(null), lacking), [json!({key: "web", "tier": "front"})]);
        let other = (json!("Web"), "the selector's `app.kubernetes.io/name` is `web`, and the pods' is `Web`");
        assert_rule(&SELECTOR, |value| with_labels(json!({key: value})), other, [json!("web")]);
    }

    #[test]
    fn the_template_passes_every_test_of_the_selector() {
        let test = |operator, values| json!({"key": "tier", "operator": operator, "values": values});
        let with_test = |test| selecting("DaemonSet", json!({"matchExpressions": [test]}), json!({"tier": "front"}));
        let passing = [test("In", json!(["front"])), test("NotIn", json!(["back"])), test("Exists", json!(null))];
        for failing in [test("In", json!(["back"])), test("NotIn", json!(["front"])), test("DoesNotExist", json!(null))]
        {
            let failing = (failing, "the pods fail the selector's test of the label `tier`");
            assert_rule(&SELECTOR, with_test, failing, passing.clone());
        }
    }

    #[test]
    fn only_a_patch_may_leave_the_selector_out() {
        let with_selector = |selector| selecting("StatefulSet", selector, json!({"app": "web"}));
        let none = (json!(null), "the workload has no selector");
        assert_rule(&SELECTOR, with_selector, none, [json!({"matchLabels": {"app": "web"}})]);
        assert_eq!(findings(&SELECTOR, selecting("StatefulSetPatch", json!(null), json!({"app": "web"}))), []);
    }

    #[test]
    fn jobs_end_and_the_rest_do_not() {
        let restarting = |kind: &'static str| move |policy| workload(kind, json!({"restartPolicy": policy}));
        let unset = (json!(null), "a CronJob cannot have the restart policy `Always`");
        assert_rule(&RESTART_POLICY, restarting("CronJob"), unset, [json!("Never"), json!("OnFailure")]);
        let never = (json!("Never"), "a Deployment cannot have the restart policy `Never`");
        assert_rule(&RESTART_POLICY, restarting("Deployment"), never, [json!("Always"), json!(null)]);
    }
}
