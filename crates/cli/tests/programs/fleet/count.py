"""Prints the names of the fleet's machines, interfaces, disks and blobs, as Microsoft's clients list them."""

import json
import sys

from azure.core.pipeline.policies import SansIOHTTPPolicy
from azure.mgmt.compute import ComputeManagementClient
from azure.mgmt.network import NetworkManagementClient
from azure.mgmt.storage import StorageManagementClient
from azure.storage.blob import ContainerClient


class AnyToken(SansIOHTTPPolicy):
    def on_request(self, request):
        request.http_request.headers["Authorization"] = "Bearer any"


endpoint, subscription = sys.argv[1:]
compute, network, storage = (
    client(object(), subscription, base_url=endpoint, authentication_policy=AnyToken())
    for client in (ComputeManagementClient, NetworkManagementClient, StorageManagementClient)
)
account = storage.storage_accounts.get_properties("compute", "disks")
key = storage.storage_accounts.list_keys("compute", "disks").keys[0].value
blobs = ContainerClient(account.primary_endpoints.blob, "vhds", {"account_name": "disks", "account_key": key})

lists = [
    compute.virtual_machines.list_all(),
    compute.disks.list(),
    network.network_interfaces.list_all(),
    blobs.list_blobs(),
]
print(json.dumps([item.name for items in lists for item in items]))
