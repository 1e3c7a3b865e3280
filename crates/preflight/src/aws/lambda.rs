//! Functions and what triggers them.

use purlin_model::Diagnostic;

use crate::Rule;
use crate::rule::Subject;

pub(super) const QUEUE_VISIBILITY: Rule = Rule {
    id: "aws-queue-visibility",
    summary: "A queue hides a message for less time than its function may take",
    explanation: "An event source mapping is refused when the queue's visibility timeout, 30 seconds by default, is \
        shorter than the function's timeout. The failure comes after minutes of retries.",
    source: "https://github.com/github-aws-runners/terraform-aws-github-runner/pull/467",
    types: &["aws:lambda:EventSourceMapping"],
    check: |mapping| queue_visibility(mapping).into_iter().collect(),
};

fn queue_visibility(mapping: &Subject<'_>) -> Option<Diagnostic> {
    let queue = mapping.source("eventSourceArn", "aws:sqs:Queue")?;
    let function = mapping.source("functionName", "aws:lambda:Function")?;
    let timeout = function.at("timeout");
    (queue.at("visibilityTimeoutSeconds").number_or(30.0)? < timeout.number()?).then(|| {
        let message = format!(
            "the queue `{}` hides a message for less than the {timeout} s that `{}` may take",
            queue.name(),
            function.name()
        );
        mapping.at("eventSourceArn").error(message).with_help("raise the queue's `visibilityTimeoutSeconds`")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{assert_rule, resource};

    #[test]
    fn a_message_stays_hidden_while_the_function_runs() {
        let program = |visibility| {
            [
                resource("aws:sqs/queue:Queue", "jobs", json!({"visibilityTimeoutSeconds": visibility})),
                resource("aws:lambda/function:Function", "worker", json!({"timeout": 60})),
                resource(
                    "aws:lambda/eventSourceMapping:EventSourceMapping",
                    "m",
                    json!({"eventSourceArn": "@jobs", "functionName": "@worker"}),
                ),
            ]
        };
        let unset = (json!(null), "the queue `jobs` hides a message for less than the 60 s that `worker` may take");
        assert_rule(&QUEUE_VISIBILITY, program, unset, [json!(60)]);
    }
}
