//! Programs that Cargo builds. They share one target folder, and take turns in it.

use std::ops::Deref;
use std::sync::{Mutex, PoisonError};

use fs_err as fs;
use serde_json::json;

use super::{project, sdk_by_path, write_project};
use crate::harness::{Lab, Output, copy_folder, repository, tool};
use crate::sandbox::Azure;

/// A lab in which Cargo works offline, on the versions that the repository has locked.
struct Workshop(Lab);

impl Workshop {
    fn new(lab: Lab) -> Self {
        Self(lab.with_cargo())
    }

    fn example(lab: Lab) -> Self {
        lab.edit("Cargo.toml", "path = \"../../crates/sdk\"", &sdk_by_path());
        let _ = fs::remove_dir_all(lab.path("sdks"));
        Self::new(lab)
    }

    /// Builds wait here, and not for Cargo's own lock, so that the wait does not count against their deadline.
    fn build(&self) -> Output {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        self.execute(self.program("cargo").arg("build"))
    }

    /// Puts the Python program of an example in the Rust program's place. It must find nothing to change.
    fn assert_same_as_python(&self, example: &str, environment: &str) {
        for file in ["Pulumi.yaml", "__main__.py"] {
            fs::copy(repository(&format!("examples/{example}/{file}")), self.path(file)).unwrap();
        }
        self.link("venv", &tool(environment));
        self.ok("preview --sandbox --expect-no-changes");
    }
}

impl Deref for Workshop {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.0
    }
}

/// Bindings are built under a scratch path, so no later run could use them.
impl Drop for Workshop {
    fn drop(&mut self) {
        for bindings in fs::read_dir(self.path("sdks")).into_iter().flatten().flatten() {
            let _ = self.program("cargo").args(["clean", "--quiet", "--package"]).arg(bindings.file_name()).output();
        }
    }
}

#[test]
fn azure_containers_in_rust_equals_the_python_program() {
    let lab = Workshop::example(Lab::example("azure-containers-rust"));
    lab.ok("package add azure-native --only containerinstance,resources,storage");
    lab.build().succeeded();
    let azure = Azure::start(&lab);
    let line = lab.read("src/main.rs").lines().position(|line| line.contains("ContainerGroup::named")).unwrap() + 1;
    lab.fails("preview --sandbox --config mountFiles=true")
        .says("/etc/nginx/nginx.conf")
        .says(&format!("src/main.rs:{line}"));
    lab.ok("up --sandbox --yes --config mountFiles=false");
    let outputs = lab.ok("stack output --json --show-secrets --stack sandbox").json();
    let group = &azure.of_type("Microsoft.ContainerInstance/containerGroups")[0];
    assert_eq!(outputs["publicIP"].as_str().unwrap(), group["properties"]["ipAddress"]["ip"]);
    let exposed = lab.files_containing(outputs["storageKey"].as_str().unwrap());
    assert!(exposed.iter().all(|file| file.components().any(|part| part.as_os_str() == "sandbox")), "{exposed:?}");
    lab.fails("destroy --sandbox --yes").says("protect");
    lab.assert_same_as_python("azure-containers", "python/current");
}

#[test]
fn fargate_in_rust_equals_the_python_program_and_ten_aws_modules_compile() {
    let lab = Lab::example("fargate-rust").with_terraform_providers();
    let lab = Workshop::example(lab.on_path(tool("moto/bin")));
    lab.ok("package add awsx").says("of aws in sdks/aws");
    lab.ok("package add aws --only cloudwatch,dynamodb,ec2,ecr,ecs,iam,lambda,lb,s3,sqs");
    lab.build().succeeded().never_says("warning");
    lab.ok("up --sandbox --yes");
    let url = lab.ok("stack output url --stack sandbox").stdout;
    assert!(url.starts_with("http://web-") && url.contains(".elb."), "{url}");
    lab.assert_same_as_python("fargate", "python-aws");
}

#[test]
fn a_program_uses_options_components_other_stacks_and_a_parameterized_plugin() {
    let lab = project("tour");
    copy_folder(&repository("crates/cli/tests/programs/rust-tour"), &lab.project());
    let plugin = format!("#!{}\n{}", tool("python/current/bin/python").display(), lab.read("greeter.py"));
    lab.write_executable("pulumi-resource-greeter", plugin);
    let folder = lab.project();
    let lab = Workshop::new(lab.on_path(folder));
    lab.ok("package add azure-native --only authorization,resources,storage");
    lab.ok("package add greeter hello").says("of hello in sdks/hello");
    lab.build().succeeded();
    lab.ok("stack init first --sandbox");
    lab.ok("config set --path purlin:sandboxAllow[0] hello");
    lab.fails("up --yes").says_once("the config key `tour:groupName` is not set").says("src/main.rs:");
    lab.ok("config set groupName first");
    lab.ok("config set --secret greeting hunter2");
    lab.ok("up --yes").says_once("leaves out what `defer` declares").never_says("hunter2");
    let outputs = lab.ok("stack output --json").json();
    assert_eq!(
        json!([outputs["page"], outputs["location"], outputs["greeting"]]),
        json!(["index.html", "eastus", "[secret]"])
    );
    assert_eq!(outputs["welcome"], "hello world");
    assert_eq!(outputs["tenant"], lab.ok("sandbox env --json").json()["ARM_TENANT_ID"]);
    lab.ok("preview --expect-no-changes --config groupName=renamed").never_says("defer");

    lab.ok("stack init second --sandbox");
    lab.ok("config set --secret greeting unused");
    lab.ok("up --yes --skip-preview --config upstream=first --config groupName=unused");
    assert_eq!(lab.ok("stack output --json").json(), json!({ "greeting": "[secret]", "location": "eastus" }));
    lab.ok("stack output greeting --show-secrets").says("hunter2!");
    lab.ok("destroy --yes --stack second");
    lab.ok("destroy --yes --stack first");
    assert!(Azure::start(&lab).objects().is_empty());
}

#[test]
fn a_program_manages_files_with_a_terraform_provider_that_has_no_table() {
    let lab = Workshop::new(project("notes"));
    lab.ok("package add terraform-provider hashicorp/local --only file");
    let program = r#"
        fn main() -> std::process::ExitCode {
            purlin_sdk::run(|cx| {
                let note = local::file::File::named("note").filename("note.txt").content("one").create(cx);
                let after = purlin_sdk::Options::new().depends_on(&note);
                cx.export("read", local::file::get_file().filename(note.filename()).with(after).invoke(cx).content());
                Ok(())
            })
        }"#;
    lab.write("src/main.rs", program);
    lab.build().succeeded().never_says("warning");
    lab.fails("preview --sandbox").says("cannot be pointed at the sandbox");
    lab.ok("stack init dev");
    lab.ok("up --yes");
    assert_eq!((lab.read("note.txt"), lab.ok("stack output read").stdout), ("one".into(), "one\n".into()));
    lab.ok("preview --expect-no-changes");

    lab.edit("src/main.rs", "one", "two");
    lab.build().succeeded();
    lab.ok("up --yes --skip-preview").says("1 replaced");
    assert_eq!(lab.read("note.txt"), "two");
    fs::remove_file(lab.path("note.txt")).unwrap();
    lab.ok("up --yes --skip-preview --refresh");
    assert_eq!(lab.read("note.txt"), "two");
    lab.ok("destroy --yes --skip-preview");
    assert!(!lab.path("note.txt").exists());
}

#[test]
fn a_program_on_the_bindings_of_eks_and_kubernetes_compiles_and_previews() {
    let lab = Workshop::new(project("cluster").on_path(tool("moto/bin")).on_path(tool("kubernetes/bin")));
    copy_folder(&repository("crates/cli/tests/programs/rust-cluster"), &lab.project());
    lab.ok("package add eks").says("of aws in sdks/aws");
    lab.ok("package add aws --only iam");
    lab.ok("package add kubernetes --only apps_v1,helm_sh_v3");
    lab.build().succeeded().never_says("warning");
    lab.ok("preview --sandbox").says("aws:eks").says("NodeGroup").says("kubernetes:apps/v1:Deployment");
}

#[test]
fn mistakes_do_not_compile_and_the_message_says_what_to_write() {
    let lab = Workshop::new(project("mistakes"));
    lab.ok("package add azure-native --only storage");
    let refuses = |statement: &str| {
        let imports = "#![allow(unused)]\nuse azure_native::storage::*;\nuse purlin_sdk::*;\nfn main() {}";
        lab.write(
            "src/main.rs",
            format!("{imports}\nfn program(cx: &Context, name: Output<String>) {{ {statement}; }}"),
        );
        let output = lab.build();
        output.says_once("error[");
        output
    };
    refuses(r#"FileShare::named("a").account_name(name).create(cx)"#)
        .says("the required argument `resource_group_name` is missing")
        .says("add `.resource_group_name(...)`");
    refuses(r#"StorageAccount::named("a").sku(SkuArgs::new())"#).says("the required argument `name` is missing");
    refuses(r#"format!("https://{name}")"#)
        .says("an output cannot be formatted")
        .says(r#"write `format_output!("... {} ...", output)`"#);
    refuses(r#"name.map(|it| FileShare::named("a").account_name(it).resource_group_name("g").create(cx))"#)
        .says("resources cannot be declared inside `map`")
        .says("write `cx.defer(&output, |cx, value| ...)`");
    refuses(r#"StorageAccount::named("a").kind("StorageV2")"#).says("`&str` cannot be passed where `Kind` is wanted");
}

#[test]
fn all_of_azure_compiles_without_warnings() {
    let lab = Workshop::new(project("everything"));
    let modules: Vec<_> = purlin_azure_catalogue::Sdk::LATEST.namespace_names().collect();
    lab.ok(format!("package add azure-native --only {}", modules.join(",")));
    // Network's types hold one another in long cycles, which could exceed the compiler's limits in a user's crate.
    let program = r#"
        use azure_native::network::NetworkInterface;
        fn main() {
            purlin_sdk::run(|cx| {
                let configurations = NetworkInterface::named("a").resource_group_name("g").create(cx).ip_configurations();
                cx.export("first", configurations.map(|all| all.into_iter().next()).subnet().name());
                Ok(())
            });
        }"#;
    lab.write("src/main.rs", program);
    lab.build().succeeded().never_says("warning");
}

#[test]
fn a_project_elsewhere_builds_against_the_sdk_by_git_url() {
    let mut lab = Workshop::new(project("elsewhere"));
    let clone = lab.root().join("purlin");
    copy_folder(&repository("crates"), &clone.join("crates"));
    fs::copy(repository("Cargo.toml"), clone.join("Cargo.toml")).unwrap();
    for step in ["init --quiet", "add .", "-c user.name=test -c user.email=test@example.com commit --quiet -m purlin"] {
        lab.execute(lab.program("git").current_dir(&clone).args(step.split(' '))).succeeded();
    }
    write_project(&lab, "elsewhere", &format!("git = \"file://{}\"", clone.display()));
    let program = r#"
        fn main() -> std::process::ExitCode {
            purlin_sdk::run(|cx| Ok(cx.export("pet", random::RandomPet::named("pet").length(3).create(cx).id())))
        }"#;
    lab.write("src/main.rs", program);
    lab.ok("package add random");
    // Offline, Cargo would not clone even a local repository.
    lab.0.unset_env("CARGO_NET_OFFLINE");
    lab.build().succeeded();
    lab.ok("up --sandbox --yes --skip-preview");
    assert_eq!(lab.ok("stack output pet --stack sandbox").stdout.split('-').count(), 3);
}
