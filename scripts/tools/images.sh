#!/usr/bin/env bash
# For the full tier: buildah, podman, and a registry for them to push to. The registry is Debian's, unpacked and not installed.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"
only_in_full_tier

install_images() {
    local home="$1"
    from_conda "$home/env" "${@:2}"

    # Package lists of its own, so that this needs no root.
    mkdir -p "$home/apt/lists/partial" "$home/apt/cache"
    local apt=(apt-get --quiet=2 -o "Dir::State::Lists=$home/apt/lists" -o "Dir::Cache=$home/apt/cache")
    "${apt[@]}" update
    (cd "$home/apt" && "${apt[@]}" download docker-registry)
    dpkg-deb --extract "$home"/apt/docker-registry_*.deb "$home/registry"
    rm -rf "$home/apt"
}

provide images install_images buildah=1.43.0 podman=5.8.2 netavark=1.17.2
