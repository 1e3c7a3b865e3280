//! What containers request, and are limited to.

use purlin_model::Diagnostic;

use super::{WORKLOADS, containers};
use crate::Rule;
use crate::node::Node;

const MEBIBYTE: f64 = (1 << 20) as f64;

/// Reads a number with a decimal unit, a binary unit or an exponent. The API server takes a bare unit for zero.
fn parse(text: &str) -> Option<f64> {
    let text = Some(text.trim()).filter(|text| !text.is_empty())?;
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let unit = digits.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number: f64 = match digits.strip_suffix(unit)? {
        "" | "." => 0.0,
        _ => text.strip_suffix(unit)?.parse().ok()?,
    };
    let place = |units: &[&str]| units.iter().zip(0..).find_map(|(known, place)| (*known == unit).then_some(place));
    let decimal = place(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|place: i32| 1000f64.powi(place - 3));
    let binary = || place(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|place| 1024f64.powi(place + 1));
    let exponent = || Some(10f64.powi(unit.strip_prefix(['e', 'E'])?.parse().ok()?));
    Some(number * decimal.or_else(binary).or_else(exponent)?)
}

fn amount(quantity: &Node<'_>) -> Option<f64> {
    quantity.text().map_or_else(|| quantity.number(), parse)
}

pub(super) const QUANTITY: Rule = Rule {
    id: "kubernetes-quantity",
    summary: "A container's request or limit is not a quantity, or its memory is in the wrong unit",
    explanation: "The units are `m`, `k`, `M`, `G` and so on, and `Ki`, `Mi`, `Gi` and so on. There is no `MB` or \
        `gb`.\n\nMemory with no unit is in bytes, and `512m` is half of one byte. The cluster accepts that, but no \
        container starts within such a limit, and the update waits until it times out. Such a request is a warning.",
    source: "https://github.com/kubernetes/kubernetes/issues/49442",
    types: WORKLOADS,
    check: |workload| containers(workload).flat_map(|container| quantities(&container)).collect(),
};

fn quantities(container: &Node<'_>) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for list in ["requests", "limits"] {
        for (name, quantity) in container.at("resources").at(list).entries() {
            match amount(&quantity) {
                None if quantity.text().is_some() => {
                    let help = "write a number and a unit with no space between, such as `250m`, `512Mi` or `2G`";
                    findings.push(quantity.error(format!("{quantity} is not a quantity")).with_help(help));
                }
                Some(bytes) if name == "memory" && bytes > 0.0 && bytes < MEBIBYTE => {
                    let message = format!("{quantity} of memory is less than one MiB");
                    let finding = if list == "limits" { quantity.error(message) } else { quantity.warning(message) };
                    findings
                        .push(finding.with_help("use `Mi` or `Gi`: no unit means bytes, and `m` thousandths of one"));
                }
                _ => {}
            }
        }
    }
    findings
}

pub(super) const REQUEST_ABOVE_LIMIT: Rule = Rule {
    id: "kubernetes-request-limit",
    summary: "A container requests more than its limit",
    explanation: "A request may not be above the limit for the same resource. Units count: `1Gi` is more than `1G`.",
    source: "https://github.com/nautobot/helm-charts/issues/43",
    types: WORKLOADS,
    check: |workload| containers(workload).flat_map(|container| requests(&container)).collect(),
};

fn requests(container: &Node<'_>) -> Vec<Diagnostic> {
    // The cluster rounds each up to a thousandth. The margin keeps a float's error from tipping that.
    let thousandths = |quantity: &Node<'_>| Some((amount(quantity)? * 1000.0 * (1.0 - 1e-14)).ceil());
    let finding = |(name, request): (&str, Node<'_>)| {
        let limit = container.at("resources.limits").key(name);
        (thousandths(&request)? > thousandths(&limit)? * (1.0 + 1e-14)).then(|| {
            let message = format!("the request of {request} is above the limit of {limit}");
            request.error(message).with_help("lower the request, or raise the limit")
        })
    };
    container.at("resources.requests").entries().into_iter().filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use purlin_model::ResourceState;
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::kubernetes::workload;
    use crate::testing::{assert_rule, assert_warning};

    fn sized(name: &str, request: Json, limit: Json) -> [ResourceState; 1] {
        let resources = json!({"requests": {name: request}, "limits": {name: limit}});
        workload("Deployment", json!({"containers": [{"resources": resources}]}))
    }

    #[test]
    fn memory_has_a_unit_that_exists_and_is_meant() {
        let limited = |limit| sized("memory", json!(null), limit);
        let fine = ["512Mi", "512M", "5e8", ".5Gi", "+1G", "536870912000m", "0"].map(Json::from);
        assert_rule(&QUANTITY, limited, (json!("512MB"), "`512MB` is not a quantity"), fine);
        assert_rule(&QUANTITY, limited, (json!("512m"), "`512m` of memory is less than one MiB"), [json!(1 << 29)]);
        assert_warning(&QUANTITY, sized("memory", json!(64), json!("1Gi")), "64 of memory is less than one MiB");
    }

    #[test]
    fn text_with_no_digit_is_a_quantity_only_if_it_is_a_unit() {
        let limited = |limit| sized("cpu", json!(null), limit);
        assert_rule(&QUANTITY, limited, (json!("unlimited"), "`unlimited` is not a quantity"), [json!("m")]);
        assert_rule(&QUANTITY, limited, (json!(""), "`` is not a quantity"), [json!(null)]);
    }

    #[test]
    fn a_request_is_within_its_limit_whatever_their_units() {
        let decimal = (json!("1G"), "the request of `1Gi` is above the limit of `1G`");
        let roomy = [json!("1024Mi"), json!(1 << 30), json!(null)];
        assert_rule(&REQUEST_ABOVE_LIMIT, |limit| sized("memory", json!("1Gi"), limit), decimal, roomy);
        let over = (json!("701m"), "the request of `701m` is above the limit of 0.7");
        let within = [json!("700m"), json!("0.7"), json!("699500u")];
        assert_rule(&REQUEST_ABOVE_LIMIT, |request| sized("cpu", request, json!(0.7)), over, within);
    }
}
