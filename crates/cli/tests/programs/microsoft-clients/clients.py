"""Creates, reads, lists and deletes each case with Microsoft's clients, and prints how many values it checked."""

import importlib
import os

from azure.core.credentials import AccessToken
from azure.core.exceptions import ResourceNotFoundError
from azure.core.pipeline.policies import HeadersPolicy
from cases import CASES, SUBSCRIPTION, read

CLIENTS = {
    "app": "appcontainers.ContainerAppsAPIClient",
    "authorization": "authorization.v2022_04_01.AuthorizationManagementClient",
    "compute": "compute.ComputeManagementClient",
    "containerinstance": "containerinstance.ContainerInstanceManagementClient",
    "containerregistry": "containerregistry.v2024_11_01_preview.ContainerRegistryManagementClient",
    "containerservice": "containerservice.ContainerServiceClient",
    "keyvault": "keyvault.v2024_11_01.KeyVaultManagementClient",
    "managedidentity": "msi.v2023_01_31.ManagedServiceIdentityClient",
    "network": "network.NetworkManagementClient",
    "operationalinsights": "loganalytics.LogAnalyticsManagementClient",
    "resources": "resource.resources.v2024_07_01.ResourceManagementClient",
    "sql": "sql.SqlManagementClient",
    "storage": "storage.v2024_01_01.StorageManagementClient",
    "templatespecs": "resource.templatespecs.v2022_02_01.TemplateSpecsClient",
    "web": "web.WebSiteManagementClient",
}


class Credential:
    def get_token(self, *scopes, **options):
        return AccessToken("token", 2**32)


def method(case, *verbs):
    """The case's operation. A long-running one is followed to its end."""
    module, _, name = CLIENTS[case.client or case.namespace].rpartition(".")
    client = getattr(importlib.import_module(f"azure.mgmt.{module}"), name)(
        Credential(),
        SUBSCRIPTION,
        base_url=os.environ["ARM_METADATA_HOSTNAME"],
        # The usual policy refuses to send a token over plain HTTP.
        authentication_policy=HeadersPolicy({"Authorization": "Bearer token"}),
        polling_interval=0.01,
    )
    # One client keeps the operations on a single object in a group of their own.
    for group in filter(None, (getattr(client, it, None) for it in (case.operations, case.operations[:-1]))):
        for verb in verbs:
            if begin := getattr(group, f"begin_{verb}", None):
                return lambda *arguments: begin(*arguments).result()
            if plain := getattr(group, verb, None):
                return plain
    raise LookupError(f"{case.type}: no operation {verbs}")


def listed(case):
    *parent, name = case.url.values()
    return [it for it in method(case, case.lister)(*parent) if it.name == name]


checked = 0
for case in CASES:
    body = {key: value for key, value in (case.body | case.client_form).items() if value is not None}
    created = method(case, "create_or_update", "create")(*case.url.values(), body)
    (in_list,) = listed(case)
    for path, expected in case.reads.items():
        for result in (created, method(case, "get_properties", "get")(*case.url.values()), in_list):
            assert read(result, path) == expected, f"{case.type}: {path} is {read(result, path)!r}"
        checked += 1

for case in reversed(CASES):
    method(case, "delete")(*case.url.values())
    assert not listed(case), f"{case.type} is still listed"
    try:
        method(case, "get_properties", "get")(*case.url.values())
    except ResourceNotFoundError:
        continue
    raise AssertionError(f"{case.type} is still there")

print(checked)
