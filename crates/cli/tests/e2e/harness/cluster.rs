//! Kubernetes for a lab: the tools, and one control plane that the tests of a run share.

use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::LazyLock;

use fs_err as fs;

use super::{Lab, Output, PURLIN, Words, tool};

const PART: &str = "sandbox/kubernetes";
const HOLD: &str = "purlin.sandbox/hold";

/// A static is never dropped, so a shell cleans up when the pipe from this process closes.
static SHARED: LazyLock<(Lab, Child)> = LazyLock::new(|| {
    let lab = Lab::new().with_kubernetes();
    let mut janitor = lab.program("/bin/sh");
    janitor.args(["-c", r#"trap '' INT; read -r _; "$0" sandbox stop; rm -rf "$1""#, PURLIN]).arg(lab.root());
    let janitor = janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    lab.ok("sandbox start kubernetes");
    (lab, janitor)
});

/// The kubeconfig of the shared control plane, which this starts if need be. It is JSON, with the token `sandbox`.
pub fn shared_kubeconfig() -> PathBuf {
    SHARED.0.pulumi_home().join(PART).join("default.kubeconfig")
}

impl Lab {
    /// Puts a control plane's programs and kubectl on `PATH`, and points `KUBECONFIG` at this machine's own sandbox.
    #[must_use]
    pub fn with_kubernetes(self) -> Self {
        let kubeconfig = self.pulumi_home().join(PART).join("kubeconfig");
        self.on_path(tool("kubernetes/bin")).env("KUBECONFIG", kubeconfig)
    }

    /// Makes the shared control plane both the cluster of `KUBECONFIG` and the sandbox's default cluster. The test keeps
    /// to namespaces of its own, makes no EKS or AKS cluster, and neither stops nor resets the sandbox.
    #[must_use]
    pub fn on_shared_cluster(self) -> Self {
        fs::create_dir_all(self.pulumi_home().join("sandbox")).unwrap();
        std::os::unix::fs::symlink(SHARED.0.pulumi_home().join(PART), self.pulumi_home().join(PART)).unwrap();
        self.with_kubernetes().env("KUBECONFIG", shared_kubeconfig())
    }

    /// Only the link is removed: a folder of that name is this machine's own.
    pub(super) fn leave_shared_cluster(&self) {
        let _ = fs::remove_file(self.pulumi_home().join(PART));
    }

    /// Puts Helm 3 or 4 on `PATH`.
    #[must_use]
    pub fn with_helm(self, major: u8) -> Self {
        self.on_path(tool(&format!("kubernetes/helm{major}/bin")))
    }

    /// As [`Lab::python`], with the SDKs for Kubernetes, EKS and AWS.
    #[must_use]
    pub fn kubernetes_python(self) -> Self {
        self.link("venv", &tool("python-kubernetes"));
        let _ = fs::remove_file(self.path("requirements.txt"));
        self
    }

    /// Runs kubectl, however it ends.
    #[track_caller]
    pub fn try_kubectl(&self, line: impl Words) -> Output {
        self.execute(self.program(tool("kubernetes/bin/kubectl")).args(line.words()))
    }

    /// Runs kubectl, which must succeed.
    #[track_caller]
    pub fn kubectl(&self, line: impl Words) -> Output {
        self.try_kubectl(line).succeeded()
    }

    /// Runs the Helm of [`Lab::with_helm`], which must succeed.
    #[track_caller]
    pub fn helm(&self, line: impl Words) -> Output {
        self.execute(self.program("helm").args(line.words())).succeeded()
    }

    /// Keeps an object, or what is in a namespace, from becoming ready. `target` is in kubectl's words.
    #[track_caller]
    pub fn hold(&self, target: &str, reason: &str) {
        self.kubectl(format!("annotate --overwrite {target} {HOLD}={reason}"));
    }

    /// Lets it become ready, even in a namespace that is held.
    #[track_caller]
    pub fn release(&self, target: &str) {
        self.hold(target, "false");
    }
}
