//! Real SDKs against the monitor, with a recorder in place of the engine.
#![allow(clippy::unwrap_used)]

mod monitor;
mod node;
mod python;
mod recorder;

use std::env::var_os;
use std::path::PathBuf;
use std::sync::Arc;

use purlin_model::{Program, Result};
use purlin_runtime::{Launcher, ProgramSpec};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::recorder::Recorder;

fn tool(path: &str) -> PathBuf {
    let cache = || var_os("XDG_CACHE_HOME").map_or_else(|| std::env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let tool = var_os("PURLIN_TEST_TOOLS").map_or_else(|| cache().join("purlin-test-tools"), PathBuf::from).join(path);
    assert!(tool.exists(), "{} is missing: scripts/test installs it", tool.display());
    tool
}

struct Project {
    spec: ProgramSpec,
    _folder: TempDir,
}

impl Project {
    fn new(runtime: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        Self { spec: ProgramSpec { runtime: runtime.into(), root, ..ProgramSpec::default() }, _folder: folder }
    }

    fn python(environment: &str, program: &str) -> Self {
        let mut project = Self::new("python").with("__main__.py", program);
        project.spec.options.insert("virtualenv".into(), tool(&format!("python/{environment}")).to_str().into());
        project
    }

    fn node(file: &str, program: &str) -> Self {
        let project = Self::new("nodejs").with(file, program).with("package.json", "{}");
        std::os::unix::fs::symlink(tool("node/sdk/node_modules"), project.spec.root.join("node_modules")).unwrap();
        project
    }

    fn with(self, file: &str, content: &str) -> Self {
        std::fs::write(self.spec.root.join(file), content).unwrap();
        self
    }

    async fn run(&self, recorder: &Arc<Recorder>) -> Result<()> {
        self.run_until(recorder, CancellationToken::new()).await
    }

    async fn run_until(&self, recorder: &Arc<Recorder>, stop: CancellationToken) -> Result<()> {
        Launcher::new(self.spec.clone())?.run(Arc::clone(recorder) as _, stop).await
    }

    /// The error of a program that must fail with nothing else said, with the project's folder left out.
    async fn failure(&self, recorder: &Arc<Recorder>) -> String {
        let error = self.run(recorder).await.unwrap_err();
        assert_eq!(recorder.said(), [""; 0]);
        assert!(!recorder.record().finished);
        error.to_string().replace(&format!("{}/", self.spec.root.display()), "")
    }
}
