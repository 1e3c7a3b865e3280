//! Credential plugins: the `exec` entry of a kubeconfig's user.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use purlin_model::{Diagnostic, Result};
use purlin_process::{Command, Lines};
use serde_json::{Value as Json, json};
use tokio::time::timeout;

use crate::host::Host;
use crate::kubeconfig::Selection;
use crate::manifest::{self, items};

/// Long enough for a login in a browser.
const LIMIT: Duration = Duration::from_secs(300);
/// A plugin that is still running after this long may be waiting for someone to read what it printed.
const QUIET: Duration = Duration::from_secs(2);

/// Replaces the user's `exec` entry, if there is one, by the credentials that it gives. Returns when they expire.
pub(super) async fn exchange(host: &Host, selection: &mut Selection) -> Result<Option<Timestamp>> {
    let Some(exec) = selection.user.as_object_mut().and_then(|user| user.remove("exec")) else { return Ok(None) };
    if ["token", "tokenFile"].iter().any(|key| selection.user.get(key).is_some()) {
        return Ok(None);
    }
    let program = exec["command"].as_str().unwrap_or_default();
    let plugin = format!("`{program}`, the credential plugin of the user `{}`,", selection.user_name);
    let printed = run(host, &exec, command(host, &exec, selection), &plugin).await?;
    let credential = manifest::documents(&printed, "").ok().and_then(|documents| documents.into_iter().next());
    let Some(credential) = credential.filter(|credential| credential["kind"] == "ExecCredential") else {
        return Err(Diagnostic::error(format!("{plugin} did not print an ExecCredential")));
    };
    if credential["apiVersion"] != exec["apiVersion"] {
        let (asked, given) = (&exec["apiVersion"], &credential["apiVersion"]);
        return Err(Diagnostic::error(format!("{plugin} was asked for {asked} and answered in {given}"))
            .with_help(format!("update `{program}`, or make the user's `exec.apiVersion` match it")));
    }
    let field = |name: &str| credential["status"][name].as_str().filter(|text| !text.is_empty());
    let (token, certificate) = (field("token"), field("clientCertificateData").zip(field("clientKeyData")));
    if token.is_none() && certificate.is_none() {
        return Err(Diagnostic::error(format!("{plugin} gave neither a token nor a certificate with its key")));
    }
    selection.user["token"] = token.into();
    if let Some((certificate, key)) = certificate {
        selection.user["client-certificate-data"] = BASE64_STANDARD.encode(certificate).into();
        selection.user["client-key-data"] = BASE64_STANDARD.encode(key).into();
    }
    Ok(field("expirationTimestamp").and_then(|text| text.parse().ok()))
}

fn command(host: &Host, exec: &Json, selection: &Selection) -> Command {
    let mut request =
        json!({"apiVersion": exec["apiVersion"], "kind": "ExecCredential", "spec": {"interactive": false}});
    if exec["provideClusterInfo"] == true {
        request["spec"]["cluster"] = cluster_info(&selection.cluster);
    }
    let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut command = purlin_process::command(text(&exec["command"]));
    command
        .args(items(&exec["args"]).map(text))
        .envs(&host.variables)
        .envs(items(&exec["env"]).map(|variable| (text(&variable["name"]), text(&variable["value"]))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .current_dir(&host.project_dir);
    command
}

fn cluster_info(cluster: &Json) -> Json {
    const SHARED: [&str; 5] =
        ["server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url"];
    let authority = cluster["certificate-authority"].as_str().and_then(|path| fs_err::read(path).ok());
    let extension = items(&cluster["extensions"]).find(|entry| entry["name"] == "client.authentication.k8s.io/exec");
    let authority = authority.map(|pem| ("certificate-authority-data", BASE64_STANDARD.encode(pem).into()));
    let shared = SHARED.into_iter().filter_map(|key| Some((key, cluster.get(key)?.clone())));
    authority.into_iter().chain(shared).chain(extension.map(|entry| ("config", entry["extension"].clone()))).collect()
}

/// What the plugin prints for a machine. That is a credential, and never goes into an error.
async fn run(host: &Host, exec: &Json, mut command: Command, plugin: &str) -> Result<String> {
    if exec["interactiveMode"] == "Always" {
        return Err(Diagnostic::error(format!("{plugin} needs the terminal, which purlin does not hand over"))
            .with_help("log in with `kubectl` first, and set the user's `exec.interactiveMode` to `IfAvailable`"));
    }
    let unstarted = |error: std::io::Error| {
        let help = exec["installHint"].as_str().unwrap_or("install it, or correct the user's `exec.command`");
        Diagnostic::error(format!("{plugin} cannot be run")).caused_by(&error).with_help(help.trim())
    };
    let mut child = purlin_process::spawn(&mut command).map_err(unstarted)?;
    let errors = child.stderr.take().map(Lines::new);
    let relay = async {
        let mut unseen = Vec::new();
        let Some(mut errors) = errors else { return unseen };
        loop {
            match timeout(QUIET, errors.next()).await {
                Ok(Some(line)) => unseen.push(line),
                Ok(None) => return unseen,
                Err(_) if unseen.is_empty() => {}
                Err(_) => {
                    let said = std::mem::take(&mut unseen).join("\n");
                    host.events.report(Diagnostic::info(format!("{plugin} says")).with_detail(said));
                }
            }
        }
    };
    let finished = timeout(LIMIT, async { tokio::join!(child.wait_with_output(), relay) }).await;
    let (output, said) =
        finished.map_err(|_| Diagnostic::error(format!("{plugin} took more than {} s", LIMIT.as_secs())))?;
    let output = output.map_err(unstarted)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let mut failure = Diagnostic::error(format!("{plugin} {}", purlin_process::describe_exit(output.status)));
    failure.detail = Some(said.join("\n").trim().to_owned()).filter(|said| !said.is_empty());
    Err(failure)
}
