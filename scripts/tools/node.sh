#!/usr/bin/env bash
# Installs Pulumi's Node SDK for test programs (`node/sdk`), and pnpm, Yarn and the JavaScript linters (`node/tools`).
set -euo pipefail

tools="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/node"

# packages NAME PACKAGE...
packages() {
    local home="$tools/$1"
    shift
    # The stamp is written last, so an interrupted install is redone.
    if [[ "$(cat "$home/.packages" 2>/dev/null)" == "$*" ]]; then
        return
    fi
    echo "Installing $* into $home" >&2
    rm -rf "$home"
    mkdir -p "$home"
    npm install --prefix "$home" --no-audit --no-fund --ignore-scripts --loglevel=error "$@"
    echo "$*" >"$home/.packages"
}

packages sdk @pulumi/pulumi@3.248.0 typescript@5.9.3 @types/node@20.19.0
packages tools pnpm@10.34.10 yarn@1.22.22 eslint@9.39.1 @eslint/js@9.39.1 prettier@3.6.2
