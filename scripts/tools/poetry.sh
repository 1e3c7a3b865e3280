#!/usr/bin/env bash
# For the full tier: installs Poetry, as `poetry/bin/poetry`.
set -euo pipefail
[[ "${PURLIN_TEST_TIER:-default}" == full ]] || exit 0

home="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/poetry"
wanted=poetry==2.2.1

[[ "$(cat "$home/installed" 2>/dev/null)" == "$wanted" ]] && exit 0
rm -rf "$home"
uv venv --quiet --no-project --python python3 "$home/venv"
uv pip install --quiet --python "$home/venv/bin/python" "$wanted"
mkdir "$home/bin"
ln -s ../venv/bin/poetry "$home/bin/poetry"
echo "$wanted" >"$home/installed"
