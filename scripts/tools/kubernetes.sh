#!/usr/bin/env bash
# The control plane that the sandbox runs and kubectl (`kubernetes/bin`), both major versions of Helm
# (`kubernetes/helm3/bin`, `kubernetes/helm4/bin`), and the Python SDKs that programs for a cluster import
# (`python-kubernetes`).
set -euo pipefail

tools="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}"

home="$tools/kubernetes"
control_plane=(etcd=3.4.16 kubernetes-server=1.34.3 kubernetes-client=1.34.3)
helms=(3.19.0 4.2.0)
if [[ "$(cat "$home/installed" 2>/dev/null)" != "${control_plane[*]} ${helms[*]}" ]]; then
    rm -rf "$home"
    micromamba create --quiet --yes --prefix "$home" --channel conda-forge "${control_plane[@]}"
    for version in "${helms[@]}"; do
        micromamba create --quiet --yes --prefix "$home/helm${version%%.*}" --channel conda-forge "kubernetes-helm=$version"
    done
    echo "${control_plane[*]} ${helms[*]}" >"$home/installed"
fi

home="$tools/python-kubernetes"
packages=(pulumi==3.272.0 pulumi-kubernetes==4.34.2 pulumi-eks==4.4.0 pulumi-aws==7.31.0 pulumi-awsx==3.6.0)
if [[ "$(cat "$home/installed" 2>/dev/null)" != "${packages[*]}" ]]; then
    uv venv --quiet --clear --no-project "$home"
    UV_COMPILE_BYTECODE=0 uv pip install --quiet --python "$home/bin/python" "${packages[@]}"
    echo "${packages[*]}" >"$home/installed"
fi
