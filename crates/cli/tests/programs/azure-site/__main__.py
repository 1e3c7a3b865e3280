"""A static website, a network whose subnets are resources of their own, and a role assignment."""

import pulumi
from pulumi_azure_native import authorization, managedidentity, network, resources, storage

BLOB_READER = "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1"

group = resources.ResourceGroup("site", location="westeurope")
account = storage.StorageAccount(
    "Site-Pages", resource_group_name=group.name, kind="StorageV2", sku={"name": "Standard_LRS"}
)
in_account = {"resource_group_name": group.name, "account_name": account.name}

website = storage.StorageAccountStaticWebsite("site", index_document="index.html", **in_account)
storage.Blob(
    "index.html",
    container_name=website.container_name,
    source=pulumi.FileAsset("www/index.html"),
    content_type="text/html",
    **in_account,
)
releases = storage.BlobContainer("releases", **in_account)
bundle = storage.Blob("v1/site.zip", container_name=releases.name, source=pulumi.FileArchive("www"), **in_account)
signature = storage.list_storage_account_service_sas_output(
    canonicalized_resource=pulumi.Output.format("/blob/{0}/{1}", account.name, releases.name),
    resource="c",
    permissions="r",
    shared_access_expiry_time="2099-01-01",
    **in_account,
)

net = network.VirtualNetwork(
    "site", resource_group_name=group.name, address_space={"address_prefixes": ["10.0.0.0/16"]}, tags={"rev": "1"}
)
for index, name in enumerate(["front", "back"]):
    network.Subnet(
        name, resource_group_name=group.name, virtual_network_name=net.name, address_prefix=f"10.0.{index}.0/24"
    )

reader = managedidentity.UserAssignedIdentity("reader", resource_group_name=group.name, tags={"rev": "1"})
subscription = authorization.get_client_config().subscription_id
authorization.RoleAssignment(
    "reader",
    scope=account.id,
    principal_id=reader.principal_id,
    principal_type="ServicePrincipal",
    role_definition_id=f"/subscriptions/{subscription}/providers/Microsoft.Authorization/roleDefinitions/{BLOB_READER}",
)

pulumi.export("website", account.primary_endpoints.web)
pulumi.export("bundle", pulumi.Output.concat(bundle.url, "?", signature.service_sas_token))
