//! Reading an operator's config.

use std::time::Duration;

use purlin_fleet::Config;

use crate::world::EXAMPLE;

const PARAMETERS: &str = "DriverParameters: {ResourceGroup: g, Network: n, Subnet: s}";

fn problem(text: &str) -> String {
    Config::from_yaml(text).err().unwrap().to_string()
}

#[test]
fn a_cluster_config_gives_its_cheapest_type_or_the_one_named() {
    let config = Config::from_yaml(EXAMPLE).unwrap();
    let cheapest = config.spec(None, None).unwrap();
    assert_eq!(
        (cheapest.size.as_str(), cheapest.spot, cheapest.image.as_str()),
        ("Standard_D2s_v3", false, "compute-image")
    );
    assert_eq!(cheapest.tags["team"], "batch");
    let named = config.spec(Some("large.spot"), Some("other")).unwrap();
    assert_eq!((named.size.as_str(), named.spot, named.image.as_str()), ("Standard_D16s_v3", true, "other"));
    let unknown = config.spec(Some("huge"), None).err().unwrap();
    assert_eq!(unknown.to_string(), "the config has no instance type `huge`; it has small, large.spot");
}

#[test]
fn any_enclosing_part_will_do_and_the_rest_takes_arvados_defaults() {
    for text in [
        PARAMETERS.to_owned(),
        format!("CloudVMs: {{{PARAMETERS}, SSHPort: ssh}}"),
        format!("Containers: {{CloudVMs: {{{PARAMETERS}, SSHPort: '22', ImageID: ''}}}}\nUnknown: [1]"),
        format!("Clusters:\n  aaaaa: {{Services: {{}}}}\n  zzzzz: {{Containers: {{CloudVMs: {{{PARAMETERS}}}}}}}"),
    ] {
        let config = Config::from_yaml(&text).unwrap();
        assert_eq!(
            (config.placement.location.as_str(), config.admin_user.as_str(), config.ssh_port),
            ("centralus", "crunch", 22)
        );
        assert_eq!((config.limits.requests_per_second, config.limits.grace), (10, Duration::from_secs(20)));
        assert_eq!(config.spec(Some("Standard_B1s"), Some("image")).unwrap().size, "Standard_B1s");
    }
}

#[test]
fn values_are_read_as_operators_write_them() {
    let text = format!(
        "{PARAMETERS}
TimeoutBooting: 1m30s
ResourceTags: {{SAMPLE: tag value, year: 2024}}
InstanceTypes:
- {{Name: scratch, Price: 1, AddedScratch: 100GB}}
- &plain {{Name: plain, Price: 2, AddedScratch: 0}}
- {{<<: *plain, Name: merged, Preemptible: true}}
"
    );
    let config = Config::from_yaml(&text).unwrap();
    assert_eq!(config.limits.boot_timeout, Duration::from_secs(90));
    assert_eq!(config.resource_tags, [("year".into(), "2024".into())].into());
    assert_eq!(config.spec(None, Some("image")).unwrap().size, "plain");
    assert!(config.spec(Some("merged"), Some("image")).unwrap().spot);
    assert!(config.spec(Some("scratch"), Some("image")).err().unwrap().to_string().contains("AddedScratch"));
}

#[test]
fn every_problem_is_named_by_its_key_and_no_value_is_quoted() {
    let text = "CloudVMs: {SyncInterval: 60, MaxCloudOpsPerSecond: -1, DriverParameters: {ClientSecret: hunter2, Network: [n]}}";
    let expected = [
        "CloudVMs.DriverParameters.SubscriptionID is missing",
        "CloudVMs.DriverParameters.TenantID is missing",
        "CloudVMs.DriverParameters.ClientID is missing",
        "CloudVMs.DriverParameters.ResourceGroup is missing",
        "CloudVMs.DriverParameters.Network must be text",
        "CloudVMs.DriverParameters.Subnet is missing",
        "CloudVMs.MaxCloudOpsPerSecond must be a whole number, zero or more",
        "CloudVMs.SyncInterval must be a duration such as 20s or 1m30s",
    ];
    assert_eq!(problem(text), expected.join("\n"));
    assert_eq!(problem("a: 1\nClientSecret: hunter2: x\n"), "it is not valid YAML at line 2");
    assert_eq!(
        problem(&EXAMPLE.replace("Driver: azure", "Driver: ec2")),
        "its Driver is `ec2`, and only `azure` is supported"
    );
    for text in ["", "[]", "7", "Clusters: {zzzzz: {}}"] {
        assert_eq!(problem(text), "it has no Containers.CloudVMs.DriverParameters");
    }
}
