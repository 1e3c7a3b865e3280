#!/usr/bin/env bash
# Installs the Python environments that tests run Pulumi programs in, one virtualenv per SDK generation.
set -euo pipefail

tools="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/python"

# environment NAME REQUIREMENT...
environment() {
    local venv="$tools/$1"
    shift
    # The stamp is written last, so an interrupted install is redone.
    if [[ "$(cat "$venv/.requirements" 2>/dev/null)" == "$*" ]]; then
        return
    fi
    echo "Installing $* into $venv" >&2
    rm -rf "$venv"
    uv venv --quiet --no-project --python python3 "$venv"
    # The Azure SDK has tens of thousands of modules, and a program imports a few dozen.
    UV_COMPILE_BYTECODE=0 uv pip install --quiet --python "$venv/bin/python" "$@"
    echo "$*" >"$venv/.requirements"
}

mkdir -p "$tools"
environment current pulumi==3.272.0 pulumi-azure-native==3.29.0
environment azure-2.64.1 pulumi==3.134.1 pulumi-azure-native==2.64.1
environment azure-2.64.0 pulumi==3.134.1 pulumi-azure-native==2.64.0
# 1.x imports pkg_resources without declaring it, and setuptools 81 dropped that module.
environment azure-1.103.0 pulumi==3.272.0 pulumi-azure-native==1.103.0 setuptools==80.9.0
