#!/usr/bin/env bash
# The Python SDKs that programs for AWS import. tools/bridge reads the same ones.
set -euo pipefail

home="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/python-aws"
packages=(pulumi==3.272.0 pulumi-aws==7.31.0 pulumi-awsx==3.6.0 pulumi-random==4.21.4 pulumi-tls==5.6.2)

[[ "$(cat "$home/installed" 2>/dev/null)" == "${packages[*]}" ]] && exit 0
uv venv --quiet --clear --no-project "$home"
UV_COMPILE_BYTECODE=0 uv pip install --quiet --python "$home/bin/python" "${packages[@]}"
echo "${packages[*]}" >"$home/installed"
