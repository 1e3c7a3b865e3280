use purlin_arm::{Error, Outcome, Request};
use serde_json::{Value, json};

use crate::mock::{Answer, Mock, thing};

fn put() -> Request {
    Request::put(&thing(), "1", json!({}))
}

fn object(status: u16, state: &str) -> Answer {
    Answer::json(status, json!({"properties": {"provisioningState": state}}))
}

fn status(status: &str) -> Answer {
    Answer::json(200, json!({"status": status}))
}

async fn run(request: Request, script: Vec<Answer>) -> (Result<Value, Error>, Vec<String>) {
    let mock = Mock::start(script).await;
    (mock.client().await.run(request).await, mock.calls())
}

#[tokio::test]
async fn the_status_document_wins_and_the_object_is_read_afterwards() {
    let first = object(201, "Creating").header("azure-asyncoperation", "/op?api-version=2").header("location", "/no");
    let script = vec![first, status("InProgress"), Answer::lost(), status("succeeded"), object(200, "Succeeded")];
    let (result, calls) = run(put(), script).await;
    assert_eq!(result.unwrap()["properties"]["provisioningState"], "Succeeded");
    assert_eq!(calls[1..4], ["GET /op?api-version=2"; 3]);
    assert_eq!(calls[4], "GET /things/a?api-version=1");
}

#[tokio::test]
async fn a_location_is_followed_to_its_result() {
    let accepted = |link| Answer::text(202, "").header("location", link);
    let script = vec![accepted("/one"), accepted("/two"), Answer::json(200, json!({"key": "k"}))];
    let (result, calls) = run(Request::post(&thing(), "1"), script).await;
    assert_eq!(result.unwrap(), json!({"key": "k"}));
    assert_eq!(calls[1..], ["GET /one?api-version=1", "GET /two?api-version=1"]);
}

#[tokio::test]
async fn with_no_header_the_object_is_polled() {
    let (result, calls) =
        run(put(), vec![object(200, "Updating"), object(200, "Updating"), object(200, "Succeeded")]).await;
    assert!(result.is_ok() && calls.len() == 3);
    let (result, calls) = run(put().immediate(), vec![object(200, "Active")]).await;
    assert!(result.is_ok() && calls.len() == 1);
    let script = vec![Answer::text(202, ""), object(200, "Deleting"), Answer::error(404, "ResourceNotFound")];
    let (result, calls) = run(Request::delete(&thing(), "1"), script).await;
    assert!(result.is_ok() && calls.len() == 3);
}

#[tokio::test]
async fn a_failed_operation_is_told_from_one_that_was_lost_track_of() {
    let started = || Answer::text(202, "").header("azure-asyncoperation", "/op");
    let failed =
        Answer::json(200, json!({"status": "Failed", "error": {"code": "AllocationFailed", "message": "Full."}}));
    let error = run(put(), vec![started(), failed]).await.0.unwrap_err();
    assert_eq!((error.outcome(), error.to_string().as_str()), (Outcome::Failed, "AllocationFailed: Full."));

    let located = Answer::text(202, "").header("location", "/op");
    for script in
        [vec![started(), status("Canceled")], vec![object(201, "Failed")], vec![located, Answer::error(409, "No")]]
    {
        assert_eq!(run(put(), script).await.0.unwrap_err().outcome(), Outcome::Failed);
    }
    for answer in [Answer::json(200, json!({})), Answer::error(403, "Denied"), Answer::error(404, "NotFound")] {
        let error = run(put(), vec![started(), answer]).await.0.unwrap_err();
        assert_eq!((error.outcome(), error.is_not_found()), (Outcome::Unknown, false));
    }
}

#[tokio::test]
async fn no_link_or_redirect_takes_the_token_to_another_host() {
    let other = Mock::start([]).await;
    for answer in [
        Answer::text(202, "").header("azure-asyncoperation", &other.url),
        Answer::text(202, "").header("location", &other.url),
        Answer::text(307, "").header("location", &other.url),
    ] {
        assert!(run(put(), vec![answer]).await.0.is_err());
    }
    let mock = Mock::start([Answer::json(200, json!({"value": [], "nextLink": other.url}))]).await;
    let error = mock.client().await.list(Request::get(&thing(), "1")).await.unwrap_err();
    assert!(error.to_string().contains("is sent credentials"), "{error}");
    assert!(other.calls().is_empty());
}

#[tokio::test]
async fn a_list_is_whole_or_an_error() {
    let page = |items: Value, next: Value| Answer::json(200, json!({"value": items, "nextLink": next}));
    let pages = || [page(json!([1]), json!("/p?skip=1")), page(json!([]), json!("/p?skip=2&api-version=9"))];
    let list = async |last: Answer| {
        let mock = Mock::start(pages().into_iter().chain([last])).await;
        (mock.client().await.list(Request::get(&thing(), "1")).await, mock.calls())
    };
    let (items, calls) = list(page(json!([2]), Value::Null)).await;
    assert_eq!(items.unwrap(), [1, 2]);
    assert_eq!(calls[1..], ["GET /p?skip=1&api-version=1", "GET /p?skip=2&api-version=9"]);
    assert!(list(Answer::error(403, "Denied")).await.0.is_err());
    assert!(list(page(json!([2]), json!("/p?skip=1"))).await.0.is_err());
}
