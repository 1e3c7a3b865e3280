#!/usr/bin/env bash
# The Node SDKs that the benchmark's TypeScript program imports.
set -euo pipefail

home="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/node-random"
packages=(@pulumi/pulumi@3.248.0 @pulumi/random@4.21.2 typescript@5.9.3 @types/node@20.19.0)

[[ "$(cat "$home/installed" 2>/dev/null)" == "${packages[*]}" ]] && exit 0
rm -rf "$home"
mkdir -p "$home"
npm install --prefix "$home" --no-audit --no-fund --ignore-scripts --loglevel=error "${packages[@]}"
echo "${packages[*]}" >"$home/installed"
