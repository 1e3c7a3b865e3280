name: template
description: A storage account on Azure, in YAML
runtime: yaml
config:
  azure-native:location: westus2

resources:
  app:
    type: azure-native:resources:ResourceGroup
  files:
    type: azure-native:storage:StorageAccount
    properties:
      resourceGroupName: ${app.name}
      kind: StorageV2
      sku:
        name: Standard_LRS
      minimumTlsVersion: TLS1_2
      allowBlobPublicAccess: false

variables:
  keys:
    fn::azure-native:storage:listStorageAccountKeys:
      resourceGroupName: ${app.name}
      accountName: ${files.name}

outputs:
  accountName: ${files.name}
  accountKey:
    fn::secret: ${keys.keys[0].value}
