#!/usr/bin/env bash
# The Node SDKs that programs for AWS import.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"

provide node-aws from_npm \
    @pulumi/pulumi@3.248.0 @pulumi/aws@7.31.0 @pulumi/awsx@3.6.0 typescript@5.9.3 @types/node@20.19.0
