// A resource group and a storage account on Azure.

import * as resources from "@pulumi/azure-native/resources";
import * as storage from "@pulumi/azure-native/storage";
import * as pulumi from "@pulumi/pulumi";

const group = new resources.ResourceGroup("app");

const account = new storage.StorageAccount("files", {
  resourceGroupName: group.name,
  kind: storage.Kind.StorageV2,
  sku: { name: storage.SkuName.Standard_LRS },
  minimumTlsVersion: storage.MinimumTlsVersion.TLS1_2,
  allowBlobPublicAccess: false,
});

const keys = storage.listStorageAccountKeysOutput({
  resourceGroupName: group.name,
  accountName: account.name,
});

export const accountName = account.name;
export const accountKey = pulumi.secret(keys.keys[0].value);
