#!/usr/bin/env bash
# For the full tier: the previous major versions of the Python SDKs for AWS.
set -euo pipefail
[[ "${PURLIN_TEST_TIER:-default}" == full ]] || exit 0

home="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/python-aws-6"
packages=(pulumi==3.272.0 pulumi-aws==6.83.0 pulumi-awsx==2.22.0)

[[ "$(cat "$home/installed" 2>/dev/null)" == "${packages[*]}" ]] && exit 0
uv venv --quiet --clear --no-project "$home"
UV_COMPILE_BYTECODE=0 uv pip install --quiet --python "$home/bin/python" "${packages[@]}"
echo "${packages[*]}" >"$home/installed"
