#!/usr/bin/env bash
# Installs uv, which the other scripts use, and the Python linters.
set -euo pipefail

tools="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/basics"
requirements=(uv==0.13.15 ruff==0.17.8 mypy==2.5.0)

if [[ "$(cat "$tools/.requirements" 2>/dev/null)" == "${requirements[*]}" ]]; then
    exit
fi
echo "Installing ${requirements[*]} into $tools" >&2
rm -rf "$tools"
python3 -m venv "$tools/venv"
"$tools/venv/bin/pip" install --quiet "${requirements[@]}"
# Only these go on PATH: the virtualenv's own python must not hide the machine's.
mkdir "$tools/bin"
for program in uv ruff mypy; do
    ln -s "../venv/bin/$program" "$tools/bin/$program"
done
echo "${requirements[*]}" >"$tools/.requirements"
