#!/usr/bin/env bash
# OpenSSH's client and server, for the fleet's probe.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"

provide openssh from_conda openssh=10.5p1
