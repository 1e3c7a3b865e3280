#!/usr/bin/env bash
# For the full tier: buildah, podman, and a registry for them to push to. The registry is Debian's, unpacked and not installed.
set -euo pipefail
[[ "${PURLIN_TEST_TIER:-default}" == full ]] || exit 0

home="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/images"
packages=(buildah=1.43.0 podman=5.8.2 netavark=1.17.2)

[[ "$(cat "$home/installed" 2>/dev/null)" == "${packages[*]}" ]] && exit 0
rm -rf "$home"
micromamba create --quiet --yes --prefix "$home/env" --channel conda-forge "${packages[@]}"

# Package lists of its own, so that this needs no root.
mkdir -p "$home/apt/lists/partial" "$home/apt/cache"
apt=(apt-get --quiet=2 -o "Dir::State::Lists=$home/apt/lists" -o "Dir::Cache=$home/apt/cache")
"${apt[@]}" update
(cd "$home/apt" && "${apt[@]}" download docker-registry)
dpkg-deb --extract "$home"/apt/docker-registry_*.deb "$home/registry"
rm -rf "$home/apt"
echo "${packages[*]}" >"$home/installed"
