//! Listeners and target groups.

use purlin_model::Diagnostic;

use super::TARGET_GROUP;
use crate::Rule;
use crate::rule::Subject;

pub(super) const CERTIFICATE: Rule = Rule {
    id: "aws-listener-certificate",
    summary: "An HTTPS or TLS listener has no certificate",
    explanation: "The listener itself needs a `certificateArn`. A ListenerCertificate resource only adds further ones.",
    source: "https://github.com/pulumi/pulumi-awsx/issues/1242",
    types: &["aws:lb:Listener", "aws:alb:Listener"],
    check: certificate,
};

fn certificate(listener: &Subject<'_>) -> Vec<Diagnostic> {
    let protocol = listener.at("protocol");
    let lacks_one = (protocol.is("HTTPS") || protocol.is("TLS")) && listener.at("certificateArn").is_absent();
    let finding =
        || protocol.error(format!("a listener for {protocol} needs a certificate")).with_help("set `certificateArn`");
    Vec::from_iter(lacks_one.then(finding))
}

pub(super) const HEALTH_CHECK: Rule = Rule {
    id: "aws-health-check-timeout",
    summary: "An HTTP target group's health check waits as long as its interval",
    explanation: "The timeout must be shorter than the interval, which is 30 seconds unless it is set.",
    source: "https://github.com/hashicorp/terraform-provider-aws/issues/2366",
    types: &[TARGET_GROUP, "aws:alb:TargetGroup"],
    check: |group| health_check(group).into_iter().collect(),
};

fn health_check(group: &Subject<'_>) -> Option<Diagnostic> {
    let is_http = group.at("protocol").is("HTTP") || group.at("protocol").is("HTTPS");
    let (timeout, interval) = (group.at("healthCheck.timeout"), group.at("healthCheck.interval").number_or(30.0)?);
    (is_http && timeout.number()? >= interval).then(|| {
        let message = format!("a timeout of {timeout} s is not shorter than the interval");
        timeout.error(message).with_help("lower the timeout, or raise `healthCheck.interval`")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{assert_rule, resource};

    #[test]
    fn https_needs_a_certificate() {
        let listener =
            |arn| [resource("aws:lb/listener:Listener", "l", json!({"protocol": "HTTPS", "certificateArn": arn}))];
        assert_rule(
            &CERTIFICATE,
            listener,
            (json!(null), "a listener for `HTTPS` needs a certificate"),
            [json!("arn:aws:acm")],
        );
    }

    #[test]
    fn a_health_check_ends_before_the_next() {
        let check = |interval| json!({"protocol": "HTTP", "healthCheck": {"timeout": 30, "interval": interval}});
        let group = |interval| [resource("aws:lb/targetGroup:TargetGroup", "g", check(interval))];
        assert_rule(
            &HEALTH_CHECK,
            group,
            (json!(null), "a timeout of 30 s is not shorter than the interval"),
            [json!(31)],
        );
    }
}
