//! A server that plays a cloud's metadata and login endpoints, and answers everything else from a script.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, Response, Uri};
use purlin_arm::{Backoff, Client, Options, ResourcePath, RetryPolicy, Settings};
use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) struct Seen {
    pub(crate) method: Method,
    pub(crate) uri: Uri,
    pub(crate) headers: HeaderMap,
    pub(crate) body: String,
}

impl Seen {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub(crate) fn form(&self) -> HashMap<String, String> {
        url::form_urlencoded::parse(self.body.as_bytes()).into_owned().collect()
    }

    fn is_login(&self) -> bool {
        self.uri.path().ends_with("/oauth2/v2.0/token")
    }
}

pub(crate) struct Answer(Response<Body>);

impl Answer {
    pub(crate) fn json(status: u16, body: Value) -> Self {
        Self::text(status, &body.to_string())
    }

    pub(crate) fn text(status: u16, body: &str) -> Self {
        Self(Response::builder().status(status).body(body.to_owned().into()).unwrap())
    }

    pub(crate) fn error(status: u16, code: &str) -> Self {
        Self::json(status, json!({"error": {"code": code, "message": "It went wrong."}}))
    }

    /// The connection breaks after the request has arrived.
    pub(crate) fn lost() -> Self {
        let broken = futures::stream::once(async { Err::<Bytes, _>(std::io::Error::other("lost")) });
        Self(Response::new(Body::from_stream(broken)))
    }

    pub(crate) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.0.headers_mut().insert(name, value.parse().unwrap());
        self
    }
}

#[derive(Default)]
struct State {
    script: VecDeque<Answer>,
    logins: VecDeque<Answer>,
    seen: Vec<Seen>,
}

pub(crate) struct Mock {
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub(crate) async fn start(script: impl IntoIterator<Item = Answer>) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { script: script.into_iter().collect(), ..State::default() }));
        let (shared, base) = (state.clone(), url.clone());
        let handler = move |method, uri, headers, body| {
            std::future::ready(answer(&mut shared.lock().unwrap(), &base, Seen { method, uri, headers, body }).0)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, state }
    }

    pub(crate) fn answer_next_login(&self, answer: Answer) {
        self.state.lock().unwrap().logins.push_back(answer);
    }

    /// Settings that select this cloud, over `config`.
    pub(crate) fn settings(&self, config: &[(&str, &str)], env: &[(&str, &str)]) -> Settings {
        let base = [("metadataHost", self.url.as_str()), ("subscriptionId", "s"), ("tenantId", "t"), ("clientId", "c")];
        let find = |pairs: &[(&str, &str)], key: &str| pairs.iter().find(|p| p.0 == key).map(|p| p.1.to_owned());
        Settings::resolve(|key| find(config, key).or_else(|| find(&base, key)), |key| find(env, key)).unwrap()
    }

    pub(crate) async fn client(&self) -> Client {
        self.client_with(quick()).await
    }

    pub(crate) async fn client_with(&self, options: Options) -> Client {
        Client::connect(self.settings(&[("clientSecret", "hunter2")], &[]), options).await.unwrap()
    }

    pub(crate) fn logins(&self) -> Vec<Seen> {
        self.state.lock().unwrap().seen.iter().filter(|seen| seen.is_login()).cloned().collect()
    }

    /// The requests that the script answered.
    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.state.lock().unwrap().seen.iter().filter(|seen| !seen.is_login()).cloned().collect()
    }

    pub(crate) fn calls(&self) -> Vec<String> {
        self.seen().iter().map(|seen| format!("{} {}", seen.method, seen.uri)).collect()
    }
}

fn answer(state: &mut State, base: &str, seen: Seen) -> Answer {
    if seen.uri == "/metadata/endpoints?api-version=2022-09-01" {
        let authentication = json!({"loginEndpoint": format!("{base}/login/"), "audiences": ["https://arm.test/"]});
        return Answer::json(200, json!({"name": "Mock", "resourceManager": base, "authentication": authentication}));
    }
    state.seen.push(seen.clone());
    if seen.is_login() {
        let token = format!("{}:{}", seen.uri.path().split('/').nth(2).unwrap(), seen.form()["scope"]);
        let granted = || Answer::json(200, json!({"access_token": token, "expires_in": 3600}));
        return state.logins.pop_front().unwrap_or_else(granted);
    }
    state.script.pop_front().unwrap_or_else(|| Answer::error(418, "TheScriptHasEnded"))
}

pub(crate) fn quick() -> Options {
    let backoff = Backoff { first: Duration::from_millis(1), longest: Duration::from_millis(4) };
    Options {
        retry: RetryPolicy { attempts: 3, backoff, ..RetryPolicy::default() },
        poll: backoff,
        ..Options::default()
    }
}

pub(crate) fn thing() -> ResourcePath {
    ResourcePath::from_id("/things/a").unwrap()
}
