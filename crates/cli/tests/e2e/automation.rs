//! The published Automation APIs, driving purlin as `pulumi`.

use crate::harness::{Lab, repository, tool};

fn with_shim(lab: Lab) -> Lab {
    lab.ok("shim ../bin");
    let folder = lab.root().join("bin");
    lab.on_path(folder)
}

fn python(lab: Lab, scenario: &str) {
    let lab = with_shim(lab);
    let script = repository("crates/cli/tests/programs/automation/drive.py");
    lab.execute(lab.program(tool("python/current/bin/python")).arg(script).arg(scenario)).succeeded();
}

fn node(lab: Lab, scenario: &str) {
    let lab = with_shim(lab).env("NODE_PATH", tool("node/sdk/node_modules"));
    let script = repository("crates/cli/tests/programs/automation/drive.cjs");
    lab.execute(lab.program("node").arg(script).arg(scenario)).succeeded().says("finished");
}

#[test]
fn the_shim_reports_pulumis_version_and_replaces_nothing() {
    let lab = with_shim(Lab::new());
    assert!(lab.execute(lab.program("pulumi").arg("version")).stdout.starts_with("v3."));
    assert_eq!(lab.ok("version").stdout, format!("v{}\n", env!("CARGO_PKG_VERSION")));
    lab.ok("shim ../bin");

    lab.write("other/pulumi", "the real one");
    lab.fails("shim other").says("already has another `pulumi`");
    assert_eq!(lab.read("other/pulumi"), "the real one");
}

#[test]
fn a_program_finds_pulumi_and_refers_to_a_stack_by_its_answer() {
    let lab = Lab::python_program(
        r#"
import subprocess, pulumi
user = subprocess.check_output(["pulumi", "whoami"], text=True).strip()
network = pulumi.StackReference(f"{user}/network/sandbox")
pulumi.export("cidr", network.require_output("cidr"))
pulumi.export("key", network.require_output("key"))
"#,
    );
    lab.write(
        "../network/Pulumi.yaml",
        "name: network\nruntime: yaml\noutputs:\n  cidr: 10.0.0.0/16\n  key: {fn::secret: canary-1}\n",
    );
    lab.ok("-C ../network up --sandbox -f");
    lab.ok("up --sandbox -f").says(r#"cidr: "10.0.0.0/16""#).says("key: [secret]").never_says("canary-1");
}

#[test]
fn python_runs_an_inline_program_through_its_whole_life() {
    python(Lab::new(), "inline");
}

#[test]
fn node_runs_an_inline_program_through_its_whole_life() {
    node(Lab::new(), "inline");
}

mod full {
    use super::*;

    #[test]
    fn python_gets_typed_errors() {
        python(Lab::new(), "errors");
    }

    #[test]
    fn python_imports_a_resource() {
        let lab = Lab::python_program("");
        lab.ok("stack init first --sandbox");
        lab.ok("stack init second --sandbox");
        python(lab, "adopt");
    }

    #[test]
    fn python_runs_a_local_program() {
        python(Lab::python_program("import pulumi\npulumi.export('answer', 42)\n"), "local");
    }

    #[test]
    fn node_runs_a_local_program() {
        let lab = Lab::of_project("name: demo\nruntime: {name: nodejs, options: {typescript: false}}\n");
        lab.write("package.json", r#"{"name": "demo", "main": "index.js"}"#);
        lab.write("index.js", "exports.answer = 42;\n");
        lab.link("node_modules", &tool("node/sdk/node_modules"));
        node(lab, "local");
    }
}
