use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use purlin_arm::{Gate, Options, Outcome, Request, RetryPolicy};
use serde_json::json;

use crate::mock::{Answer, Mock, quick, thing};

fn put() -> Request {
    Request::put(&thing(), "1", json!({"a": 1}))
}

async fn outcome(request: Request, script: Vec<Answer>) -> (Outcome, usize) {
    let mock = Mock::start(script).await;
    let error = mock.client().await.run(request).await.unwrap_err();
    (error.outcome(), mock.calls().len())
}

#[tokio::test]
async fn an_outcome_is_certain_only_if_every_attempt_was_refused() {
    let bad = || Answer::error(400, "InvalidParameter");
    assert_eq!(outcome(put(), vec![bad()]).await, (Outcome::Rejected, 1));
    assert_eq!(outcome(put(), vec![Answer::error(429, "Slow"), bad()]).await, (Outcome::Rejected, 2));
    assert_eq!(outcome(put(), vec![Answer::lost(), bad()]).await, (Outcome::Unknown, 2));
    assert_eq!(outcome(put(), vec![Answer::error(500, "Oops"), bad()]).await, (Outcome::Unknown, 2));
    assert_eq!(outcome(put(), (0..9).map(|_| Answer::error(503, "Oops")).collect()).await, (Outcome::Unknown, 3));
}

#[tokio::test]
async fn a_post_is_repeated_after_a_lost_reply_only_if_it_is_idempotent() {
    let script = || vec![Answer::error(429, "Slow"), Answer::lost(), Answer::error(400, "Bad")];
    assert_eq!(outcome(Request::post(&thing(), "1"), script()).await, (Outcome::Unknown, 2));
    assert_eq!(outcome(Request::post(&thing(), "1").idempotent(), script()).await, (Outcome::Unknown, 3));
}

#[tokio::test]
async fn throttling_and_conflicts_are_waited_out_and_reported() {
    let mock = Mock::start([
        Answer::error(429, "SubscriptionRequestsThrottled").header("retry-after", "1"),
        Answer::text(429, "").header("retry-after", "soon"),
        Answer::text(429, "").header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"),
        Answer::error(409, "AnotherOperationInProgress"),
        Answer::json(200, json!({"a": 1})),
    ])
    .await;
    let waits = Arc::new(Mutex::new(Vec::new()));
    let log = waits.clone();
    let client = mock.client().await.observed(move |wait| log.lock().unwrap().push(wait.to_string()));
    let started = Instant::now();
    assert_eq!(client.run(put()).await.unwrap(), json!({"a": 1}));
    assert!(started.elapsed() >= Duration::from_secs(1));
    let waits = waits.lock().unwrap();
    assert_eq!(waits[0], "Azure is throttling requests; trying again in 1s");
    assert_eq!(waits[3], "another operation is in progress; trying again in 1s");
}

#[tokio::test]
async fn without_retries_the_caller_learns_when_to_try_again() {
    let mock = Mock::start([Answer::error(429, "Slow").header("retry-after", "17")]).await;
    let client = mock.client_with(Options { retry: RetryPolicy::never(), ..quick() }).await;
    let error = client.run(put()).await.unwrap_err();
    assert_eq!((error.status(), error.retry_after()), (Some(429), Some(Duration::from_secs(17))));
}

#[tokio::test]
async fn a_server_error_that_asks_for_hours_is_reported_at_once() {
    let unavailable = Answer::error(503, "Maintenance").header("retry-after", "36000");
    assert_eq!(outcome(put(), vec![unavailable]).await, (Outcome::Unknown, 1));
}

#[tokio::test]
async fn the_gate_sees_retries_and_polls_but_not_logins() {
    struct Counter(AtomicUsize);
    impl Gate for Counter {
        fn admit(&self) -> BoxFuture<'_, ()> {
            self.0.fetch_add(1, Ordering::Relaxed);
            Box::pin(async {})
        }
    }
    let mock = Mock::start([
        Answer::error(503, "Oops"),
        Answer::text(202, "").header("location", "/op"),
        Answer::text(204, ""),
    ])
    .await;
    let counter = Arc::new(Counter(AtomicUsize::new(0)));
    let client = mock.client_with(Options { gate: Some(counter.clone()), ..quick() }).await;
    client.delete(&thing(), "1").await.unwrap();
    assert_eq!((counter.0.load(Ordering::Relaxed), mock.calls().len()), (3, 3));
}

#[tokio::test]
async fn a_missing_resource_provider_is_registered() {
    let message = "The subscription is not registered to use namespace 'Microsoft.App'.";
    let mock = Mock::start([
        Answer::json(409, json!({"error": {"code": "MissingSubscriptionRegistration", "message": message}})),
        Answer::json(200, json!({"registrationState": "Registering"})),
        Answer::json(200, json!({"registrationState": "Registered"})),
        Answer::json(200, json!({})),
    ])
    .await;
    mock.client().await.run(put()).await.unwrap();
    assert_eq!(
        mock.calls()[1..],
        [
            "POST /subscriptions/s/providers/Microsoft.App/register?api-version=2021-04-01",
            "GET /subscriptions/s/providers/Microsoft.App?api-version=2021-04-01",
            "PUT /things/a?api-version=1"
        ]
    );
}
