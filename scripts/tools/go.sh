#!/usr/bin/env bash
# For the full tier: installs Go, and builds the Go test program once so that its modules and build cache are at hand.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"
only_in_full_tier

go="$PURLIN_TEST_TOOLS/go"
program="$(dirname "$0")/../../crates/cli/tests/e2e/languages/go"

install_go() {
    from_conda "$1" "$2"
    export GOMODCACHE="$go/modules" GOCACHE="$go/cache" GOTOOLCHAIN=local CGO_ENABLED=0
    "$1/bin/go" -C "$program" build -modcacherw -buildvcs=false -o /dev/null
}

provide go/env install_go go-nocgo=1.26.3 "$(cksum <"$program/go.sum")"
