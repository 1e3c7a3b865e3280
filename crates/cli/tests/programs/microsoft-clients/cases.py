"""Resources that are made twice from the same input: through Pulumi's SDK and purlin, and by Microsoft's client.

Both libraries take the same snake_case names, and each turns them into JSON in its own way. Where one of them fills
in a default that the other lacks, the input states the value. A case comes after those that it refers to.
"""

import os
from dataclasses import dataclass, field

SUBSCRIPTION = os.environ["ARM_SUBSCRIPTION_ID"]
TENANT = os.environ["ARM_TENANT_ID"]
GROUP = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/parity"
IDENTITY = f"{GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/robot"
SUBNET = f"{GROUP}/providers/Microsoft.Network/virtualNetworks/net/subnets/front"
ROLE = "5f2b7a7e-0d0c-4c59-8a3e-7c1d2f6b9a10"
PRINCIPAL = "0b1c2d3e-4f50-4617-8829-3a4b5c6d7e8f"
HERE = {"location": "westeurope"}


@dataclass
class Case:
    type: str
    """The namespace and class in Pulumi's SDK."""
    operations: str
    """The group of operations on Microsoft's client."""
    url: dict
    """The inputs that go into the URL, in its order."""
    body: dict
    reads: dict
    """Values that both libraries must read back, by their dotted path."""
    lister: str = "list_by_resource_group"
    client_form: dict = field(default_factory=dict)
    """Inputs that Microsoft's client takes in another form than Pulumi's SDK. None removes one."""
    client: str = ""
    """Microsoft's client, where the namespace has more than one."""

    @property
    def namespace(self):
        return self.type.partition(".")[0]


def in_group(**names):
    return {"resource_group_name": "parity", **names}


RESOURCES = [
    Case(
        "resources.ResourceGroup",
        "resource_groups",
        in_group(),
        {**HERE, "tags": {"cost_centre": "42"}},
        {"tags.cost_centre": "42", "properties.provisioning_state": "Succeeded"},
        lister="list",
    ),
    Case(
        "resources.TemplateSpec",
        "template_specs",
        in_group(template_spec_name="baseline"),
        {**HERE, "display_name": "Baseline", "metadata": {"owner_name": {"keptAsIs": [1]}}},
        {"display_name": "Baseline", "metadata": {"owner_name": {"keptAsIs": [1]}}},
        client="templatespecs",
    ),
]

IDENTITIES = [
    Case(
        "managedidentity.UserAssignedIdentity",
        "user_assigned_identities",
        in_group(resource_name_="robot"),
        {**HERE, "tags": {"team": "web"}},
        {"tenant_id": TENANT, "tags.team": "web"},
    ),
    Case(
        "managedidentity.FederatedIdentityCredential",
        "federated_identity_credentials",
        in_group(resource_name_="robot", federated_identity_credential_resource_name="builds"),
        {"issuer": "https://issuer.example.com", "subject": "repo:main", "audiences": ["api://AzureADTokenExchange"]},
        {"subject": "repo:main", "audiences.0": "api://AzureADTokenExchange"},
        lister="list",
    ),
    Case(
        "authorization.RoleDefinition",
        "role_definitions",
        {"scope": GROUP, "role_definition_id": ROLE},
        {
            "role_name": "Restarter",
            "role_type": "CustomRole",
            "assignable_scopes": [GROUP],
            "permissions": [{"actions": ["Microsoft.Web/sites/restart/action"], "not_data_actions": ["*"]}],
        },
        {"role_name": "Restarter", "role_type": "CustomRole", "permissions.0.not_data_actions": ["*"]},
        lister="list",
    ),
    Case(
        "authorization.RoleAssignment",
        "role_assignments",
        {"scope": GROUP, "role_assignment_name": "9d8c7b6a-5f4e-4d3c-8b2a-190817263544"},
        {
            "principal_id": PRINCIPAL,
            "principal_type": "ServicePrincipal",
            "role_definition_id": f"{GROUP}/providers/Microsoft.Authorization/roleDefinitions/{ROLE}",
        },
        {"principal_id": PRINCIPAL, "scope": GROUP},
        lister="list_for_scope",
    ),
]

STORAGE = [
    Case(
        "storage.StorageAccount",
        "storage_accounts",
        in_group(account_name="paritydata"),
        {
            **HERE,
            "kind": "StorageV2",
            "sku": {"name": "Standard_LRS"},
            "enable_https_traffic_only": True,
            "network_rule_set": {
                "bypass": "AzureServices",
                "default_action": "Deny",
                "ip_rules": [{"i_p_address_or_range": "203.0.113.0/24", "action": "Allow"}],
            },
            "identity": {"type": "UserAssigned", "user_assigned_identities": [IDENTITY]},
        },
        {
            "enable_https_traffic_only": True,
            "network_rule_set.default_action": "Deny",
            "status_of_primary": "available",
        },
        client_form={
            "identity": {"type": "UserAssigned", "user_assigned_identities": {IDENTITY: {}}},
            "network_rule_set": {
                "bypass": "AzureServices",
                "default_action": "Deny",
                "ip_rules": [{"ip_address_or_range": "203.0.113.0/24", "action": "Allow"}],
            },
        },
    ),
    Case(
        "storage.FileShare",
        "file_shares",
        in_group(account_name="paritydata", share_name="settings"),
        {"share_quota": 5, "access_tier": "Cool", "metadata": {"kept_by": "ops"}},
        {"share_quota": 5, "access_tier": "Cool"},
        lister="list",
    ),
]

CONTAINER = {
    "name": "proxy",
    "image": "nginx",
    "ports": [{"port": 80, "protocol": "TCP"}],
    "resources": {"requests": {"cpu": 1, "memory_in_gb": 1.5}},
    "environment_variables": [{"name": "MODE", "value": "edge"}, {"name": "KEY", "secure_value": "hunter2"}],
    "liveness_probe": {"http_get": {"path": "/", "port": 80}, "period_seconds": 10},
}

CONTAINERS = [
    Case(
        "containerinstance.ContainerGroup",
        "container_groups",
        in_group(container_group_name="edge"),
        {
            **HERE,
            "os_type": "Linux",
            "containers": [{**CONTAINER, "volume_mounts": [{"name": "cache", "mount_path": "/var/cache/nginx"}]}],
            "volumes": [{"name": "cache", "empty_dir": {}}],
            "ip_address": {
                "type": "Public",
                "ports": [{"port": 80}],
                "auto_generated_domain_name_label_scope": "Unsecure",
            },
        },
        {"containers.0.resources.requests.memory_in_gb": 1.5, "containers.0.image": "nginx", "os_type": "Linux"},
    ),
    Case(
        "containerinstance.ContainerGroupProfile",
        "container_group_profiles",
        in_group(container_group_profile_name="standard"),
        {**HERE, "os_type": "Linux", "containers": [CONTAINER], "restart_policy": "Never"},
        {"containers.0.liveness_probe.http_get.port": 80, "restart_policy": "Never"},
    ),
    Case(
        "containerregistry.Registry",
        "registries",
        in_group(registry_name="parityimages"),
        {
            **HERE,
            "sku": {"name": "Premium"},
            "admin_user_enabled": True,
            "anonymous_pull_enabled": False,
            "network_rule_bypass_options": "AzureServices",
            "public_network_access": "Enabled",
            "zone_redundancy": "Disabled",
            "policies": {"retention_policy": {"days": 30, "status": "enabled"}},
        },
        {"admin_user_enabled": True, "policies.retention_policy.days": 30, "sku.name": "Premium"},
    ),
    Case(
        "containerregistry.Webhook",
        "webhooks",
        in_group(registry_name="parityimages", webhook_name="onpush"),
        {
            **HERE,
            "actions": ["push"],
            "service_uri": "https://hooks.example.com",
            "scope": "web:*",
            "status": "enabled",
        },
        {"actions": ["push"], "scope": "web:*"},
        lister="list",
    ),
]

POOL = {
    "count": 2,
    "vm_size": "Standard_D2s_v5",
    "os_disk_size_gb": 64,
    "os_type": "Linux",
    "scale_down_mode": "Delete",
}
POOL |= {"scale_set_priority": "Regular", "scale_set_eviction_policy": "Delete", "spot_max_price": -1}

KUBERNETES = [
    Case(
        "containerservice.ManagedCluster",
        "managed_clusters",
        in_group(resource_name_="cluster"),
        {
            **HERE,
            "dns_prefix": "parity",
            "enable_rbac": True,
            "identity": {"type": "SystemAssigned"},
            "agent_pool_profiles": [{"name": "system", "mode": "System", **POOL}],
            "auto_scaler_profile": {"scan_interval": "20s", "max_graceful_termination_sec": "300"},
            "addon_profiles": {"azurepolicy": {"enabled": True, "config": {"log_level": "2"}}},
        },
        {"auto_scaler_profile.scan_interval": "20s", "node_resource_group": "MC_parity_cluster_westeurope"},
    ),
    Case(
        "containerservice.AgentPool",
        "agent_pools",
        in_group(resource_name_="cluster", agent_pool_name="work"),
        {**POOL, "mode": "User", "type": "VirtualMachineScaleSets", "node_labels": {"work_kind": "batch"}},
        {"os_disk_size_gb": 64, "node_labels.work_kind": "batch"},
        lister="list",
        client_form={"type": None, "type_properties_type": "VirtualMachineScaleSets"},
    ),
]

MACHINES = [
    Case(
        "network.VirtualNetwork",
        "virtual_networks",
        in_group(virtual_network_name="net"),
        {
            **HERE,
            "address_space": {"address_prefixes": ["10.1.0.0/16"]},
            "dhcp_options": {"dns_servers": ["10.1.0.4"]},
            "enable_ddos_protection": False,
            "enable_vm_protection": False,
        },
        {"address_space.address_prefixes": ["10.1.0.0/16"], "provisioning_state": "Succeeded"},
        lister="list",
    ),
    Case(
        "network.Subnet",
        "subnets",
        in_group(virtual_network_name="net", subnet_name="front"),
        {
            "address_prefix": "10.1.1.0/24",
            "service_endpoints": [{"service": "Microsoft.Storage"}],
            "private_endpoint_network_policies": "Disabled",
            "private_link_service_network_policies": "Enabled",
        },
        {"address_prefix": "10.1.1.0/24", "service_endpoints.0.service": "Microsoft.Storage"},
        lister="list",
    ),
    Case(
        "network.NetworkInterface",
        "network_interfaces",
        in_group(network_interface_name="nic"),
        {
            **HERE,
            "enable_ip_forwarding": True,
            "ip_configurations": [
                {
                    "name": "first",
                    "private_ip_allocation_method": "Static",
                    "private_ip_address": "10.1.1.10",
                    "subnet": {
                        "id": SUBNET,
                        "private_endpoint_network_policies": "Disabled",
                        "private_link_service_network_policies": "Enabled",
                    },
                }
            ],
        },
        {"ip_configurations.0.private_ip_address": "10.1.1.10", "enable_ip_forwarding": True},
        lister="list",
    ),
    Case(
        "compute.Disk",
        "disks",
        in_group(disk_name="data"),
        {
            **HERE,
            "creation_data": {"create_option": "Empty"},
            "disk_size_gb": 32,
            "disk_m_bps_read_write": 125,
            "sku": {"name": "PremiumV2_LRS"},
        },
        {"disk_size_gb": 32, "disk_m_bps_read_write": 125, "disk_state": "Unattached"},
    ),
    Case(
        "compute.VirtualMachine",
        "virtual_machines",
        in_group(vm_name="worker"),
        {
            **HERE,
            "hardware_profile": {"vm_size": "Standard_D2s_v5"},
            "os_profile": {"computer_name": "worker", "admin_username": "ops", "admin_password": "Hunter2-hunter2"},
            "storage_profile": {
                "image_reference": {"publisher": "Debian", "offer": "debian-12", "sku": "12", "version": "latest"},
                "os_disk": {"create_option": "FromImage", "delete_option": "Delete"},
            },
            "network_profile": {
                "network_interfaces": [
                    {"id": f"{GROUP}/providers/Microsoft.Network/networkInterfaces/nic", "primary": True}
                ]
            },
        },
        {"network_profile.network_interfaces.0.primary": True, "os_profile.admin_password": None},
        lister="list",
    ),
]

APPLICATIONS = [
    Case(
        "web.AppServicePlan",
        "app_service_plans",
        in_group(name="plan"),
        {
            **HERE,
            "kind": "linux",
            "sku": {"name": "B1", "tier": "Basic"},
            **{"reserved": True, "per_site_scaling": False, "is_xenon": False, "hyper_v": False},
            "zone_redundant": False,
        },
        {"reserved": True, "sku.tier": "Basic"},
    ),
    Case(
        "web.WebApp",
        "web_apps",
        in_group(name="parity-site"),
        {
            **HERE,
            "server_farm_id": f"{GROUP}/providers/Microsoft.Web/serverfarms/plan",
            "https_only": True,
            "site_config": {
                "app_settings": [{"name": "MODE", "value": "live"}],
                "linux_fx_version": "PYTHON|3.12",
                **{"net_framework_version": "v4.6", "local_my_sql_enabled": False, "http20_enabled": True},
                "http20_proxy_flag": 0,
            },
            **{"reserved": True, "is_xenon": False, "hyper_v": False, "scm_site_also_stopped": False},
            "client_affinity_enabled": False,
        },
        {"https_only": True, "state": "Running"},
    ),
    Case(
        "app.ManagedEnvironment",
        "managed_environments",
        in_group(environment_name="apps"),
        {
            **HERE,
            "workload_profiles": [
                {"name": "Consumption", "workload_profile_type": "Consumption", "enable_fips": False}
            ],
        },
        {"workload_profiles.0.workload_profile_type": "Consumption"},
    ),
    Case(
        "app.ContainerApp",
        "container_apps",
        in_group(container_app_name="api"),
        {
            **HERE,
            "environment_id": f"{GROUP}/providers/Microsoft.App/managedEnvironments/apps",
            "configuration": {
                "active_revisions_mode": "Single",
                "ingress": {"external": True, "target_port": 80, "transport": "auto", "allow_insecure": False},
                "secrets": [{"name": "key", "value": "hunter2"}],
            },
            "template": {"containers": [{"name": "api", "image": "nginx", "resources": {"cpu": 0.5, "memory": "1Gi"}}]},
        },
        {"template.containers.0.resources.cpu": 0.5, "configuration.secrets.0.name": "key"},
    ),
]

DATA = [
    Case(
        "keyvault.Vault",
        "vaults",
        in_group(vault_name="parity-vault"),
        {
            **HERE,
            "properties": {
                "tenant_id": TENANT,
                "sku": {"family": "A", "name": "standard"},
                "access_policies": [{"tenant_id": TENANT, "object_id": PRINCIPAL, "permissions": {"secrets": ["get"]}}],
                **{"enable_soft_delete": True, "soft_delete_retention_in_days": 7, "enable_rbac_authorization": False},
                "public_network_access": "enabled",
            },
        },
        {"properties.access_policies.0.permissions.secrets": ["get"], "properties.soft_delete_retention_in_days": 7},
    ),
    Case(
        "keyvault.ManagedHsm",
        "managed_hsms",
        in_group(name="parity-hsm"),
        {
            **HERE,
            "sku": {"family": "B", "name": "Standard_B1"},
            "properties": {
                "tenant_id": TENANT,
                "initial_admin_object_ids": [PRINCIPAL],
                **{"enable_soft_delete": True, "soft_delete_retention_in_days": 7, "enable_purge_protection": False},
                "public_network_access": "Enabled",
            },
        },
        {"properties.initial_admin_object_ids": [PRINCIPAL], "sku.name": "Standard_B1"},
    ),
    Case(
        "operationalinsights.Workspace",
        "workspaces",
        in_group(workspace_name="logs"),
        {
            **HERE,
            "sku": {"name": "PerGB2018"},
            "retention_in_days": 30,
            "workspace_capping": {"daily_quota_gb": 0.5},
            **{"public_network_access_for_ingestion": "Enabled", "public_network_access_for_query": "Enabled"},
        },
        {"retention_in_days": 30, "workspace_capping.daily_quota_gb": 0.5},
    ),
    Case(
        "operationalinsights.DataExport",
        "data_exports",
        in_group(workspace_name="logs", data_export_name="archive"),
        {
            "table_names": ["Heartbeat"],
            "resource_id": f"{GROUP}/providers/Microsoft.Storage/storageAccounts/paritydata",
            "event_hub_name": "all",
        },
        {"table_names": ["Heartbeat"], "event_hub_name": "all"},
        lister="list_by_workspace",
    ),
    Case(
        "sql.Server",
        "servers",
        in_group(server_name="parity-sql"),
        {**HERE, "administrator_login": "ops", "administrator_login_password": "Hunter2-hunter2", "version": "12.0"},
        {"administrator_login": "ops", "version": "12.0"},
    ),
    Case(
        "sql.Database",
        "databases",
        in_group(server_name="parity-sql", database_name="orders"),
        {**HERE, "sku": {"name": "S0"}, "max_size_bytes": 268435456000, "collation": "Latin1_General_CI_AS"},
        {"max_size_bytes": 268435456000, "collation": "Latin1_General_CI_AS"},
        lister="list_by_server",
    ),
]

CASES = RESOURCES + IDENTITIES + STORAGE + CONTAINERS + KUBERNETES + MACHINES + APPLICATIONS + DATA


def read(value, path):
    """The part of either library's result at a dotted path."""
    for step in path.split("."):
        if step.isdigit():
            value = value[int(step)]
        else:
            value = value.get(step) if type(value) is dict else getattr(value, step)
    return value
