#!/usr/bin/env bash
# moto, which the sandbox runs as AWS, and boto3, with which tests ask it what exists.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"

provide moto from_pypi "moto[server]==5.2.7"
