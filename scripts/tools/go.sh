#!/usr/bin/env bash
# For the full tier: installs Go, and builds the Go test program once so that its modules and build cache are at hand.
set -euo pipefail
[[ "${PURLIN_TEST_TIER:-default}" == full ]] || exit 0

home="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/go"
program="$(dirname "$0")/../../crates/cli/tests/e2e/languages/go"
wanted="go-nocgo=1.26.3 $(cksum <"$program/go.sum")"

[[ "$(cat "$home/installed" 2>/dev/null)" == "$wanted" ]] && exit 0
rm -rf "$home/env"
micromamba create --quiet --yes --prefix "$home/env" --channel conda-forge "${wanted%% *}"
export GOMODCACHE="$home/modules" GOCACHE="$home/cache" GOTOOLCHAIN=local CGO_ENABLED=0
"$home/env/bin/go" -C "$program" build -modcacherw -buildvcs=false -o /dev/null
echo "$wanted" >"$home/installed"
