//! Functions.

use purlin_arm::{Error, Method, Request};
use purlin_azure_catalogue::{Function, Place};
use purlin_model::{Diagnostic, Properties, Result, TypeToken, Value};
use serde_json::Value as Json;

use crate::provider::AzureProvider;
use crate::schema::address::Template;
use crate::schema::{mapping, secrets, validate};
use crate::{api, failure, kind};

const IF_NOT_MADE_YET: &str =
    "if this stack makes the object, call the function's output form with that resource's outputs, so that it waits";

impl AzureProvider {
    pub(crate) async fn call_function(&self, token: &TypeToken, arguments: &Properties) -> Result<Properties> {
        let explain = |error: Error| Diagnostic::error(error.to_string());
        match kind::split(token.as_str()) {
            ("authorization", "getClientConfig") => return self.client_config().await.map_err(explain),
            ("authorization", "getClientToken") => return self.client_token(arguments).await.map_err(explain),
            _ => {}
        }
        let function = kind::function(self.sdk, token.as_str())?;
        let arguments = validate::tidy(&function.inputs, arguments);
        Diagnostic::fail_on(validate::problems(&function.inputs, &arguments, token.name(), &|_| false))?;
        let answer = self.ask(function, self.request(function, &arguments)?).await.map_err(|error| {
            let problem = failure::explain(&format!("answer `{}`", token.name()), &error, &arguments);
            if error.is_not_found() { problem.with_help(IF_NOT_MADE_YET) } else { problem }
        })?;
        let mut results = mapping::outputs(&function.outputs, &function.api_version, &answer);
        secrets::conceal(&function.outputs, &mut results, &arguments);
        Ok(results)
    }

    fn request(&self, function: &'static Function, arguments: &Properties) -> Result<Request> {
        let template = Template::of_function(function);
        let path = template.expand(arguments, self.connection.client.subscription_id())?;
        let method = api::method(&function.call);
        let takes_body = function.inputs.properties.iter().any(|input| matches!(input.place, Place::Body(_)));
        let mut request = Request::new(method.clone(), &path, &function.api_version).idempotent();
        if takes_body && method != Method::GET {
            request = request.body(mapping::encode(&function.inputs, arguments));
        }
        Ok(mapping::query(&function.inputs, arguments)
            .fold(request, |request, (key, value)| request.query(key, &value)))
    }

    /// The answer, with every page of it if it is a list that can be paged.
    async fn ask(&self, function: &Function, request: Request) -> Result<Json, Error> {
        let client = &self.connection.client;
        let mut answer =
            if function.call.long_running { client.run(request).await? } else { client.send(request).await?.body };
        if answer["value"].is_array() && answer["nextLink"].is_string() {
            answer["value"] = client.remaining_pages(answer.clone(), &function.api_version).await?.into();
            answer["nextLink"] = Json::Null;
        }
        Ok(answer)
    }

    async fn client_config(&self) -> Result<Properties, Error> {
        let client = &self.connection.client;
        let claims = client.credential().token(&client.cloud().audience).await?.claims();
        let principal = client.credential().login().principal();
        let fields = [
            ("clientId", claims.client_id.or_else(|| Some(principal?.client_id.clone()))),
            ("objectId", claims.object_id),
            ("subscriptionId", Some(client.subscription_id().to_owned())),
            ("tenantId", claims.tenant_id.or_else(|| Some(principal?.tenant_id.clone()))),
        ];
        Ok(fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into()))).collect())
    }

    async fn client_token(&self, arguments: &Properties) -> Result<Properties, Error> {
        let client = &self.connection.client;
        let audience = arguments.get("endpoint").and_then(Value::as_str).filter(|endpoint| !endpoint.is_empty());
        let audience = audience.map_or(client.cloud().audience.as_str(), |given| given.trim_end_matches("/.default"));
        let token = client.credential().token(audience).await?;
        Ok([("token".to_owned(), Value::from(token.secret.expose()).secret())].into())
    }
}
