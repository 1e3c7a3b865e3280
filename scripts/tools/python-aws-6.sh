#!/usr/bin/env bash
# For the full tier: the previous major versions of the Python SDKs for AWS.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"
only_in_full_tier

provide python-aws-6 from_pypi_uncompiled pulumi==3.272.0 pulumi-aws==6.83.0 pulumi-awsx==2.22.0
