name: template
description: A storage account on Azure, in TypeScript
runtime: nodejs
config:
  azure-native:location: westus2
