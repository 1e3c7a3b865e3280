#!/usr/bin/env bash
# Installs Microsoft's clients, in the releases nearest to the API versions of azure-native 3.x.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"

requirements=(
    azure-core==1.41.0
    azure-mgmt-appcontainers==4.0.0b1
    azure-mgmt-authorization==4.0.0
    azure-mgmt-compute==34.1.0
    azure-mgmt-containerinstance==10.2.0b1
    azure-mgmt-containerregistry==14.0.0
    azure-mgmt-containerservice==40.1.0
    azure-mgmt-core==1.6.0
    azure-mgmt-keyvault==11.0.0
    azure-mgmt-loganalytics==13.0.0b7
    azure-mgmt-msi==7.0.0
    azure-mgmt-network==28.1.0
    azure-mgmt-resource==23.4.0
    azure-mgmt-sql==4.0.0b22
    azure-mgmt-storage==22.2.0
    azure-mgmt-web==10.1.0
    azure-storage-blob==12.26.0
)
provide microsoft-clients from_pypi_uncompiled "${requirements[@]}"
