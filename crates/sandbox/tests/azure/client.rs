//! A bare HTTP client, so that tests see the simulator's replies as they are.

use std::time::Duration;

use purlin_sandbox::azure::Simulator;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

pub(crate) const GROUP: &str = "/subscriptions/1/resourceGroups/Web";

/// The id of a resource in [`GROUP`], from `Network/virtualNetworks/n`.
pub(crate) fn id(rest: &str) -> String {
    format!("{GROUP}/providers/Microsoft.{rest}")
}

pub(crate) struct Azure {
    pub simulator: Simulator,
    pub http: reqwest::Client,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

impl Answer {
    pub(crate) async fn to(request: reqwest::RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Self { status, headers, body: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub(crate) fn code(&self) -> &str {
        self.body["error"]["code"].as_str().unwrap_or_default()
    }
}

impl Azure {
    /// A simulator that holds [`GROUP`].
    pub(crate) async fn start() -> Self {
        let azure = Self::on(Simulator::start().await.unwrap());
        azure.put(GROUP, json!({})).await;
        azure
    }

    pub(crate) fn on(simulator: Simulator) -> Self {
        #[allow(deprecated, reason = "these tests use no TLS")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Self { simulator, http: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap() }
    }

    pub(crate) fn request(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        let is_url = path.starts_with("http");
        let url = if is_url { path.to_owned() } else { format!("{}{path}", self.simulator.endpoint()) };
        let request = self.http.request(method.parse().unwrap(), url).bearer_auth("token");
        if is_url { request } else { request.query(&[("api-version", "2024-01-01")]) }
    }

    /// The first reply.
    pub(crate) async fn send(&self, method: &str, path: &str, body: Value) -> Answer {
        let request = self.request(method, path);
        Answer::to(if body.is_null() { request } else { request.json(&body) }).await
    }

    /// The last reply of the operation that `first` began, or `first` itself.
    pub(crate) async fn finish(&self, first: Answer) -> Answer {
        let Some(url) = first.header("azure-asyncoperation").or(first.header("location")) else { return first };
        loop {
            let poll = self.send("GET", url, Value::Null).await;
            if poll.status != 202 && poll.body["status"] != "InProgress" {
                return poll;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub(crate) async fn run(&self, method: &str, path: &str, body: Value) -> Answer {
        self.finish(self.send(method, path, body).await).await
    }

    pub(crate) async fn try_put(&self, path: &str, mut body: Value) -> Answer {
        if body["location"].is_null() {
            body["location"] = "West US".into();
        }
        self.run("PUT", path, body).await
    }

    /// Writes a resource, in West US unless the body says otherwise, and reads it back.
    pub(crate) async fn put(&self, path: &str, body: Value) -> Value {
        let answer = self.try_put(path, body).await;
        assert!(answer.status < 300 && answer.code().is_empty(), "PUT {path}: {}", answer.text);
        self.get(path).await
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        let answer = self.send("GET", path, Value::Null).await;
        assert_eq!(answer.status, 200, "GET {path}: {}", answer.text);
        answer.body
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Value {
        let answer = self.run("POST", path, body).await;
        assert!(answer.status < 300, "POST {path}: {}", answer.text);
        answer.body
    }

    pub(crate) async fn delete(&self, path: &str) -> Answer {
        self.run("DELETE", path, Value::Null).await
    }

    pub(crate) async fn exists(&self, path: &str) -> bool {
        self.send("GET", path, Value::Null).await.status == 200
    }

    pub(crate) async fn account(&self, name: &str) -> Value {
        let body = json!({"kind": "StorageV2", "sku": {"name": "Standard_LRS"}});
        self.put(&id(&format!("Storage/storageAccounts/{name}")), body).await
    }

    /// Makes the network `net` with the subnet `a`, and returns the subnet's id.
    pub(crate) async fn subnet(&self) -> String {
        let subnets = json!([{"name": "a", "properties": {"addressPrefix": "10.0.1.0/29"}}]);
        let properties = json!({"addressSpace": {"addressPrefixes": ["10.0.0.0/16"]}, "subnets": subnets});
        self.put(&id("Network/virtualNetworks/net"), json!({"properties": properties})).await;
        id("Network/virtualNetworks/net/subnets/a")
    }
}

pub(crate) fn interface_in(subnet: &str) -> Value {
    json!({"properties": {"ipConfigurations": [{"name": "ip", "properties": {"subnet": {"id": subnet}}}]}})
}
