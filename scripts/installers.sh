# Sourced by the scripts in scripts/tools.
source "$(dirname "${BASH_SOURCE[0]}")/environment.sh"

# provide FOLDER INSTALLER ARGUMENT...
# Fills a folder of the test tools by running `INSTALLER PATH ARGUMENT...`, unless these arguments have filled it before.
provide() {
    local home="$PURLIN_TEST_TOOLS/$1" installer="$2"
    shift 2
    [[ "$(cat "$home/installed" 2>/dev/null)" != "$*" ]] || return 0
    echo "Installing $* into $home" >&2
    rm -rf "$home"
    mkdir -p "$(dirname "$home")"
    "$installer" "$home" "$@"
    # The stamp is written last, so an interrupted install is redone.
    echo "$*" >"$home/installed"
}

only_in_full_tier() {
    [[ "${PURLIN_TEST_TIER:-default}" == full ]] || exit 0
}

from_conda() {
    micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:2}"
}

from_npm() {
    mkdir -p "$1"
    npm install --prefix "$1" --no-audit --no-fund --ignore-scripts --loglevel=error "${@:2}"
}

from_pypi() {
    uv venv --quiet --no-project --python python3 "$1"
    uv pip install --quiet --python "$1/bin/python" "${@:2}"
}

# A cloud's SDK has tens of thousands of modules, and a program imports a few dozen.
from_pypi_uncompiled() {
    UV_COMPILE_BYTECODE=0 from_pypi "$@"
}

# expose FOLDER PROGRAM...
# Links programs of FOLDER/venv into FOLDER/bin, which can go on PATH without hiding the machine's python.
expose() {
    mkdir "$1/bin"
    for program in "${@:2}"; do
        ln -s "../venv/bin/$program" "$1/bin/$program"
    done
}
