#!/usr/bin/env bash
# The Terraform providers that the bridge serves (laid out as a mirror), and OpenTofu to compare plans with.
set -euo pipefail

home="${PURLIN_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/purlin-test-tools}/terraform"
packages=(
    terraform-provider-aws=6.46.0 terraform-provider-random=3.9.0 terraform-provider-tls=4.3.0 opentofu=1.11.5
    terraform-provider-helm=3.1.2 # the others speak protocol 5, and this one 6
    terraform-provider-local=2.9.0 # the bridge has no table for it
)

[[ "$(cat "$home/installed" 2>/dev/null)" == "${packages[*]}" ]] && exit 0
rm -rf "$home"
micromamba create --quiet --yes --prefix "$home/env" --channel conda-forge "${packages[@]}"
ln -s env/plugins "$home/mirror"
echo "${packages[*]}" >"$home/installed"
