"""A resource group and a storage account on Azure."""

import pulumi
from pulumi_azure_native import resources, storage

group = resources.ResourceGroup("app")

account = storage.StorageAccount(
    "files",
    resource_group_name=group.name,
    kind=storage.Kind.STORAGE_V2,
    sku={"name": storage.SkuName.STANDARD_LRS},
    minimum_tls_version=storage.MinimumTlsVersion.TLS1_2,
    allow_blob_public_access=False,
)

keys = storage.list_storage_account_keys_output(resource_group_name=group.name, account_name=account.name)

pulumi.export("accountName", account.name)
pulumi.export("accountKey", pulumi.Output.secret(keys.keys[0].value))
