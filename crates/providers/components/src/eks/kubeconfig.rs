//! The kubeconfig of a cluster, and how it logs in.

use purlin_model::{Diagnostic, MethodResult, Properties, Registrar, Result, Value};
use serde_json::json;
use tokio::sync::OnceCell;

use crate::Settings;
use crate::args::{Args, derive, text};
use crate::scope::{Scope, field};

const EXEC_VERSION: &str = "client.authentication.k8s.io/v1beta1";
/// The bearer token that the sandbox's clusters accept.
const SANDBOX_TOKEN: &str = "sandbox";

/// Whom a kubeconfig asks AWS for a token as. With both null, that is whoever runs it.
#[derive(Clone, Default)]
pub(super) struct Identity {
    pub(super) profile: Value,
    pub(super) role: Value,
}

impl Identity {
    /// The identity of the AWS provider that creates the cluster, which at first is the only one that may enter it.
    pub(super) fn creator(scope: &Scope) -> Self {
        let settings = Value::Object(scope.provider_settings("aws"));
        // SDKs send a provider's lists as JSON text.
        let roles = derive(&scope.field(&settings, "assumeRoles"), |roles| {
            let parsed = roles.as_str().and_then(|text| serde_json::from_str::<serde_json::Value>(text).ok());
            parsed.map_or_else(|| roles.clone(), Value::from)
        });
        let last = roles.as_array().map_or(0, <[Value]>::len).saturating_sub(1);
        Self { profile: scope.field(&settings, "profile"), role: scope.field(&roles, &format!("{last}.roleArn")) }
    }

    pub(super) fn read(args: &mut Args) -> Result<Self> {
        let mut take = |name| if args.is_unknown { args.unknown() } else { args.take(name) };
        let identity = Self { profile: take("profileName"), role: take("roleArn") };
        args.refuse_others(&[]).map(|()| identity)
    }
}

/// How this machine logs in to clusters.
pub(crate) struct Login {
    sandbox: bool,
    command: OnceCell<Result<()>>,
}

impl Login {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self { sandbox: settings.sandbox, command: OnceCell::new() }
    }

    /// Fails unless a kubeconfig's command will work here. Otherwise that would show once the cluster is up.
    pub(super) async fn check(&self, scope: &Scope, identity: &Identity) -> Result<()> {
        if self.sandbox {
            return Ok(());
        }
        if identity.profile.is_null() && scope.provider_settings("aws").contains_key("accessKey") {
            let warning = Diagnostic::warning("the cluster's kubeconfig cannot use the AWS provider's `accessKey`")
                .with_detail("it runs `aws eks get-token`, and at first only the cluster's creator may log in");
            scope.log(warning.with_help("log `aws` in as the same identity, or set `providerCredentialOpts`"));
        }
        let ask = async || {
            let output = purlin_process::output(purlin_process::command("aws").arg("--version")).await;
            let printed = output
                .ok()
                .map(|output| String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned());
            check_version(printed.as_deref())
        };
        self.command.get_or_init(ask).await.clone()
    }

    /// The kubeconfig of an `aws.eks.Cluster`.
    pub(super) fn kubeconfig(&self, registrar: &dyn Registrar, cluster: &Value, identity: &Identity) -> Value {
        let facts =
            ["name", "arn", "endpoint", "certificateAuthority.data"].map(|path| field(registrar, cluster, path));
        let all: Vec<_> = facts.into_iter().chain([identity.role.clone(), identity.profile.clone()]).collect();
        derive(&all.clone().into(), |_| {
            let [name, arn, server, authority, role, profile] =
                std::array::from_fn(|at| all[at].as_str().unwrap_or_default());
            let region = arn.split(':').nth(3).unwrap_or_default();
            let mut args = vec!["--region", region, "eks", "get-token", "--cluster-name", name, "--output", "json"];
            args.extend(
                [["--role-arn", role], ["--profile", profile]]
                    .into_iter()
                    .filter(|[_, value]| !value.is_empty())
                    .flatten(),
            );
            let env =
                json!([{"name": "KUBERNETES_EXEC_INFO", "value": json!({"apiVersion": EXEC_VERSION}).to_string()}]);
            let credential =
                json!({"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": {"token": SANDBOX_TOKEN}})
                    .to_string();
            let (command, args) = if self.sandbox { ("echo", vec![credential.as_str()]) } else { ("aws", args) };
            let user = json!({"exec": {"apiVersion": EXEC_VERSION, "command": command, "args": args, "env": env}});
            Value::from(json!({
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": "kubernetes", "cluster": {"server": server, "certificate-authority-data": authority}}],
                "users": [{"name": "aws", "user": user}],
                "contexts": [{"name": "aws", "context": {"cluster": "kubernetes", "user": "aws"}}],
                "current-context": "aws",
            }))
        })
    }

    /// The method `Cluster.getKubeconfig`.
    pub(crate) fn get_kubeconfig(&self, registrar: &dyn Registrar, mut args: Args) -> Result<MethodResult> {
        let cluster = field(registrar, &args.take("__self__"), "eksCluster");
        if cluster.is_null() {
            return Err(Diagnostic::error("`getKubeconfig` was not called on a cluster of this stack"));
        }
        let mut result = text(&self.kubeconfig(registrar, &cluster, &Identity::read(&mut args)?));
        let dependencies = [("result".to_owned(), result.marks().dependencies.into_iter().collect())].into();
        result.drop_dependencies();
        Ok(MethodResult { values: Properties::from([("result".to_owned(), result)]), dependencies })
    }
}

/// `printed` is the answer to `aws --version`. Older releases print a credential that today's clients refuse.
fn check_version(printed: Option<&str>) -> Result<()> {
    let Some(printed) = printed else {
        return Err(Diagnostic::error("the cluster's kubeconfig runs `aws eks get-token`, and `aws` is not on PATH")
            .with_help("install the AWS CLI"));
    };
    let version = printed.split_whitespace().find_map(|word| word.strip_prefix("aws-cli/")).unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    match numbers[..] {
        [1, ..24, ..] | [2, ..7, ..] => {
            Err(Diagnostic::error(format!("AWS CLI {version} is too old to log in to the cluster"))
                .with_detail("it prints `v1alpha1` credentials, which Kubernetes clients no longer take")
                .with_help("upgrade it to 2.7 or 1.24, or later"))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_missing_or_old_command_is_refused() {
        for (printed, works) in [
            (None, false),
            (Some("aws-cli/1.23.9 Python/3.9.2"), false),
            (Some("aws-cli/2.6.4 Python/3.9.11"), false),
            (Some("aws-cli/1.24.0 Python/3.9.2"), true),
            (Some("aws-cli/2.31.0 Python/3.13.7"), true),
            (Some("a wrapper that says something else"), true),
        ] {
            assert_eq!(check_version(printed).is_ok(), works, "{printed:?}");
        }
    }
}
