//! YAML programs on the real engine and providers.

use serde_json::{Value as Json, json};

use crate::harness::Lab;

/// Each resource's URN and inputs, without the project's name or anything that a provider made up.
fn deployed(lab: &Lab, project: &str) -> Vec<(String, String)> {
    lab.write("Pulumi.sandbox.yaml", "config:\n  pulumi:autonaming: {mode: verbatim}\n");
    lab.ok("up --sandbox -f");
    let export = lab.ok("stack export --show-secrets -s sandbox").json();
    let resources = export["deployment"]["resources"].as_array().unwrap().iter();
    let resources = resources.filter(|resource| !resource["type"].as_str().unwrap().starts_with("pulumi:providers:"));
    let describe = |resource: &Json| {
        let mut needs: Vec<_> =
            resource["dependencies"].as_array().into_iter().flatten().map(Json::to_string).collect();
        needs.sort();
        (
            resource["urn"].to_string().replace(project, ""),
            format!("{} {needs:?}", resource["inputs"]).replace(project, ""),
        )
    };
    let mut described: Vec<_> = resources.map(describe).collect();
    described.sort();
    described
}

#[test]
fn aks_identity_gives_the_same_resources_and_inputs_as_in_python() {
    let lab = Lab::example("aks-identity-yaml");
    let azure = crate::sandbox::Azure::start(&lab);
    lab.ok("preview --sandbox").says("nodeIdentityId").says("unknown").never_says("Example-only-4-rehearsal");
    assert!(!azure.requests().iter().any(|request| request.path.contains("agentpool")));

    let resources = deployed(&lab, "aks-identity-yaml");
    assert_eq!(resources.len(), 4);
    assert_eq!(resources, deployed(&Lab::example("aks-identity").python("current"), "aks-identity"));
    let outputs = lab.ok("stack output --json -s sandbox").json();
    assert!(outputs["nodeIdentityId"].as_str().unwrap().ends_with("/apps-agentpool"));
    assert_eq!(outputs["kubeconfig"], "[secret]");
    lab.ok("preview --sandbox --expect-no-changes");
}

#[test]
fn a_program_on_a_terraform_provider_is_deployed_renamed_and_destroyed() {
    let lab = Lab::new().with_terraform_providers();
    lab.write(
        "Pulumi.yaml",
        "\
name: demo
runtime: yaml
resources:
  leaf:
    type: random:RandomPassword
    properties:
      length: 24
      keepers: {parent: '${root.hex}'}
  root:
    type: random:RandomId
    properties: {byteLength: 4}
outputs:
  length: {'fn::length': '${root.hex}'}
  login: admin:${leaf.result}
",
    );
    lab.ok("up --sandbox --yes");
    assert_eq!(lab.ok("stack output --json -s sandbox").json(), json!({"length": 8, "login": "[secret]"}));
    lab.edit("Pulumi.yaml", "RandomId\n", "RandomId\n    name: trunk\n    options: {aliases: [root]}\n");
    lab.ok("up --sandbox --yes --expect-no-changes");
    lab.ok("destroy --sandbox -f").says("3 deleted");
}

#[test]
fn what_becomes_secret_leaves_the_providers_own_record_too() {
    let lab = Lab::new().with_terraform_providers();
    lab.write(
        "Pulumi.yaml",
        "\
name: demo
runtime: yaml
resources:
  token:
    type: random:RandomId
    properties: {byteLength: 16}
    options: {additionalSecretOutputs: [hex]}
  pet:
    type: random:RandomPet
    properties:
      keepers: {word: hunter2}
outputs:
  token: ${token.hex}
",
    );
    lab.ok("up --sandbox -f");
    let token = lab.ok("stack output token --show-secrets -s sandbox").stdout;
    assert_eq!((token.trim().len(), lab.files_containing(token.trim())), (32, vec![]));

    lab.edit("Pulumi.yaml", "word: hunter2", "word: {'fn::secret': hunter2}");
    lab.ok("up --sandbox -f --expect-no-changes");
    lab.ok("stack export -s sandbox").never_says("hunter2");
}

#[test]
fn mistakes_show_their_line_and_the_nearest_name() {
    let lab = Lab::example("aks-identity-yaml");
    lab.edit("Pulumi.yaml", "networkPlugin:", "networkPlugn:");
    lab.fails("preview --sandbox").says("Pulumi.yaml:26:9").says("networkPlugin");
    lab.edit("Pulumi.yaml", "${apps.nodeResourceGroup}", "${apps.nodeResourceGruop}");
    lab.fails("up --sandbox -f").says("Pulumi.yaml:38:26").says("did you mean `nodeResourceGroup`?");
    lab.edit("Pulumi.yaml", ":ManagedCluster\n", ":ManagedClustr\n");
    lab.fails("preview --sandbox")
        .says("Pulumi.yaml:15:11")
        .says("did you mean `azure-native:containerservice:ManagedCluster`?");
    lab.edit("Pulumi.yaml", "runtime: yaml\n", "runtime: yaml\npulumi: {requiredVersion: '>=4.0.0'}\n");
    lab.fails("preview --sandbox").says("requires Pulumi >=4.0.0");
}
