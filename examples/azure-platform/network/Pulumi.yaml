name: network
description: The platform's resource group and virtual network
runtime: yaml
config:
  addressSpace: {type: string, default: 10.0.0.0/16, description: The network's addresses}

resources:
  platform:
    type: azure-native:resources:ResourceGroup
  network:
    type: azure-native:network:VirtualNetwork
    properties:
      resourceGroupName: ${platform.name}
      addressSpace:
        addressPrefixes: ["${addressSpace}"]

outputs:
  groupName: ${platform.name}
  networkId: ${network.id}
