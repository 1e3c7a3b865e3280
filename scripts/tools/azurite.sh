#!/usr/bin/env bash
# Installs Azurite, Microsoft's emulator of Azure Storage. Its blob server is then `azurite/node_modules/.bin/azurite-blob`.
set -euo pipefail

version=3.35.0 # Later releases need a newer Node than 20.
home="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/azurite"

# The stamp is written last, so an interrupted install is redone.
if [[ "$(cat "$home/.version" 2>/dev/null)" == "$version" ]]; then
    exit
fi
echo "Installing Azurite $version into $home" >&2
rm -rf "$home"
mkdir -p "$home"
npm install --prefix "$home" --no-audit --no-fund --ignore-scripts --loglevel=error "azurite@$version"
echo "$version" >"$home/.version"
