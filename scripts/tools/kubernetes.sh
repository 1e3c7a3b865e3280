#!/usr/bin/env bash
# The control plane that the sandbox runs and kubectl (`kubernetes/bin`), both major versions of Helm
# (`kubernetes/helm3/bin`, `kubernetes/helm4/bin`), and the Python SDKs that programs for a cluster import
# (`python-kubernetes`).
set -euo pipefail
source "$(dirname "$0")/../installers.sh"

provide kubernetes from_conda etcd=3.4.16 kubernetes-server=1.34.3 kubernetes-client=1.34.3
provide kubernetes/helm3 from_conda kubernetes-helm=3.19.0
provide kubernetes/helm4 from_conda kubernetes-helm=4.2.0
provide python-kubernetes from_pypi_uncompiled \
    pulumi==3.272.0 pulumi-kubernetes==4.34.2 pulumi-eks==4.4.0 pulumi-aws==7.31.0 pulumi-awsx==3.6.0
