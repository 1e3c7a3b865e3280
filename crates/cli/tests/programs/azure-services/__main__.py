"""The usual resources of web, sql, keyvault, app, containerregistry, operationalinsights, compute and network."""

import base64

import pulumi
from pulumi_azure_native import (
    app,
    authorization,
    compute,
    containerregistry,
    keyvault,
    network,
    operationalinsights,
    resources,
    sql,
    web,
)

PASSWORD = "Example-only-4-rehearsal"

me = authorization.get_client_config()
group = resources.ResourceGroup("services")
here = {"resource_group_name": group.name}

server = sql.Server("Orders", administrator_login="operator", administrator_login_password=PASSWORD, **here)
database = sql.Database("orders", server_name=server.name, sku={"name": "S0"}, **here)
sql.FirewallRule("azure", server_name=server.name, start_ip_address="0.0.0.0", end_ip_address="0.0.0.0", **here)
connection = pulumi.Output.format(
    "Server={0};Database={1};Password={2}", server.fully_qualified_domain_name, database.name, PASSWORD
)

plan = web.AppServicePlan("shop", kind="linux", reserved=True, sku={"name": "B1", "tier": "Basic"}, **here)
shop = web.WebApp(
    "shop",
    server_farm_id=plan.id,
    https_only=True,
    identity={"type": web.ManagedServiceIdentityType.SYSTEM_ASSIGNED},
    site_config={
        "linux_fx_version": "PYTHON|3.12",
        "connection_strings": [{"name": "orders", "type": "SQLAzure", "connection_string": connection}],
    },
    **here,
)
web.WebAppSlot("staging", name=shop.name, slot="staging", server_farm_id=plan.id, **here)

vault = keyvault.Vault(
    "shop_secrets",
    properties={"tenant_id": me.tenant_id, "sku": {"family": "A", "name": "standard"}, "access_policies": []},
    **here,
)
keyvault.AccessPolicy(
    "shop",
    vault_name=vault.name,
    policy={"tenant_id": me.tenant_id, "object_id": shop.identity.principal_id, "permissions": {"secrets": ["get"]}},
    **here,
)
secret = keyvault.Secret("db-password", vault_name=vault.name, properties={"value": PASSWORD}, **here)
web.WebAppApplicationSettings("shop", name=shop.name, properties={"SECRET_URI": secret.properties.secret_uri}, **here)

registry = containerregistry.Registry("shop-images", sku={"name": "Basic"}, admin_user_enabled=True, **here)
login = containerregistry.list_registry_credentials_output(registry_name=registry.name, **here)
logs = operationalinsights.Workspace("logs", sku={"name": "PerGB2018"}, retention_in_days=30, **here)
log_keys = operationalinsights.get_shared_keys_output(workspace_name=logs.name, **here)
environment = app.ManagedEnvironment(
    "apps",
    app_logs_configuration={
        "destination": "log-analytics",
        "log_analytics_configuration": {"customer_id": logs.customer_id, "shared_key": log_keys.primary_shared_key},
    },
    **here,
)
api = app.ContainerApp(
    "API",
    managed_environment_id=environment.id,
    configuration={
        "ingress": {"external": True, "target_port": 80},
        "registries": [{"server": registry.login_server, "username": login.username, "password_secret_ref": "pull"}],
        "secrets": [{"name": "pull", "value": login.passwords[0].value}],
    },
    template={"containers": [{"name": "api", "image": pulumi.Output.concat(registry.login_server, "/api:1")}]},
    **here,
)

ssh = {"source_address_prefix": "*", "source_port_range": "*", "destination_address_prefix": "*"}
firewall = network.NetworkSecurityGroup(
    "jump",
    security_rules=[
        {
            "name": "ssh",
            "priority": 100,
            "access": "Allow",
            "direction": "Inbound",
            "protocol": "Tcp",
            "destination_port_range": "22",
            **ssh,
        }
    ],
    **here,
)
net = network.VirtualNetwork(
    "jump",
    address_space={"address_prefixes": ["10.1.0.0/16"]},
    subnets=[{"name": "default", "address_prefix": "10.1.0.0/24", "network_security_group": {"id": firewall.id}}],
    **here,
)
address = network.PublicIPAddress("jump", sku={"name": "Standard"}, public_ip_allocation_method="Static", **here)
card = network.NetworkInterface(
    "jump",
    ip_configurations=[{"name": "main", "subnet": {"id": net.subnets[0].id}, "public_ip_address": {"id": address.id}}],
    **here,
)
disk = compute.Disk("data", disk_size_gb=64, creation_data={"create_option": "Empty"}, **here)
machine = compute.VirtualMachine(
    "jump",
    hardware_profile={"vm_size": "Standard_B2s"},
    network_profile={"network_interfaces": [{"id": card.id}]},
    os_profile={
        "computer_name": "jump",
        "admin_username": "operator",
        "admin_password": PASSWORD,
        "custom_data": base64.b64encode(b"#!/bin/sh\n").decode(),
    },
    storage_profile={
        "image_reference": {
            "publisher": "Canonical",
            "offer": "ubuntu-24_04-lts",
            "sku": "server",
            "version": "latest",
        },
        "os_disk": {"create_option": "FromImage", "delete_option": "Delete"},
        "data_disks": [{"lun": 0, "create_option": "Attach", "managed_disk": {"id": disk.id}}],
    },
    **here,
)
compute.VirtualMachineExtension(
    "setup",
    vm_name=machine.name,
    publisher="Microsoft.Azure.Extensions",
    type="CustomScript",
    type_handler_version="2.1",
    protected_settings={"commandToExecute": f"setup {PASSWORD}"},
    **here,
)

pulumi.export("shop", shop.default_host_name)
pulumi.export("api", api.configuration.ingress.fqdn)
pulumi.export("jump", address.ip_address)
pulumi.export("registryPassword", login.passwords[0].value)
