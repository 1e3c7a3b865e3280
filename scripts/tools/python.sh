#!/usr/bin/env bash
# Installs the Python environments that tests run Pulumi programs in, one virtualenv per SDK generation.
set -euo pipefail
source "$(dirname "$0")/../installers.sh"

provide python/current from_pypi_uncompiled pulumi==3.272.0 pulumi-azure-native==3.29.0
provide python/azure-2.64.1 from_pypi_uncompiled pulumi==3.134.1 pulumi-azure-native==2.64.1
provide python/azure-2.64.0 from_pypi_uncompiled pulumi==3.134.1 pulumi-azure-native==2.64.0
# 1.x imports pkg_resources without declaring it, and setuptools 81 dropped that module.
provide python/azure-1.103.0 from_pypi_uncompiled pulumi==3.272.0 pulumi-azure-native==1.103.0 setuptools==80.9.0
