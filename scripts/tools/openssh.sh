#!/usr/bin/env bash
# OpenSSH's client and server, for the fleet's probe.
set -euo pipefail

home="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/openssh"
package=openssh=10.5p1

[[ "$(cat "$home/installed" 2>/dev/null)" == "$package" ]] && exit 0
rm -rf "$home"
micromamba create --quiet --yes --prefix "$home" --channel conda-forge "$package"
echo "$package" >"$home/installed"
