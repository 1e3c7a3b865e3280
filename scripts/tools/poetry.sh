#!/usr/bin/env bash
# For the full tier: installs Poetry, as `poetry/bin/poetry`.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"
only_in_full_tier

install_poetry() {
    from_pypi "$1/venv" "$2"
    expose "$1" poetry
}

provide poetry install_poetry poetry==2.2.1
