#!/usr/bin/env bash
# Installs uv, which the other scripts use, and the Python linters.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"

install_basics() {
    python3 -m venv "$1/venv"
    "$1/venv/bin/pip" install --quiet "${@:2}"
    expose "$1" uv ruff mypy
}

provide basics install_basics uv==0.13.15 ruff==0.17.8 mypy==2.5.0
