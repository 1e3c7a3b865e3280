//! `purlin new`.

use crate::harness::Lab;

fn deploys(lab: &Lab) {
    lab.ok("up --sandbox -f");
    let outputs = lab.ok("stack output --json -s sandbox").json();
    assert!(outputs["accountName"].as_str().unwrap().starts_with("files"));
    assert_eq!(outputs["accountKey"], "[secret]");
}

#[test]
fn the_yaml_template_deploys_as_it_comes() {
    let lab = Lab::new();
    lab.ok("new yaml").says("Created project 'project'").says("purlin up --sandbox");
    deploys(&lab);
}

#[test]
fn the_python_template_deploys_on_installed_packages() {
    let lab = Lab::new();
    lab.ok("new azure-python");
    deploys(&lab.python("current"));
}

#[test]
fn flags_shape_the_project_and_nothing_is_overwritten() {
    let lab = Lab::new();
    lab.fails("new").says("`python`, `typescript`");
    lab.fails("new pyhton").says("did you mean `python`?");
    lab.fails("new yaml --name 'a b'").says("cannot name a project");
    lab.ok("new --list-templates").says("in TypeScript");

    lab.ok("new yaml --dir 'My Shop' -d 'Sells: things' --stack dev -c azure-native:location=northeurope");
    assert!(lab.read("My Shop/Pulumi.yaml").starts_with("name: My-Shop\ndescription: \"Sells: things\"\n"));
    assert_eq!(lab.ok("-C 'My Shop' config get azure-native:location").stdout, "northeurope\n");
    lab.fails("new python --dir 'My Shop'").says("already has Pulumi.yaml");
    assert!(!lab.path("My Shop/__main__.py").exists());
}

#[test]
fn the_rust_template_finds_the_sdk_and_has_its_bindings() {
    let lab = Lab::new();
    lab.fails("new rust --sdk absent").says("cannot find the source of the Rust SDK");
    assert!(!lab.path("Pulumi.yaml").exists());
    lab.ok("new rust --name 1.shop --sdk file:///src/purlin");
    let manifest = lab.read("Cargo.toml");
    assert!(
        manifest.contains("name = \"shop-program\"") && manifest.contains("git = \"file:///src/purlin\""),
        "{manifest}"
    );
    assert!(lab.path("sdks/azure-native/src/storage.rs").exists() && !lab.path("sdks/purlin-sdk").exists());
}

#[test]
fn a_rust_project_has_its_own_copy_of_the_sdk_which_package_add_renews() {
    let lab = Lab::new();
    lab.ok("new rust");
    let checkout = crate::harness::repository("");
    assert!(lab.files_containing(checkout.to_str().unwrap()).is_empty());
    let sdk = lab.read("sdks/purlin-sdk/src/lib.rs");
    lab.write("sdks/purlin-sdk/src/lib.rs", "// An earlier release.");
    lab.ok("package add azure-native --only storage");
    assert_eq!(lab.read("sdks/purlin-sdk/src/lib.rs"), sdk);
}

/// These install their packages from the registries, as a user's first run does.
mod full {
    use super::*;

    #[test]
    fn the_python_and_typescript_templates_deploy_as_they_come() {
        for template in ["python", "typescript"] {
            let lab = Lab::new().with_package_managers();
            lab.ok(["new", template]);
            deploys(&lab);
        }
    }

    /// This one builds offline.
    #[test]
    fn the_rust_template_deploys_as_it_comes() {
        let lab = Lab::new().with_cargo();
        lab.ok("new rust");
        deploys(&lab);
    }
}
