//! Finding the programs of a control plane.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Error, Part};

const INSTALL: &str = "conda install --channel conda-forge etcd kubernetes-server";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Programs {
    pub etcd: PathBuf,
    pub api_server: PathBuf,
    pub controller_manager: PathBuf,
}

impl Programs {
    /// Looks on this process's `PATH`.
    pub(super) fn find() -> Result<Self, Error> {
        let find = |program: &str| {
            let path = which::which(program).ok().and_then(|path| std::path::absolute(path).ok());
            path.ok_or_else(|| Error::MissingProgram {
                part: Part::Kubernetes,
                program: program.to_owned(),
                install: INSTALL.to_owned(),
            })
        };
        Ok(Self {
            etcd: find("etcd")?,
            api_server: find("kube-apiserver")?,
            controller_manager: find("kube-controller-manager")?,
        })
    }

    pub(super) fn exist(&self) -> bool {
        [&self.etcd, &self.api_server, &self.controller_manager].iter().all(|program| program.exists())
    }
}
