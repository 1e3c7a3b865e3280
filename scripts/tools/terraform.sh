#!/usr/bin/env bash
# The Terraform providers that the bridge serves (laid out as a mirror), and OpenTofu to compare plans with.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"

install_providers() {
    from_conda "$1/env" "${@:2}"
    ln -s env/plugins "$1/mirror"
}

packages=(
    terraform-provider-aws=6.46.0 terraform-provider-random=3.9.0 terraform-provider-tls=4.3.0 opentofu=1.11.5
    terraform-provider-helm=3.1.2 # the others speak protocol 5, and this one 6
    terraform-provider-local=2.9.0 # the bridge has no table for it
)
provide terraform install_providers "${packages[@]}"
