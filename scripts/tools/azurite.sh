#!/usr/bin/env bash
# Installs Azurite, Microsoft's emulator of Azure Storage. Its blob server is then `azurite/node_modules/.bin/azurite-blob`.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"

# Later releases need a newer Node than 20.
provide azurite from_npm azurite@3.35.0
