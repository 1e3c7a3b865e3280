#!/usr/bin/env bash
# Installs Pulumi's Node SDK for test programs (`node/sdk`), and pnpm, Yarn and the JavaScript linters (`node/tools`).
set -euo pipefail
source "$(dirname "$0")/../installers.sh"

provide node/sdk from_npm @pulumi/pulumi@3.248.0 typescript@5.9.3 @types/node@20.19.0
provide node/tools from_npm pnpm@10.34.10 yarn@1.22.22 eslint@9.39.1 @eslint/js@9.39.1 prettier@3.6.2
