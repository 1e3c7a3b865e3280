name: template
description: A storage account on Azure, in Rust
runtime: rust
config:
  azure-native:location: westus2
