# Sourced by the other scripts: says where the test tools live, and puts uv and the linters on PATH.
export PURLIN_TEST_TOOLS="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}"
export PATH="$PURLIN_TEST_TOOLS/basics/bin:$PATH"
