#!/usr/bin/env bash
# The Python SDKs that programs for AWS import. tools/bridge reads the same ones.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"

provide python-aws from_pypi_uncompiled \
    pulumi==3.272.0 pulumi-aws==7.31.0 pulumi-awsx==3.6.0 pulumi-random==4.21.4 pulumi-tls==5.6.2
