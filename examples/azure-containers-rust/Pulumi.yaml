name: azure-containers
description: A monitoring container group with its settings and data on file shares
runtime: rust
config:
  location: centralus
  mountFiles:
    type: boolean
    default: false
    description: Mount each settings share on a file path, which Azure cannot do
