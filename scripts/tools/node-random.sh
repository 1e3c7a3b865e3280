#!/usr/bin/env bash
# The Node SDKs that the benchmark's TypeScript program imports.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"

provide node-random from_npm @pulumi/pulumi@3.248.0 @pulumi/random@4.21.2 typescript@5.9.3 @types/node@20.19.0
