use std::sync::Arc;

use reqwest::header::{CONTENT_LENGTH, USER_AGENT};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio::time::{Instant, sleep};
use url::Url;

use crate::blob::{BlobAuth, BlobClient};
use crate::settings::spell;
use crate::transport::{self, Exchange, Reply, Transport};
use crate::{
    Cloud, Credential, Error, Operation, Options, Outcome, Request, ResourcePath, Response, ServiceError, Settings,
    Wait, if_found,
};

const PROVIDERS_API_VERSION: &str = "2021-04-01";

/// A connection to one cloud's Resource Manager. Clones are cheap, and share connections and tokens.
#[derive(Clone)]
pub struct Client {
    account: Arc<Account>,
    pub(crate) transport: Transport,
}

struct Account {
    credential: Credential,
    subscription_id: String,
    auxiliary_tenant_ids: Vec<String>,
    user_agent: String,
}

impl Client {
    /// Finds the cloud's endpoints and the subscription. The first request logs in.
    pub async fn connect(settings: Settings, options: Options) -> Result<Self, Error> {
        let transport = Transport::new(options);
        let credential = Credential::over(&settings, transport.for_logins()).await?;
        let subscription_id = credential.subscription_id().map(str::to_owned).ok_or_else(|| {
            Error::settings(format!(
                "logging in with {} needs {}",
                credential.login().method(),
                spell("subscriptionId")
            ))
        })?;
        let partner = settings.partner_id.map(|id| format!(" pid-{id}")).unwrap_or_default();
        let user_agent = format!("{}{partner}", transport::USER_AGENT);
        let auxiliary_tenant_ids = settings.auxiliary_tenant_ids;
        Ok(Self {
            account: Arc::new(Account { credential, subscription_id, auxiliary_tenant_ids, user_agent }),
            transport,
        })
    }

    pub fn subscription_id(&self) -> &str {
        &self.account.subscription_id
    }

    pub fn credential(&self) -> &Credential {
        &self.account.credential
    }

    pub fn cloud(&self) -> &Cloud {
        self.credential().cloud()
    }

    /// A clone that tells `observer` whenever one of its calls has to wait.
    #[must_use]
    pub fn observed(&self, observer: impl Fn(&Wait) + Send + Sync + 'static) -> Self {
        let mut client = self.clone();
        client.transport.observer = Some(Arc::new(observer));
        client
    }

    /// A client for the blob endpoint of a storage account, which must belong to this cloud. It shares this one's options.
    pub fn blobs(&self, endpoint: &str, auth: BlobAuth) -> Result<BlobClient, Error> {
        let url = transport::secure_url("the blob endpoint", endpoint)?;
        if !self.cloud().hosts_storage(&url) {
            return Err(Error::invalid(format!(
                "{endpoint} is not a storage endpoint of the cloud {}",
                self.cloud().name
            )));
        }
        BlobClient::over(url, auth, self.transport.clone())
    }

    /// Reads an object, if it exists.
    pub async fn get(&self, path: &ResourcePath, api_version: &str) -> Result<Option<Value>, Error> {
        if_found(self.send(Request::get(path, api_version)).await.map(|response| response.body))
    }

    /// Deletes an object and waits until it is gone. It is no error if it was gone already.
    pub async fn delete(&self, path: &ResourcePath, api_version: &str) -> Result<(), Error> {
        if_found(self.run(Request::delete(path, api_version)).await).map(drop)
    }

    /// Deletes a secret or key, such as `/secrets/name`, from a vault of this cloud. ARM can only create those.
    pub async fn delete_from_vault(&self, vault_uri: &str, item: &ResourcePath) -> Result<(), Error> {
        let mut url = transport::secure_url("the vault's URI", vault_uri)?;
        if !self.cloud().hosts_vault(&url) {
            return Err(Error::invalid(format!("{vault_uri} is not a vault of the cloud {}", self.cloud().name)));
        }
        url.set_path(&format!("{}{}", url.path().trim_end_matches('/'), item.encoded()));
        url.set_query(Some("api-version=7.4"));
        let exchange = Exchange { method: Method::DELETE, url: &url, idempotent: true, read_error };
        let prepare = |attempt: RequestBuilder| async {
            let token = self.credential().token(&self.cloud().key_vault_audience()).await?;
            Ok(attempt.bearer_auth(token.secret.expose()))
        };
        if_found(self.transport.send(exchange, prepare).await).map(drop)
    }

    /// Sends a request and returns the first answer, even if that only starts an operation.
    pub async fn send(&self, request: Request) -> Result<Response, Error> {
        let reply = self.submit(&request).await?;
        Ok(Response { status: reply.status, body: reply.json()? })
    }

    /// Sends a request that may start a long-running operation.
    pub async fn begin(&self, request: Request) -> Result<Operation, Error> {
        let reply = self.submit(&request).await?;
        Ok(Operation::new(self.clone(), request, reply))
    }

    /// Sends a request and waits for its result, for as long as that takes.
    pub async fn run(&self, request: Request) -> Result<Value, Error> {
        self.begin(request).await?.wait().await
    }

    /// The items on every page of a list. If any page fails, the whole list does.
    pub async fn list(&self, request: Request) -> Result<Vec<Value>, Error> {
        let first = self.submit(&request).await?.json()?;
        self.remaining_pages(first, &request.api_version).await
    }

    /// The items on `page` and on the pages that follow it.
    pub async fn remaining_pages(&self, mut page: Value, api_version: &str) -> Result<Vec<Value>, Error> {
        let mut items = Vec::new();
        let mut visited = std::collections::HashSet::new();
        loop {
            match page.get_mut("value").map(Value::take) {
                Some(Value::Array(found)) => items.extend(found),
                None | Some(Value::Null) if page.is_object() => {}
                _ => return Err(Error::protocol("a page of a list holds no array")),
            }
            let Some(link) = page["nextLink"].as_str().filter(|link| !link.is_empty()) else { return Ok(items) };
            if !visited.insert(link.to_owned()) {
                return Err(Error::protocol("the pages of a list go round in a circle"));
            }
            page = self.follow(&self.link(link, api_version)?).await?.json()?;
        }
    }

    pub(crate) fn url(&self, request: &Request) -> Url {
        let mut url = self.cloud().resource_manager.clone();
        url.set_path(&format!("{}{}", url.path().trim_end_matches('/'), request.path.encoded()));
        url.query_pairs_mut().append_pair("api-version", &request.api_version).extend_pairs(&request.query);
        url
    }

    /// Makes a usable URL of a link that Azure sent. It may be relative, lack a version, or name a regional
    /// subdomain. It is always fetched from the configured host, so no other host is sent a token.
    pub(crate) fn link(&self, link: &str, api_version: &str) -> Result<Url, Error> {
        let base = &self.cloud().resource_manager;
        let target = base.join(link).map_err(|error| Error::protocol(format!("a link is not a URL ({error})")))?;
        let regional =
            target.domain().zip(base.domain()).is_some_and(|(host, ours)| host.ends_with(&format!(".{ours}")));
        if target.origin() != base.origin() && !regional {
            let (theirs, ours) = (target.origin().ascii_serialization(), base.origin().ascii_serialization());
            return Err(Error::protocol(format!("a link leads to {theirs}, and only {ours} is sent credentials")));
        }
        let mut url = base.clone();
        url.set_path(target.path());
        url.set_query(target.query());
        if !url.query_pairs().any(|(name, _)| name.eq_ignore_ascii_case("api-version")) {
            url.query_pairs_mut().append_pair("api-version", api_version);
        }
        Ok(url)
    }

    pub(crate) async fn follow(&self, url: &Url) -> Result<Reply, Error> {
        let exchange = Exchange { method: Method::GET, url, idempotent: true, read_error };
        self.transport.send(exchange, |attempt| self.authorize(attempt)).await
    }

    /// Sends a request, first registering its resource provider if Azure says that the subscription lacks it.
    async fn submit(&self, request: &Request) -> Result<Reply, Error> {
        match self.exchange(request).await {
            Err(error) if error.has_code("MissingSubscriptionRegistration") && error.outcome() == Outcome::Rejected => {
                // Without the right to register, Azure's first complaint is the one that says what to do.
                self.register(&request.path, &error).await.map_err(|_| error)?;
                self.exchange(request).await
            }
            result => result,
        }
    }

    async fn exchange(&self, request: &Request) -> Result<Reply, Error> {
        let url = self.url(request);
        let exchange =
            Exchange { method: request.method.clone(), url: &url, idempotent: request.idempotent, read_error };
        let prepare = |attempt: RequestBuilder| {
            self.authorize(match &request.body {
                Some(body) => attempt.json(body),
                None if request.method.is_safe() => attempt,
                None => attempt.header(CONTENT_LENGTH, 0),
            })
        };
        self.transport.send(exchange, prepare).await
    }

    async fn authorize(&self, attempt: RequestBuilder) -> Result<RequestBuilder, Error> {
        let audience = &self.cloud().audience;
        let token = self.credential().token(audience).await?;
        let attempt = attempt.bearer_auth(token.secret.expose()).header(USER_AGENT, &self.account.user_agent);
        let mut others = Vec::new();
        for tenant_id in &self.account.auxiliary_tenant_ids {
            let token = self.credential().token_in(Some(tenant_id), audience).await?;
            others.push(format!("Bearer {}", token.secret.expose()));
        }
        Ok(if others.is_empty() { attempt } else { attempt.header("x-ms-authorization-auxiliary", others.join(", ")) })
    }

    async fn register(&self, path: &ResourcePath, complaint: &Error) -> Result<(), Error> {
        let namespace = missing_namespace(path, complaint).ok_or_else(|| complaint.clone())?;
        let subscription_id = path.subscription_id().unwrap_or(self.subscription_id());
        let provider = ResourcePath::from_id(&format!("/subscriptions/{subscription_id}/providers/{namespace}"))?;
        self.transport.report(&Wait::Registration { namespace: namespace.to_owned() });
        let start = Request::post(&provider.join("register")?, PROVIDERS_API_VERSION).idempotent();
        let mut state = self.exchange(&start).await?.json()?;
        let (started, mut polls) = (Instant::now(), 0);
        while !state["registrationState"].as_str().is_some_and(|state| state.eq_ignore_ascii_case("Registered")) {
            if started.elapsed() > self.transport.options.retry.patience {
                return Err(complaint.clone());
            }
            sleep(self.transport.options.poll.pause(polls)).await;
            polls += 1;
            state = self.exchange(&Request::get(&provider, PROVIDERS_API_VERSION)).await?.json()?;
        }
        Ok(())
    }
}

/// Azure quotes the namespace in its message. It need not be the one in the path: a cluster can need Insights.
fn missing_namespace<'a>(path: &'a ResourcePath, complaint: &'a Error) -> Option<&'a str> {
    let quoted = complaint.service()?.message.split('\'').nth(1).filter(|name| name.contains('.'));
    let mut pairs = path.segments().windows(2).rev();
    quoted.or_else(|| pairs.find(|pair| pair[0].eq_ignore_ascii_case("providers")).map(|pair| pair[1].as_str()))
}

pub(crate) fn read_error(reply: &Reply) -> ServiceError {
    ServiceError::from_body(&reply.body)
}
