//! Building a kustomization, with the user's own `kustomize` or `kubectl`.

use std::io::ErrorKind;

use purlin_model::{Diagnostic, Result};
use serde_json::Value as Json;

use crate::host::Host;
use crate::manifest;

const BUILDERS: [(&str, &str); 2] = [("kustomize", "build"), ("kubectl", "kustomize")];

/// `directory` is a path from the project's folder, or the URL of a repository.
pub(crate) async fn build(host: &Host, directory: &str) -> Result<Vec<Json>> {
    for (program, verb) in BUILDERS {
        let mut command = purlin_process::command(program);
        command.args([verb, "--", directory]).envs(&host.variables).current_dir(&host.project_dir);
        let output = match purlin_process::output(&mut command).await {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            output => output.map_err(|error| Diagnostic::error(format!("cannot run `{program}`")).caused_by(&error))?,
        };
        if !output.status.success() {
            let problem = Diagnostic::error(format!("`{program} {verb}` cannot build `{directory}`"));
            return Err(problem.with_detail(String::from_utf8_lossy(&output.stderr).trim()));
        }
        return manifest::decode(
            &String::from_utf8_lossy(&output.stdout),
            &format!("the output of `{program} {verb}`"),
        );
    }
    Err(Diagnostic::error("a kustomization needs `kustomize` or `kubectl`, and neither is on PATH"))
}
