//! One control plane: etcd, the API server, the controller manager and the stand-in, on ports that only its door knows.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use purlin_process::{Child, describe_exit};
use serde_json::json;
use tokio::task::JoinSet;

use super::api::Api;
use super::keys::Keys;
use super::programs::Programs;
use super::{TOKEN, kubeconfig, server, stand_in};
use crate::server::free_port;

const STAGE_DEADLINE: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(100);

/// Those that need no kubelet, no cloud and no network.
const CONTROLLERS: &str = "namespace,garbagecollector,serviceaccount,serviceaccount-token,root-ca-cert-publisher,\
    clusterrole-aggregation,deployment,replicaset,replicationcontroller,statefulset,daemonset,job,resourcequota,\
    endpoint,endpointslice,pvc-protection,pv-protection";

/// Nothing could answer a webhook, and one that fails closed would block every write. No controller would lift the
/// taint of a new node.
const DISABLED_ADMISSION: &str = "MutatingAdmissionWebhook,ValidatingAdmissionWebhook,TaintNodesByCondition";

/// Dropping it kills its processes. etcd loses nothing by that.
pub(super) struct Plane {
    /// The API server's.
    pub port: u16,
    folder: PathBuf,
    processes: Vec<(&'static str, Child)>,
    stand_in: JoinSet<()>,
}

impl Plane {
    /// Returns once pods can be created. It goes on from the data in `folder`, if there is any.
    pub(super) async fn start(programs: &Programs, folder: &Path, keys: &Keys) -> io::Result<Self> {
        let port = free_port(|_| true)?;
        let etcd_port = free_port(|other| other != port)?;
        let peer_port = free_port(|other| other != port && other != etcd_port)?;
        let [etcd, peer] = [etcd_port, peer_port].map(|port| format!("http://127.0.0.1:{port}"));
        write_files(folder, port, keys)?;
        let mut plane = Self { port, folder: folder.to_owned(), processes: Vec::new(), stand_in: JoinSet::new() };
        let api = Api::new(&server(port), keys)?;

        plane.launch("etcd", &programs.etcd, &etcd_flags(&etcd, &peer))?;
        plane.wait_for(&Api::new(&etcd, keys)?, "/health").await?;
        plane.launch("kube-apiserver", &programs.api_server, &api_server_flags(&etcd, port))?;
        plane.wait_for(&api, "/readyz").await?;
        plane.launch("kube-controller-manager", &programs.controller_manager, &controller_manager_flags())?;
        plane.wait_for(&api, "/api/v1/namespaces/default/serviceaccounts/default").await?;
        stand_in::add_node(&api).await.map_err(io::Error::other)?;
        plane.stand_in.spawn(stand_in::run(api));
        Ok(plane)
    }

    /// What has ended, if one of the processes has.
    pub(super) fn failure(&mut self) -> Option<String> {
        let ended = |(name, process): &mut (&'static str, Child)| Some((*name, process.try_wait().ok()??));
        let (name, status) = self.processes.iter_mut().find_map(ended)?;
        let log = fs_err::read_to_string(self.log(name)).unwrap_or_default();
        let last_words = log.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("no message");
        Some(format!("{name} {}: {last_words} (see {})", describe_exit(status), self.log(name).display()))
    }

    /// An empty environment keeps proxy settings and `ETCD_*` variables out.
    fn launch(&mut self, name: &'static str, program: &Path, flags: &[String]) -> io::Result<()> {
        let (log, _) = fs_err::File::create(self.log(name))?.into_parts();
        let mut command = purlin_process::command(program);
        command.args(flags).current_dir(&self.folder).env_clear().env("HOME", &self.folder);
        let process = purlin_process::spawn(command.stdout(log.try_clone()?).stderr(log));
        let process =
            process.map_err(|error| io::Error::other(format!("cannot run {}: {error}", program.display())))?;
        self.processes.push((name, process));
        Ok(())
    }

    /// Waits until the process that was launched last has made `path` answer.
    async fn wait_for(&mut self, api: &Api, path: &str) -> io::Result<()> {
        let began = Instant::now();
        while began.elapsed() < STAGE_DEADLINE {
            if let Ok(Ok(_)) = tokio::time::timeout(Duration::from_secs(10), api.get(path)).await {
                return Ok(());
            }
            if let Some(failure) = self.failure() {
                return Err(io::Error::other(failure));
            }
            tokio::time::sleep(POLL).await;
        }
        let name = self.processes.last().map_or("", |(name, _)| name);
        let (seconds, log) = (STAGE_DEADLINE.as_secs(), self.log(name));
        Err(io::Error::other(format!("{name} was not ready after {seconds} seconds (see {})", log.display())))
    }

    fn log(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.log"))
    }
}

fn write_files(folder: &Path, port: u16, keys: &Keys) -> io::Result<()> {
    // Calls to webhooks, aggregated APIs, pods and nodes go to a socket that does not exist, so no object can make the
    // API server dial out.
    let nowhere = json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": "no-egress.sock"}}});
    let egress = json!({
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": nowhere}, {"name": "controlplane", "connection": nowhere}],
    });
    let files = [
        ("authority.pem", &keys.authority),
        ("certificate.pem", &keys.certificate),
        ("private-key.pem", &keys.private_key),
        ("public-key.pem", &keys.public_key),
        ("tokens.csv", &format!("{TOKEN},admin,admin,system:masters\n")),
        ("egress.json", &egress.to_string()),
        ("kubeconfig", &kubeconfig::of(&[("direct", &server(port))], "direct", keys)),
    ];
    fs_err::create_dir_all(folder)?;
    files.iter().try_for_each(|(name, content)| fs_err::write(folder.join(name), content))
}

fn etcd_flags(clients: &str, peers: &str) -> Vec<String> {
    flags(&[
        ("data-dir", "etcd"),
        ("listen-client-urls", clients),
        ("advertise-client-urls", clients),
        ("listen-peer-urls", peers),
        ("initial-advertise-peer-urls", peers),
        ("initial-cluster", &format!("default={peers}")),
    ])
}

fn api_server_flags(etcd: &str, port: u16) -> Vec<String> {
    flags(&[
        ("etcd-servers", etcd),
        ("bind-address", "127.0.0.1"),
        ("secure-port", &port.to_string()),
        ("advertise-address", "127.0.0.1"),
        ("endpoint-reconciler-type", "none"),
        ("tls-cert-file", "certificate.pem"),
        ("tls-private-key-file", "private-key.pem"),
        ("client-ca-file", "authority.pem"),
        ("token-auth-file", "tokens.csv"),
        ("authorization-mode", "RBAC"),
        ("service-account-issuer", "https://127.0.0.1"),
        ("service-account-key-file", "public-key.pem"),
        ("service-account-signing-key-file", "private-key.pem"),
        ("service-cluster-ip-range", "10.96.0.0/16"),
        ("allow-privileged", "true"),
        ("disable-admission-plugins", DISABLED_ADMISSION),
        ("egress-selector-config-file", "egress.json"),
    ])
}

fn controller_manager_flags() -> Vec<String> {
    flags(&[
        ("kubeconfig", "kubeconfig"),
        ("secure-port", "0"),
        ("leader-elect", "false"),
        ("controllers", CONTROLLERS),
        ("service-account-private-key-file", "private-key.pem"),
        ("root-ca-file", "authority.pem"),
        ("kube-api-qps", "200"),
        ("kube-api-burst", "400"),
    ])
}

fn flags(flags: &[(&str, &str)]) -> Vec<String> {
    flags.iter().map(|(name, value)| format!("--{name}={value}")).collect()
}
