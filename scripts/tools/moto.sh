#!/usr/bin/env bash
# moto, which the sandbox runs as AWS, and boto3, with which tests ask it what exists.
set -euo pipefail

home="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/moto"
packages=("moto[server]==5.2.7")

[[ "$(cat "$home/installed" 2>/dev/null)" == "${packages[*]}" ]] && exit 0
uv venv --quiet --clear --no-project "$home"
uv pip install --quiet --python "$home/bin/python" "${packages[@]}"
echo "${packages[*]}" >"$home/installed"
