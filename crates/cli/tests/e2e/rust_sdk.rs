//! `purlin package add`, and programs written with the Rust SDK. Whatever runs Cargo is in the full tier.

mod full;

use crate::harness::{Lab, repository};

/// Gives a lab a Rust project whose dependency on the SDK is `source`, such as `path = "..."`.
fn write_project(lab: &Lab, name: &str, source: &str) {
    lab.write("Pulumi.yaml", format!("name: {name}\nruntime: rust\n"));
    let dependencies = format!("purlin-sdk = {{ {source} }}\nserde = {{ version = \"1\", features = [\"derive\"] }}\n");
    lab.write(
        "Cargo.toml",
        format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n\n[dependencies]\n{dependencies}"),
    );
}

fn sdk_by_path() -> String {
    format!("path = {:?}", repository("crates/sdk"))
}

fn project(name: &str) -> Lab {
    let lab = Lab::new().with_terraform_providers();
    write_project(&lab, name, &sdk_by_path());
    lab
}

#[test]
fn package_add_generates_and_enables_the_named_modules_and_keeps_earlier_ones() {
    let lab = project("modules");
    lab.ok("package add azure-native --only resources").says("of azure-native in sdks/azure-native");
    lab.ok("package add azure-native --only storage,managedidentity");
    let dependency =
        r#"azure-native = { path = "sdks/azure-native", features = ["managedidentity", "resources", "storage"] }"#;
    assert!(lab.read("Cargo.toml").contains(dependency), "{}", lab.read("Cargo.toml"));
    assert!(lab.read("sdks/azure-native/src/resources.rs").contains("pub struct ResourceGroupBuilder"));
    assert!(!lab.path("sdks/azure-native/src/network.rs").exists());
}

#[test]
fn package_add_reads_a_terraform_provider_and_a_schema_file() {
    let lab = project("sources");
    lab.ok("package add random").never_says("Enable the modules");
    assert!(lab.read("sdks/random/src/index.rs").contains("pub struct RandomPasswordBuilder<R0 = Missing>"));
    lab.ok(["package", "add", repository("crates/codegen/tests/fixture/schema.json").to_str().unwrap()])
        .says("Generated 4 modules of zoo")
        .says(r#"features = ["animals"]"#);
}

#[test]
fn package_add_refuses_mistakes_and_changes_nothing() {
    let lab = project("mistakes");
    let manifest = lab.read("Cargo.toml");
    lab.fails("package add azure-native --only storge").says("no module `storge`").says("did you mean `storage`?");
    lab.fails("package add azure-native@2.0.0").says("is built in");
    lab.fails("package add missing.json").says("cannot read the schema");
    assert!(lab.read("Cargo.toml") == manifest && !lab.path("sdks").exists());
    lab.write("Pulumi.yaml", "name: mistakes\nruntime: python\n");
    lab.fails("package add random").says("for Rust alone");
}

#[test]
fn package_add_takes_any_terraform_provider_at_its_newest_release() {
    let lab = project("upstream");
    lab.fails("package add terraform-provider").says("takes NAMESPACE/NAME");
    lab.fails("package add terraform-provider local").says("is not a provider's NAMESPACE/NAME");
    lab.fails("package add terraform-provider hashicorp/lokal").says("has no release of `hashicorp/lokal`");
    lab.fails("package add terraform-provider hashicorp/local newest").says("is not a provider's version");
    lab.fails("package add terraform-provider hashicorp/local 1.0.0").says("hashicorp/local/1.0.0");
    assert!(!lab.path("sdks").exists());
    lab.ok("package add terraform-provider hashicorp/local --only file").says("of local in sdks/local");
    assert!(lab.read("sdks/local/src/lib.rs").contains(r#"["local", "2.9.0", "#));
    assert!(lab.read("sdks/local/src/file.rs").contains("the required argument `filename` is missing"));
}

#[test]
fn package_add_knows_kubernetes_with_no_plugin() {
    let lab = project("cluster");
    lab.ok("package add kubernetes --only apps/v1").says("of kubernetes in sdks/kubernetes");
    assert!(lab.read("Cargo.toml").contains(r#"features = ["apps_v1"]"#));
    assert!(lab.read("sdks/kubernetes/src/apps_v1.rs").contains(r#"("apiVersion", "apps/v1")"#));
    assert!(
        lab.path("sdks/kubernetes/src/core_v1.rs").exists() && !lab.path("sdks/kubernetes/src/batch_v1.rs").exists()
    );
}
