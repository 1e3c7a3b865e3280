name: aks-identity-yaml
description: An AKS cluster and a look-up in its node resource group, in YAML
runtime: yaml

resources:
  aks:
    type: azure-native:resources:ResourceGroup
    properties:
      location: centralus
  control-plane:
    type: azure-native:managedidentity:UserAssignedIdentity
    properties:
      resourceGroupName: ${aks.name}
  apps:
    type: azure-native:containerservice:ManagedCluster
    properties:
      resourceGroupName: ${aks.name}
      dnsPrefix: apps
      enableRBAC: true
      kubernetesVersion: ""
      addonProfiles: {}
      agentPoolProfiles:
        - {name: system, mode: System, count: 3, vmSize: Standard_DS2_v2}
      autoScalerProfile: {scanInterval: 20s, scaleDownDelayAfterAdd: 15m}
      networkProfile:
        networkPlugin: azure
        loadBalancerProfile:
          managedOutboundIPs: {count: 2}
      identity:
        type: UserAssigned
        userAssignedIdentities: ["${control-plane.id}"]
      # Deliberately not marked secret: the provider knows that this field is one.
      windowsProfile: {adminUsername: operator, adminPassword: Example-only-4-rehearsal}

variables:
  nodes:
    fn::azure-native:managedidentity:getUserAssignedIdentity:
      resourceGroupName: ${apps.nodeResourceGroup}
      resourceName: ${apps.name}-agentpool
  credentials:
    fn::azure-native:containerservice:listManagedClusterUserCredentials:
      resourceGroupName: ${aks.name}
      resourceName: ${apps.name}

outputs:
  nodeIdentityId: ${nodes.id}
  kubeconfig:
    fn::secret:
      fn::fromBase64: ${credentials.kubeconfigs[0].value}
