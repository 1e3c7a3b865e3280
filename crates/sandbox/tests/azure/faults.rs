//! The control API.

use std::time::{Duration, Instant};

use purlin_sandbox::azure::{Effect, Fault};
use serde_json::{Value, json};

use crate::client::{Azure, GROUP, id};

#[tokio::test]
async fn a_fault_strikes_the_requests_it_names_and_the_log_shows_it() {
    let azure = Azure::start().await;
    let fault = json!({"effect": {"kind": "throttle", "retryAfter": 7}, "method": "put", "path": "/web", "skip": 1, "times": 1});
    assert_eq!(azure.send("POST", "/sandbox/faults", fault).await.status, 204);
    assert_eq!(azure.send("POST", "/sandbox/faults", json!({"effect": {"kind": "flood"}})).await.status, 400);
    azure.send("DELETE", "/sandbox/requests", Value::Null).await;

    azure.put(GROUP, json!({})).await;
    assert_eq!(azure.try_put(GROUP, json!({"tags": {"a": "b"}})).await.header("retry-after"), Some("7"));
    assert_eq!(azure.get("/sandbox/objects").await[0]["tags"], Value::Null);
    azure.try_put(GROUP, json!({})).await;

    let log = azure.get("/sandbox/requests").await;
    let statuses: Vec<_> = log.as_array().unwrap().iter().map(|request| request["status"].clone()).collect();
    assert_eq!(statuses, [200, 200, 429, 200]);
    assert_eq!((&log[2]["body"]["tags"]["a"], &log[2]["fault"]["kind"]), (&json!("b"), &json!("throttle")));
}

#[tokio::test]
async fn a_lost_reply_and_a_failed_operation_both_leave_the_resource() {
    let azure = Azure::start().await;
    let control = azure.simulator.control();
    control.inject(Fault::new(Effect::LostReply).times(1));
    let (lost, failed) = (id("Network/routeTables/lost"), id("Network/routeTables/failed"));
    assert!(azure.request("PUT", &lost).json(&json!({"location": "westus"})).send().await.is_err());
    assert_eq!(azure.get(&lost).await["properties"]["provisioningState"], "Succeeded");

    control.inject(Fault::new(Effect::FailOperation { code: "Broken".into(), message: "No.".into() }).method("PUT"));
    assert_eq!(azure.try_put(&failed, json!({})).await.code(), "Broken");
    assert_eq!(azure.get(&failed).await["properties"]["provisioningState"], "Failed");
    assert_eq!(azure.try_put(&format!("{GROUP}2"), json!({})).await.code(), "Broken");
    assert!(!azure.exists(&format!("{GROUP}2")).await);
}

#[tokio::test]
async fn a_seeded_rate_repeats_and_latency_adds_to_it() {
    let azure = Azure::start().await;
    let control = azure.simulator.control();
    let mut runs = Vec::new();
    for _ in 0..2 {
        control.clear_faults();
        let effect = Effect::Status { status: 503, code: "Busy".into(), message: String::new() };
        control.inject(Fault::new(effect).rate(0.25, 7));
        control.inject(Fault::new(Effect::Latency { millis: 50 }).times(2));
        let (began, mut struck) = (Instant::now(), Vec::new());
        for attempt in 0..100 {
            struck.extend((!azure.exists(GROUP).await).then_some(attempt));
        }
        assert!(began.elapsed() >= Duration::from_millis(100) && (15..35).contains(&struck.len()), "{struck:?}");
        runs.push(struck);
    }
    assert_eq!(runs[0], runs[1]);
}
