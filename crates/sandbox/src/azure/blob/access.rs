//! Who may use blob storage: a bearer token, a shared key, a shared access signature (SAS), or anyone if the
//! container is public.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::Method;
use jiff::Timestamp;
use ring::hmac;
use serde_json::Value;

use super::Target;
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::json::Json;
use crate::azure::message::Request;
use crate::azure::record::Record;
use crate::azure::types::account_keys;

/// The version of the signatures that ARM hands out.
const SAS_VERSION: &str = "2015-04-05";

const SIGNED_HEADERS: [&str; 11] = [
    "content-encoding",
    "content-language",
    "content-length",
    "content-md5",
    "content-type",
    "date",
    "if-modified-since",
    "if-match",
    "if-none-match",
    "if-unmodified-since",
    "range",
];

pub(super) fn check(cloud: &Cloud, request: &Request, target: &Target) -> Outcome {
    let account = &target.account;
    match request.header("authorization").and_then(|value| value.split_once(' ')) {
        Some(("Bearer", _)) => Ok(()),
        Some(_) if account.body.at("properties.allowSharedKeyAccess") == false => {
            Err(ArmError::new(403, "KeyBasedAuthenticationNotPermitted", "This account does not permit shared keys."))
        }
        Some((_, credential)) => {
            let signature = credential.strip_prefix(&format!("{}:", account.id.name())).unwrap_or_default();
            verify(account, &shared_key_text(request, account.id.name()), signature)
        }
        None if request.parameter("sig").is_some() => check_sas(cloud, request, target),
        None => check_public(cloud, request, target),
    }
}

fn sign(key: &str, text: &str) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, &STANDARD.decode(key).unwrap_or_default());
    STANDARD.encode(hmac::sign(&key, text.as_bytes()))
}

fn verify(account: &Record, text: &str, signature: &str) -> Outcome {
    if account_keys(account).iter().any(|key| sign(key, text) == signature) {
        return Ok(());
    }
    Err(ArmError::new(403, "AuthenticationFailed", format!("The signature does not fit the text {text:?}.")))
}

fn shared_key_text(request: &Request, account: &str) -> String {
    let standard =
        |name| request.header(name).filter(|&value| (name, value) != ("content-length", "0")).unwrap_or_default();
    let mut lines = vec![request.method.to_string()];
    lines.extend(SIGNED_HEADERS.map(|name| standard(name).to_owned()));

    let mut names: Vec<_> =
        request.headers.keys().map(|name| name.as_str()).filter(|name| name.starts_with("x-ms-")).collect();
    names.sort_unstable();
    lines.extend(names.into_iter().map(|name| format!("{name}:{}", request.header(name).unwrap_or_default().trim())));

    lines.push(format!("/{account}{}", request.path));
    let mut parameters = BTreeMap::<_, Vec<_>>::new();
    request.parameters().for_each(|(name, value)| parameters.entry(name.to_lowercase()).or_default().push(value));
    lines.extend(parameters.into_iter().map(|(name, values)| format!("{name}:{}", values.join(","))));
    lines.join("\n")
}

fn check_public(cloud: &Cloud, request: &Request, target: &Target) -> Outcome {
    let level =
        cloud.get(&target.container_id()).map_or("", |container| container.body.text("properties.publicAccess"));
    let is_open = level == "Container" || (level == "Blob" && !target.name.is_empty());
    if target.account.body.at("properties.allowBlobPublicAccess") != true {
        Err(ArmError::conflict("PublicAccessNotPermitted", "Public access is not permitted on this storage account."))
    } else if is_open && matches!(request.method, Method::GET | Method::HEAD) {
        Ok(())
    } else {
        Err(ArmError::new(401, "NoAuthenticationInformation", "The request has no credentials."))
    }
}

/// A signature's query parameters.
struct Sas(BTreeMap<String, String>);

impl Sas {
    /// From the body of a request to ARM, given each parameter's name there.
    fn requested(body: &Value, names: &[(&str, &str)]) -> Self {
        let given =
            names.iter().filter_map(|(short, long)| Some(((*short).to_owned(), body[long].as_str()?.to_owned())));
        Self(given.chain([("sv".to_owned(), SAS_VERSION.to_owned())]).collect())
    }

    fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    fn time(&self, name: &str) -> Option<Timestamp> {
        let midnight = || format!("{}T00:00:00Z", self.get(name)).parse().ok();
        self.get(name).parse().ok().or_else(midnight)
    }

    fn account_text(&self, account: &str) -> String {
        let mut lines = vec![account];
        lines.extend(["sp", "ss", "srt", "st", "se", "sip", "spr", "sv"].map(|name| self.get(name)));
        lines.extend((self.get("sv") >= "2020-12-06").then(|| self.get("ses")));
        lines.join("\n") + "\n"
    }

    fn service_text(&self, resource: &str) -> String {
        let mut lines = vec![self.get("sp"), self.get("st"), self.get("se"), resource];
        lines.extend(["si", "sip", "spr", "sv"].map(|name| self.get(name)));
        if self.get("sv") >= "2018-11-09" {
            lines.extend([self.get("sr"), self.get("snapshot")]);
        }
        lines.extend((self.get("sv") >= "2020-12-06").then(|| self.get("ses")));
        lines.extend(["rscc", "rscd", "rsce", "rscl", "rsct"].map(|name| self.get(name)));
        lines.join("\n")
    }

    fn token(&self, account: &Record, body: &Value, text: &str) -> String {
        let keys = account_keys(account);
        let signature = sign(&keys[usize::from(body.text("keyToSign") == "key2")], text);
        url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.0)
            .append_pair("sig", &signature)
            .finish()
    }
}

const COMMON: [(&str, &str); 5] = [
    ("sp", "signedPermission"),
    ("st", "signedStart"),
    ("se", "signedExpiry"),
    ("sip", "signedIp"),
    ("spr", "signedProtocol"),
];

pub(in crate::azure) fn account_sas(account: &Record, body: &Value) -> String {
    let own = [("ss", "signedServices"), ("srt", "signedResourceTypes")];
    let sas = Sas::requested(body, &[&COMMON[..], &own].concat());
    sas.token(account, body, &sas.account_text(account.id.name()))
}

pub(in crate::azure) fn service_sas(account: &Record, body: &Value) -> String {
    let own = [("sr", "signedResource"), ("si", "signedIdentifier")];
    let overrides = ["rscc", "rscd", "rsce", "rscl", "rsct"].map(|name| (name, name));
    let sas = Sas::requested(body, &[&COMMON[..], &own, &overrides].concat());
    sas.token(account, body, &sas.service_text(body.text("canonicalizedResource")))
}

fn check_sas(cloud: &Cloud, request: &Request, target: &Target) -> Outcome {
    let sas = Sas(request.parameters().map(|(name, value)| (name.into_owned(), value.into_owned())).collect());
    let (account, container) = (target.account.id.name(), &target.container);
    let text = match sas.get("sr") {
        "" => sas.account_text(account),
        "c" => sas.service_text(&format!("/blob/{account}/{container}")),
        _ => sas.service_text(&format!("/blob/{account}/{container}/{}", target.name)),
    };
    verify(&target.account, &text, sas.get("sig"))?;
    if sas.time("se").is_some_and(|end| end < cloud.now) || sas.time("st").is_some_and(|start| start > cloud.now) {
        return Err(ArmError::new(403, "AuthenticationFailed", "The signature is not valid at this time."));
    }
    let needed = match request.method {
        Method::GET if request.parameter("comp").as_deref() == Some("list") => "l",
        Method::GET | Method::HEAD => "r",
        Method::DELETE => "d",
        _ => "wca",
    };
    if !sas.get("sp").contains(|permission| needed.contains(permission)) {
        return Err(ArmError::new(403, "AuthorizationPermissionMismatch", "The signature does not permit this."));
    }
    Ok(())
}
