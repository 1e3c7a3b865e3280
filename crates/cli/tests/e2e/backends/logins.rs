//! The ways to log in to a bucket, and the cloud key services.

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::{Json, Router, routing::post};
use serde_json::{Value, json};

use super::servers::{AWS_LOGIN, Server, serve};
use crate::harness::{Lab, tool};
use crate::state::with_outputs;

fn write_script(lab: &Lab, file: &str, body: &str) {
    lab.write_executable(file, format!("#!/bin/sh\n{body}\n"));
}

const AWS_CONFIG: &str = "\
[profile plain]
region = eu-north-1
[profile helped]
credential_process = ./helper
[profile assumed]
role_arn = arn:aws:iam::123456789012:role/deployer
source_profile = plain
region = eu-north-1
[profile single]
sso_session = team
sso_account_id = 123456789012
sso_role_name = deployer
[sso-session team]
sso_region = eu-north-1
sso_start_url = https://team.invalid/start
";

/// The portal of IAM Identity Center, which trades the token of `aws sso login` for a role's keys.
async fn portal(headers: HeaderMap) -> Json<Value> {
    let key = headers["x-amz-sso_bearer_token"].to_str().unwrap().to_uppercase();
    let keys =
        json!({"accessKeyId": key, "secretAccessKey": "x", "sessionToken": "x", "expiration": 4_000_000_000_000_u64});
    Json(json!({"roleCredentials": keys}))
}

#[test]
fn each_kind_of_aws_profile_is_honoured() {
    let lab = Lab::new();
    let server = Server::moto(&lab);
    let (_runtime, portal) = serve(Router::new().fallback(portal));
    let mut lab = lab
        .env("AWS_ENDPOINT_URL", format!("http://{}", server.address))
        .env("AWS_SSO_ENDPOINT", format!("http://{portal}/"));
    // Should a request ignore those endpoints, it still goes no further than this machine.
    lab.set_env("HTTPS_PROXY", format!("http://{portal}"));
    write_script(&lab, "helper", r#"echo '{"Version":1,"AccessKeyId":"FROMPROCESS","SecretAccessKey":"x"}'"#);
    lab.write("../home/.aws/config", AWS_CONFIG);
    lab.write("../home/.aws/credentials", "[plain]\naws_access_key_id=FROMFILE\naws_secret_access_key=x\n");
    // The file is named by the SHA-1 of the session's name.
    let token = json!({"accessToken": "fromsso", "expiresAt": "2099-01-01T00:00:00Z"});
    lab.write("../home/.aws/sso/cache/d25187dc137f35c88bc80ec8c3ffbdb17b5eb873.json", token.to_string());
    let assert_signs = |lab: &Lab, url: &str, expected: &str| {
        lab.ok(["login", url]);
        let signature = server.conduct().authorization.clone();
        assert!(signature.contains(expected), "{url}: {signature}");
    };

    for (profile, key) in
        [("helped", "=FROMPROCESS/"), ("single", "=FROMSSO/"), ("assumed", "=ASIA"), ("plain", "/eu-north-1/")]
    {
        lab.set_env("AWS_PROFILE", profile);
        assert_signs(&lab, "s3://state", key);
    }
    lab.unset_env("AWS_PROFILE");
    AWS_LOGIN.into_iter().for_each(|(name, value)| lab.set_env(name, value));
    assert_signs(&lab, "s3://state", "=FROMVARIABLE/");
    assert_signs(&lab, "s3://state?profile=plain", "=FROMFILE/");
    lab.fails("login s3://absent").says("s3://absent/.pulumi/stacks: NoSuchBucket: The specified bucket");
}

#[test]
fn kms_keeps_a_stacks_key_in_pulumis_form() {
    let lab = Lab::new().envs(AWS_LOGIN);
    let server = Server::moto(&lab);
    let mut lab = lab.env("AWS_ENDPOINT_URL", format!("http://{}", server.address));
    let boto = |lab: &Lab, code: &str| {
        let script = format!("import base64, boto3\nkms = boto3.client('kms', region_name='us-east-1')\n{code}");
        lab.execute(lab.program(tool("moto/bin/python")).args(["-c", &script])).succeeded().stdout
    };
    let arn = boto(&lab, "print(kms.create_key()['KeyMetadata']['Arn'], end='')");
    lab.write("Pulumi.yaml", "name: demo\nruntime: yaml\n");
    lab.unset_env("PULUMI_CONFIG_PASSPHRASE");
    lab.fails("stack init dev --secrets-provider awskms://alias/absent").says("NotFoundException");
    let lab = with_outputs(lab, &format!("--secrets-provider 'awskms:///{arn}?region=us-east-1&context_team=web'"));
    lab.ok("stack output password --show-secrets").says("hunter2");

    // What boto3 unwraps from the state opens the secret in the config, as it would for Pulumi.
    let provider = lab.ok("stack export").json()["deployment"]["secrets_providers"].take();
    assert_eq!(provider["type"], "cloud");
    let config = lab.read("Pulumi.dev.yaml");
    let (_, sealed) = config.split_once("secure: ").unwrap();
    let open = format!(
        "from cryptography.hazmat.primitives.ciphers.aead import AESGCM\n\
         key = kms.decrypt(CiphertextBlob=base64.b64decode({}), EncryptionContext={{'team': 'web'}})['Plaintext']\n\
         print(AESGCM(key).decrypt(*map(base64.b64decode, {:?}.split(':')[1:]), None).decode())",
        provider["state"]["encryptedkey"],
        sealed.lines().next().unwrap().trim_matches('"'),
    );
    assert_eq!(boto(&lab, &open), "hunter2-hunter2\n");

    let lab = lab.env("PULUMI_CONFIG_PASSPHRASE", "now a passphrase");
    lab.ok("stack change-secrets-provider passphrase");
    assert!(!lab.read("Pulumi.dev.yaml").contains("awskms"));
    lab.ok("up --yes -f --expect-no-changes");
}

/// Key Vault's `encrypt` and `decrypt`, with a "cipher" that adds a prefix.
async fn vault(Path(action): Path<String>, headers: HeaderMap, Json(body): Json<Value>) -> (StatusCode, Json<Value>) {
    let value = body["value"].as_str().unwrap();
    let answer = match action.as_str() {
        _ if headers["authorization"] != "Bearer for https://vault.azure.net" || body["alg"] != "RSA-OAEP-256" => None,
        "encrypt" => Some(format!("wrap{value}")),
        _ => value.strip_prefix("wrap").map(str::to_owned),
    };
    let refusal = json!({"error": {"code": "Forbidden", "message": "not allowed"}});
    answer.map_or((StatusCode::FORBIDDEN, Json(refusal)), |value| (StatusCode::OK, Json(json!({"value": value}))))
}

#[test]
fn the_azure_clis_login_reaches_a_container_and_a_vault() {
    let lab = Lab::new().on_path("bin");
    let answers = r#"case "$2" in
show) echo '{"id":"0","environmentName":"AzureCloud"}' ;;
*) echo "{\"accessToken\":\"for $4\",\"expires_on\":4000000000}" ;;
esac"#;
    write_script(&lab, "bin/az", answers);
    // Azurite takes tokens only over TLS, so a stand-in tells which one it was sent.
    let tell = async |headers: HeaderMap| (StatusCode::FORBIDDEN, format!("{:?}", headers["authorization"]));
    let (_runtime, address) = serve(Router::new().route("/keys/state/{action}", post(vault)).fallback(tell));
    lab.fails(format!("login azblob://state?storage_account=a&protocol=http&domain={address}"))
        .says("Bearer for https://storage.azure.com");

    let url = format!("azurekeyvault://{address}/keys/state");
    let lab = with_outputs(lab, &format!("--secrets-provider {url}"));
    lab.ok("stack output password --show-secrets").says("hunter2");
    // Pulumi stores the vault's text in base64 once more, and "d3Jhc" is how "wrap" then starts.
    assert!(lab.read("Pulumi.dev.yaml").contains("encryptedkey: d3Jhc"));
    lab.fails(format!("stack change-secrets-provider {url}?algorithm=RSA1_5")).says("Forbidden: not allowed");
    lab.ok("config get password").says("hunter2");
}
