# The part of an Arvados cluster config that `purlin fleet` reads. Try it with no Azure account:
#   purlin fleet --config examples/fleet/config.yml --sandbox check
Clusters:
  zzzzz:
    Containers:
      CloudVMs:
        Enable: true
        Driver: azure
        ImageID: compute-image
        BootProbeCommand: systemctl is-system-running
        MaxCloudOpsPerSecond: 10
        MaxConcurrentInstanceCreateOps: 4
        ResourceTags:
          team: batch
        DriverParameters:
          SubscriptionID: 00000000-0000-0000-0000-000000000000
          TenantID: 00000000-0000-0000-0000-000000000000
          ClientID: 00000000-0000-0000-0000-000000000000
          ClientSecret: replace-me
          CloudEnvironment: AzurePublicCloud
          Location: centralus
          ResourceGroup: compute
          NetworkResourceGroup: network
          Network: cluster
          Subnet: nodes
          ImageResourceGroup: images
          DeleteDanglingResourcesAfter: 20s
          AdminUsername: crunch
    InstanceTypes:
      small:
        ProviderType: Standard_D2s_v3
        VCPUs: 2
        RAM: 8GiB
        IncludedScratch: 16GB
        Price: 0.096
      large.spot:
        ProviderType: Standard_D16s_v3
        VCPUs: 16
        RAM: 64GiB
        IncludedScratch: 128GB
        Price: 0.15
        Preemptible: true
