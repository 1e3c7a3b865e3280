//! Languages and package managers that are slow to start.

use super::node_program;
use crate::harness::{Lab, tool};

/// Deploys a program that makes one resource group from config, checks that nothing is left to do, and destroys it.
fn goes_through_a_lifecycle(lab: &Lab) {
    lab.ok("stack init dev --sandbox");
    lab.ok("config set team platform");
    lab.fails("preview").says_once("error:").says("Missing required configuration variable");
    lab.ok("config set --secret token hunter2hunter2");
    lab.ok("up --yes --skip-preview");
    let outputs = lab.ok("stack output --json").json();
    assert!(outputs["group"].as_str().unwrap().starts_with("group"), "{outputs}");
    assert_eq!(outputs["token"], "[secret]");
    lab.ok("stack export").says(r#""team": "platform""#);
    lab.ok("preview --expect-no-changes");
    lab.ok("destroy --yes");
    lab.ok("stack export").never_says("ResourceGroup");
}

#[test]
fn a_go_program_deploys_previews_empty_and_destroys() {
    let lab = Lab::copy_of("crates/cli/tests/e2e/languages/go").on_path(tool("go/env/bin"));
    let lab = lab.env("GOMODCACHE", tool("go/modules")).env("GOCACHE", tool("go/cache"));
    let lab = lab.env("GOPROXY", "off").env("GOTOOLCHAIN", "local").env("CGO_ENABLED", "0");
    goes_through_a_lifecycle(&lab);
    lab.edit("main.go", "return err", "return errr");
    lab.fails("preview").says_once("error:").says("the Go program does not compile").says("undefined: errr");
}

#[test]
fn a_java_program_deploys_previews_empty_and_destroys() {
    let lab = Lab::copy_of("crates/cli/tests/e2e/languages/java").on_path(tool("jvm/env/bin"));
    let lab = lab.env("JAVA_HOME", tool("jvm/env/lib/jvm"));
    let lab = lab.env("MAVEN_ARGS", format!("--offline -Dmaven.repo.local={}", tool("jvm/repository").display()));
    goes_through_a_lifecycle(&lab);
    lab.edit("src/main/java/demo/App.java", "new GroupArgs()", "new Missing()");
    lab.fails("preview").says("App.java").says("cannot find symbol");
}

#[test]
fn uv_and_poetry_projects_are_installed_once() {
    for (manager, settings) in [("uv", ""), ("poetry", "[tool.poetry]\npackage-mode = false\n")] {
        let lab = Lab::new().with_package_managers().on_path(tool("basics/bin")).on_path(tool("poetry/bin"));
        let lab = lab.env("POETRY_VIRTUALENVS_IN_PROJECT", "true").env("POETRY_KEYRING_ENABLED", "false");
        let project = "[project]\nname = 'demo'\nversion = '1'\nrequires-python = '>=3.10,<4'\ndependencies = ['pulumi==3.134.1']\n";
        lab.write("pyproject.toml", format!("{project}{settings}"));
        lab.write("Pulumi.yaml", "name: demo\nruntime: python\n");
        lab.write("__main__.py", "import pulumi\n");
        lab.ok("stack init dev");
        lab.ok("preview").says_once("Installing pyproject.toml into .venv");
        assert!(lab.path(format!("{manager}.lock")).exists());
        lab.ok("preview").never_says("Installing");
        lab.edit("pyproject.toml", "3.134.1'", "3.134.1', 'idna==3.10'");
        lab.write("__main__.py", "import idna\n");
        lab.execute(lab.program(manager).arg("lock")).succeeded();
        lab.ok("preview").says_once("Installing pyproject.toml");
    }
}

#[test]
fn npm_pnpm_and_yarn_install_when_the_manifest_changes() {
    for (manager, lock) in [("npm", "package-lock.json"), ("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock")] {
        let lab = node_program("index.js", "console.log(require('first'));").with_package_managers();
        let lab = lab.on_path(tool("node/tools/node_modules/.bin"));
        // The SDK is found above the project, so only the project's own small packages are installed.
        std::fs::rename(lab.path("node_modules"), lab.root().join("node_modules")).unwrap();
        for name in ["first", "second"] {
            lab.write(format!("{name}/package.json"), format!(r#"{{"name": "{name}", "version": "1.0.0"}}"#));
            lab.write(format!("{name}/index.js"), format!("module.exports = 'the {name} package';"));
        }
        lab.write("package.json", r#"{"dependencies": {"first": "file:./first"}}"#);
        let options = format!("options:\n    typescript: false\n    packagemanager: {manager}");
        lab.write("Pulumi.yaml", format!("name: demo\nruntime:\n  name: nodejs\n  {options}\n"));
        lab.ok("stack init dev");
        lab.ok("preview").says(&format!("Installing package.json with {manager}")).says("the first package");
        assert!(lab.path(lock).exists());
        lab.ok("preview").never_says("Installing");
        lab.edit("package.json", "first", "second");
        lab.edit("index.js", "first", "second");
        lab.ok("preview").says("the second package");
    }
}

#[test]
fn typescript_runs_on_an_sdk_that_pnpm_or_yarn_installed() {
    for manager in ["pnpm", "yarn"] {
        let lab = Lab::new().with_package_managers().on_path(tool("node/tools/node_modules/.bin"));
        let options = format!("options:\n    packagemanager: {manager}");
        lab.write("Pulumi.yaml", format!("name: demo\nruntime:\n  name: nodejs\n  {options}\n"));
        lab.write("package.json", r#"{"dependencies": {"@pulumi/pulumi": "3.248.0", "typescript": "5.9.3"}}"#);
        lab.write("index.ts", "import { getStack } from '@pulumi/pulumi';\nexport const stack: string = getStack();\n");
        lab.ok("stack init dev");
        lab.ok("up --yes --skip-preview").says(&format!("Installing package.json with {manager}"));
        assert_eq!(lab.ok("stack output stack").stdout, "dev\n");
    }
}
