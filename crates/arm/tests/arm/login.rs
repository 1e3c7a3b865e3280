use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use purlin_arm::{Client, Cloud, CloudChoice, Credential, Login, Outcome, Settings};
use ring::{digest, signature};
use serde_json::{Value, json};

use crate::mock::{Answer, Mock, quick, thing};

async fn token(settings: &Settings) -> Result<String, String> {
    let login = async { Credential::connect(settings, quick()).await?.token("https://vault.test").await };
    login.await.map(|token| token.secret.expose().to_owned()).map_err(|error| error.to_string())
}

fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[tokio::test]
async fn a_secret_logs_in_once_for_each_audience() {
    let mock = Mock::start((0..4).map(|_| Answer::json(200, json!({})))).await;
    let (client, path) = (mock.client().await, thing());
    futures::future::try_join_all((0..4).map(|_| client.get(&path, "1"))).await.unwrap();
    client.credential().token("https://vault.test").await.unwrap();

    let logins = mock.logins();
    assert_eq!(logins.len(), 2);
    assert_eq!(logins[0].uri, "/login/t/oauth2/v2.0/token");
    let form = logins[0].form();
    assert_eq!(
        [&form["grant_type"], &form["client_id"], &form["client_secret"]],
        ["client_credentials", "c", "hunter2"]
    );
    assert_eq!(logins[1].form()["scope"], "https://vault.test/.default");
    assert_eq!(mock.seen()[3].header("authorization"), "Bearer t:https://arm.test//.default");
}

#[tokio::test]
async fn an_expired_token_is_renewed() {
    let mock = Mock::start([]).await;
    mock.answer_next_login(Answer::json(200, json!({"access_token": "stale", "expires_in": "0"})));
    let client = mock.client().await;
    assert_eq!(client.credential().token("a").await.unwrap().secret.expose(), "stale");
    assert_eq!(client.credential().token("a").await.unwrap().secret.expose(), "t:a/.default");
}

#[tokio::test]
async fn a_refused_login_says_why_and_sends_no_request() {
    let mock = Mock::start([]).await;
    let refusal = json!({"error": "invalid_client", "error_description": "AADSTS7000215: Bad secret.\r\nTrace ID: 1"});
    mock.answer_next_login(Answer::json(401, refusal));
    let error = mock.client().await.delete(&thing(), "1").await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "cannot log in to Azure with a client secret: invalid_client: AADSTS7000215: Bad secret."
    );
    assert_eq!((error.outcome(), mock.calls().len()), (Outcome::Rejected, 0));
}

#[tokio::test]
async fn auxiliary_tenants_and_the_partner_are_presented() {
    let mock = Mock::start([Answer::json(200, json!({}))]).await;
    let settings = mock.settings(&[("clientSecret", "x"), ("auxiliaryTenantIds", r#"["u"]"#), ("partnerId", "p")], &[]);
    Client::connect(settings, quick()).await.unwrap().get(&thing(), "1").await.unwrap();
    assert_eq!(mock.seen()[0].header("x-ms-authorization-auxiliary"), "Bearer u:https://arm.test//.default");
    assert!(mock.seen()[0].header("user-agent").ends_with(" pid-p"));
}

#[tokio::test]
async fn a_certificate_signs_an_assertion_in_every_pfx_encoding() {
    for (file, password) in [("aes.pfx", "pässword"), ("legacy.pfx", "pässword"), ("no-password.pfx", "")] {
        let mock = Mock::start([]).await;
        let config = [("clientCertificatePath", &*fixture(file)), ("clientCertificatePassword", password)];
        token(&mock.settings(&config, &[])).await.unwrap();

        let form = mock.logins()[0].form();
        assert_eq!(form["client_assertion_type"], "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
        let (message, signed) = form["client_assertion"].rsplit_once('.').unwrap();
        let decode = |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
        let key = std::fs::read(fixture("public-key.der")).unwrap();
        let key = signature::UnparsedPublicKey::new(&signature::RSA_PSS_2048_8192_SHA256, key);
        key.verify(message.as_bytes(), &decode(signed)).unwrap();

        let parts: Vec<Value> = message.split('.').map(|part| serde_json::from_slice(&decode(part)).unwrap()).collect();
        let thumbprint = digest::digest(&digest::SHA256, &std::fs::read(fixture("certificate.der")).unwrap());
        assert_eq!(
            parts[0],
            json!({"alg": "PS256", "typ": "JWT", "x5t#S256": BASE64_URL_SAFE_NO_PAD.encode(thumbprint)})
        );
        assert_eq!(parts[1]["aud"], format!("{}/login/t/oauth2/v2.0/token", mock.url));
        assert_eq!([&parts[1]["iss"], &parts[1]["sub"]], ["c", "c"]);
    }
}

#[tokio::test]
async fn an_unusable_certificate_is_explained() {
    let mock = Mock::start([]).await;
    for (file, complaint) in
        [("aes.pfx", "the password is wrong"), ("make.sh", "it is not a PFX file"), ("absent.pfx", "cannot read")]
    {
        let error = token(&mock.settings(&[("clientCertificatePath", &fixture(file))], &[])).await.unwrap_err();
        assert!(error.contains(complaint) && error.contains(file), "{error}");
    }
    assert!(mock.logins().is_empty());
}

#[tokio::test]
async fn oidc_takes_a_literal_then_a_file_then_a_request() {
    let mock = Mock::start([Answer::json(200, json!({"value": "requested"}))]).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "filed\n").unwrap();
    let url = format!("{}/id?run=1", mock.url);
    let env = [
        ("ARM_OIDC_TOKEN", "literal"),
        ("ARM_OIDC_TOKEN_FILE_PATH", file.path().to_str().unwrap()),
        ("ACTIONS_ID_TOKEN_REQUEST_URL", &url),
        ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job"),
    ];
    for skip in 0..3 {
        token(&mock.settings(&[("useOidc", "true")], &env[skip..])).await.unwrap();
    }
    let assertions: Vec<_> = mock.logins().iter().map(|login| login.form()["client_assertion"].clone()).collect();
    assert_eq!(assertions, ["literal", "filed", "requested"]);
    assert_eq!(mock.calls(), ["GET /id?run=1&audience=api%3A%2F%2FAzureADTokenExchange"]);
    assert_eq!(mock.seen()[0].header("authorization"), "Bearer job");
}

#[tokio::test]
async fn a_managed_identity_has_a_machine_form_and_an_app_service_form() {
    let mock = Mock::start([
        Answer::json(200, json!({"access_token": "machine", "expires_in": "3599"})),
        Answer::json(200, json!({"access_token": "app", "expires_on": 4_000_000_000u32})),
    ])
    .await;
    let endpoint = format!("{}/identity", mock.url);
    let machine = mock.settings(&[("useMsi", "true"), ("msiEndpoint", &endpoint)], &[]);
    let app_env = [("IDENTITY_ENDPOINT", endpoint.as_str()), ("IDENTITY_HEADER", "h")];
    let app = mock.settings(&[("useMsi", "true"), ("clientId", "")], &app_env);
    for settings in [&machine, &app] {
        assert!(matches!(&settings.login, Login::ManagedIdentity(identity) if identity.endpoint == endpoint));
    }
    assert_eq!([token(&machine).await.unwrap(), token(&app).await.unwrap()], ["machine", "app"]);
    assert_eq!(
        mock.calls(),
        [
            "GET /identity?api-version=2018-02-01&resource=https%3A%2F%2Fvault.test&client_id=c",
            "GET /identity?api-version=2019-08-01&resource=https%3A%2F%2Fvault.test"
        ]
    );
    assert_eq!([mock.seen()[0].header("metadata"), mock.seen()[1].header("x-identity-header")], ["true", "h"]);
}

/// A stand-in for `az` whose token is its own arguments.
fn az(folder: &Path) -> PathBuf {
    let script = r#"#!/bin/sh
case "$*" in
  "account show"*) echo '{"id": "selected", "tenantId": "t", "environmentName": "AzureChinaCloud"}' ;;
  *expired*) echo "ERROR: Please run 'az login' to setup account." >&2; exit 1 ;;
  *) echo "{\"accessToken\": \"$*\", \"expiresOn\": \"2099-01-01 10:00:00.000000\"}" ;;
esac
"#;
    let path = folder.join("az");
    std::fs::write(&path, script).unwrap();
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[tokio::test]
async fn the_azure_cli_supplies_token_subscription_and_cloud() {
    let folder = tempfile::tempdir().unwrap();
    let program = az(folder.path());
    let mut settings =
        Settings::new(CloudChoice::Unspecified, Login::Cli { program: program.clone(), tenant_id: None }, None);
    let client = Client::connect(settings.clone(), quick()).await.unwrap();
    assert_eq!((client.subscription_id(), client.cloud().name.as_str()), ("selected", "china"));
    assert_eq!(
        token(&settings).await.unwrap(),
        "account get-access-token --resource https://vault.test --subscription selected --output json"
    );
    assert_eq!(
        client.credential().token("expired").await.unwrap_err().to_string(),
        "cannot log in to Azure with the Azure CLI: Please run 'az login' to setup account."
    );

    settings.cloud = CloudChoice::Known(Box::new(Cloud::named("public").unwrap()));
    assert!(
        token(&settings).await.unwrap_err().contains("is public, but the Azure CLI is logged in to AzureChinaCloud")
    );

    // The default chain gets to the CLI on a machine that has no identity.
    let mock = Mock::start([Answer::error(400, "IdentityNotFound")]).await;
    let mut chain = mock.settings(&[("useDefaultAzureCredential", "true"), ("msiEndpoint", &mock.url)], &[]);
    let Login::ManagedIdentityOrCli { identity, .. } = chain.login else { panic!("not the default chain") };
    assert_eq!(identity.endpoint, mock.url);
    chain.login = Login::ManagedIdentityOrCli { identity, program };
    assert!(token(&chain).await.unwrap().starts_with("account get-access-token"));

    settings.login = Login::Cli { program: folder.path().join("absent"), tenant_id: None };
    assert!(token(&settings).await.unwrap_err().ends_with("is not installed, and no other login is configured"));
}

#[tokio::test]
async fn a_service_principal_needs_a_subscription() {
    let mock = Mock::start([]).await;
    let settings = mock.settings(&[("clientSecret", "x"), ("subscriptionId", "")], &[]);
    let error = Client::connect(settings, quick()).await.err().unwrap();
    assert_eq!(error.to_string(), "logging in with a client secret needs subscriptionId (ARM_SUBSCRIPTION_ID)");
}
