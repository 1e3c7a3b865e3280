name: website
description: Storage for the platform's website
runtime: yaml

resources:
  network:
    type: pulumi:pulumi:StackReference
    properties:
      name: ${pulumi.organization}/network/${pulumi.stack}
  database:
    type: pulumi:pulumi:StackReference
    properties:
      name: ${pulumi.organization}/database/${pulumi.stack}
  site:
    type: azure-native:storage:StorageAccount
    properties:
      resourceGroupName: ${network.outputs.groupName}
      kind: StorageV2
      sku: {name: Standard_LRS}
      tags:
        database: ${database.outputs.serverName}

outputs:
  accountName: ${site.name}
