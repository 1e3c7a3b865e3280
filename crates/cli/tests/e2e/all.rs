//! `purlin all`, on `examples/azure-platform`: `website` refers to `database` and `network`, and `database` to `network`.

mod default_cluster;
mod eks;

use serde_json::{Value as Json, json};

use crate::harness::Lab;
use crate::sandbox::Azure;

const PASSWORD: &str = "Rehearsal-only-9";

fn platform() -> Lab {
    let lab = Lab::example("azure-platform");
    lab.ok(format!("all config set --sandbox --secret database:adminPassword {PASSWORD}"));
    lab
}

fn updates(lab: &Lab, project: &str) -> usize {
    lab.ok(format!("-C {project} stack history --json -s sandbox")).json().as_array().unwrap().len()
}

/// The last table that a run printed, with single spaces.
fn table(printed: &str) -> Vec<String> {
    let rows = printed[printed.rfind("PROJECT ").unwrap()..].lines().skip(1).take_while(|row| !row.is_empty());
    rows.map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_platform_is_previewed_before_it_exists_then_deployed_and_destroyed_in_order() {
    let lab = platform();
    let azure = Azure::start(&lab);
    let preview = lab.ok("all preview --sandbox --parallel 1 --diff");
    preview.says("azure-native:network:VirtualNetwork").says("azure-native:sql:Server").says("StorageAccount");
    preview.says("unknown").says("simulation").never_says(PASSWORD);
    assert!(table(&preview.stdout).iter().all(|row| row.contains(" previewed ")), "{preview}");
    assert_eq!(azure.objects(), [] as [Json; 0]);
    assert_eq!(lab.ok("all graph").stdout, "website\nnetwork\ndatabase needs network\n");

    let up = lab.ok("all up --sandbox --yes");
    let account = azure.of_type("Microsoft.Storage/storageAccounts").remove(0);
    assert_eq!(account["tags"]["database"], azure.of_type("Microsoft.Sql/servers")[0]["name"]);
    assert_eq!(account["location"], "westus2");
    up.says(&format!("website  | The site's files are in {}", account["name"].as_str().unwrap())).never_says(PASSWORD);
    assert_eq!(
        lab.ok("all graph --sandbox").stdout,
        "network\ndatabase needs network\nwebsite needs database, network\n"
    );
    lab.ok("all graph --sandbox --format dot").says("\"website\" -> \"database\";");

    let again = lab.ok("all up --sandbox --yes");
    assert!(table(&again.stdout).iter().all(|row| row.contains(" up to date ")), "{again}");
    assert_eq!(updates(&lab, "website"), 1);
    lab.ok("-C network preview --sandbox --expect-no-changes");
    assert_eq!(lab.ok("-C network config get --sandbox azure-native:location").stdout, "westus2\n");
    lab.ok("all refresh --sandbox --yes").never_says("drifted");
    let status = lab.ok("all status --sandbox --json").json();
    assert_eq!(
        (&status[2]["needs"], &status[0]["lastUpdate"]["kind"]),
        (&json!(["database", "network"]), &json!("refresh"))
    );

    let destroy = lab.ok("all destroy --sandbox --yes").stdout;
    let started =
        ["website", "database", "network"].map(|project| destroy.find(&format!("Destroying {project}/")).unwrap());
    assert!(started.is_sorted(), "{destroy}");
    assert_eq!(azure.objects(), [] as [Json; 0]);
    assert!(lab.files_containing(PASSWORD).iter().all(|file| file.starts_with(lab.pulumi_home().join("sandbox"))));
}

#[test]
fn everything_that_is_missing_is_listed_before_anything_is_created() {
    let lab = Lab::example("azure-platform");
    let azure = Azure::start(&lab);
    lab.edit("website/Pulumi.yaml", "${site.name}", "${site.nmae}");
    let refusal = lab.fails("all up --sandbox --yes");
    refusal.says("purlin all config set --stack sandbox --secret database:adminPassword").says("did you mean `name`?");
    refusal.says("not every project is ready: website, database");
    assert_eq!(azure.objects(), [] as [Json; 0]);
    assert_eq!(
        table(&lab.fails("all validate --sandbox").stdout),
        ["website not ready", "database not ready", "network ready"]
    );
    lab.ok("all config --sandbox").says("(not set)").says("Purlin.yaml");
    lab.fails("all status").says("`--stack NAME`");
}

#[test]
fn a_terminal_is_asked_for_what_is_missing() {
    let lab = Lab::example("azure-platform");
    let mut terminal = lab.terminal("all validate --sandbox", 120);
    terminal.expect("database:adminLogin (Name of the server's administrator; a string) [operator]");
    terminal.send("\r");
    terminal.expect("database:adminPassword");
    terminal.send_hidden(&format!("{PASSWORD}\r"));
    terminal.expect("[30]");
    terminal.send("soon\r");
    terminal.expect("must be an integer");
    terminal.send("7\r");
    assert!(terminal.wait().success(), "{}", terminal.transcript());
    assert!(!terminal.transcript().contains(PASSWORD));
    let listed = lab.ok("all config --sandbox --json --show-secrets").json();
    assert_eq!(listed["database"]["database:adminPassword"], json!({"value": PASSWORD, "secret": true}));
    assert_eq!(listed["database"]["database:auditDays"]["value"], "7");
    assert!(!lab.read("database/Pulumi.sandbox.yaml").contains("adminLogin"));

    let mut terminal = lab.terminal("all up --sandbox", 120);
    terminal.expect("Go ahead with all of this?");
    terminal.send("n\r");
    assert!(!terminal.wait().success());
    assert_eq!(updates(&lab, "network"), 0);
}

#[test]
fn a_run_goes_on_from_a_failed_hook_and_then_from_a_failed_project() {
    let lab = platform();
    let azure = Azure::start(&lab);
    let hook = "test -e ready || { echo not ready >&2; exit 3; }";
    lab.edit("Purlin.yaml", "- path: network", &format!("- path: network\n    onSuccess: {hook}"));
    let first = lab.fails("all up --sandbox --yes");
    first.says(&format!("command: {hook}")).says("code 3").says("  not ready");
    let rows = ["network deployed, but onSuccess failed", "database waits for network", "website waits for database"];
    assert_eq!(table(&first.stdout), rows);

    lab.write("network/ready", "");
    let fault = json!({"effect": {"kind": "failOperation", "code": "Busy", "message": "busy"}, "method": "PUT", "path": "Microsoft.Sql"});
    azure.ok("POST", "/sandbox/faults", &fault);
    let second = table(&lab.fails("all up --sandbox --yes").stdout);
    assert!(second[0].starts_with("network up to date") && second[1] == "database failed", "{second:?}");

    azure.clear_faults();
    lab.ok("all up --sandbox --yes");
    assert_eq!([updates(&lab, "network"), updates(&lab, "website")], [1, 1]);

    azure.ok("POST", "/sandbox/faults", &json!({"effect": fault["effect"], "method": "PUT"}));
    let program = lab.read("website/Pulumi.yaml");
    lab.edit(
        "website/Pulumi.yaml",
        "resources:\n",
        "resources:\n  more: {type: 'azure-native:resources:ResourceGroup'}\n",
    );
    lab.fails("all up --sandbox --yes");
    lab.write("website/Pulumi.yaml", program);
    lab.ok("all up --sandbox --yes");
    lab.ok("all status --sandbox").never_says("failed");
}

#[test]
fn a_project_that_always_refreshes_does_so_before_its_destroy() {
    let lab = Lab::example("azure-platform");
    let azure = Azure::start(&lab);
    lab.write("Purlin.yaml", "projects: [network]\nconfig: {'azure-native:location': westus2}\n");
    lab.ok("all up --sandbox --yes");
    let network = azure.of_type("Microsoft.Network/virtualNetworks").remove(0);
    azure.ok("DELETE", network["id"].as_str().unwrap(), &Json::Null);
    lab.ok("all destroy --sandbox --preview-only").never_says("1 gone");

    lab.edit("network/Pulumi.yaml", "runtime: yaml\n", "runtime: yaml\noptions: {refresh: always}\n");
    lab.ok("all destroy --sandbox --preview-only").says("1 gone");
}

#[test]
fn a_project_with_a_new_tag_is_not_up_to_date() {
    let lab = Lab::example("azure-platform");
    lab.write("Purlin.yaml", "projects: [network]\nconfig: {'azure-native:location': westus2}\n");
    lab.ok("all up --sandbox --yes");
    lab.ok(["-C", "network", "config", "set", "--stack", "sandbox", "pulumi:tags", r#"{"team": "web"}"#]);
    lab.ok("all up --sandbox --yes").never_says("up to date");
    lab.ok("-C network stack tag get --stack sandbox team").says("web");
    lab.ok("all up --sandbox --yes").says("up to date");
}

#[test]
fn a_cycle_of_stack_references_is_named() {
    let lab = platform();
    let back = "resources:\n  back:\n    type: pulumi:pulumi:StackReference\n    name: organization/website/sandbox\n";
    lab.edit("network/Pulumi.yaml", "resources:\n", back);
    lab.fails("all preview --sandbox").says("projects need each other: ").says("website -> ").says(" -> network");
}

#[test]
fn a_key_goes_to_the_projects_that_it_is_for() {
    let lab = platform();
    lab.ok("all config set --sandbox azure-native:location=northeurope");
    lab.ok("all config set --sandbox auditDays 5").says_once("Set database:auditDays");
    lab.fails("all config set --sandbox absent 5").says("no project declares `absent`");
    let listed = lab.ok("all config --sandbox --json").json();
    assert_eq!(listed["website"], json!({"azure-native:location": {"value": "northeurope", "secret": false}}));
    lab.ok("all config rm --sandbox azure-native:location");
    assert_eq!(lab.ok("all config --sandbox --json").json()["network"]["azure-native:location"]["value"], "westus2");
}

#[test]
fn a_variant_is_chosen_by_flag_or_variable_and_an_empty_one_is_none() {
    let mut lab = Lab::example("azure-platform").env("PURLIN_VARIANT", "");
    lab.ok("all graph");
    lab.write("Purlin.yaml", "projects: [network]\nvariants: {bare: {}, data: {projects: [database]}}\n");
    lab.fails("all graph").says("no variant of the platform was chosen");
    lab.set_env("PURLIN_VARIANT", "data");
    assert_eq!(lab.ok("all graph").stdout, "database\nnetwork\n");
    assert_eq!(lab.ok("all graph --variant bare").stdout, "network\n");
}

#[test]
fn listed_tools_are_checked_with_the_config() {
    let lab = platform();
    lab.edit("Purlin.yaml", "- path: network", "- path: network\n    tools: [sh, no-such-tool, ./check]");
    let refusal = lab.fails("all validate --sandbox");
    refusal.says("needs `no-such-tool`").says("needs `./check`").says("Purlin.yaml:").never_says("`sh`");
    assert_eq!(table(&refusal.stdout), ["website ready", "database ready", "network not ready"]);

    lab.edit("Purlin.yaml", " no-such-tool,", "");
    lab.link("network/check", "/bin/sh".as_ref());
    lab.ok("all validate --sandbox");
}

#[test]
fn a_warning_is_shown_once_and_a_failure_without_its_aftermath() {
    let lab = Lab::new().python("current");
    lab.write("Purlin.yaml", "projects: [first, second]\n");
    let program = |name: &str, body: &str| {
        let runtime = "{name: python, options: {virtualenv: ../venv}}";
        lab.write(format!("{name}/Pulumi.yaml"), format!("name: {name}\nruntime: {runtime}\n"));
        lab.write(format!("{name}/__main__.py"), format!("import pulumi\n{body}\n"));
    };
    program("first", "pulumi.log.warn('going away')\nif not pulumi.runtime.is_dry_run(): raise Exception('the cause')");
    program("second", "pulumi.export('x', pulumi.StackReference('organization/first/sandbox').get_output('x'))");
    let failure = lab.fails("all up --sandbox --yes");
    failure.says_once("first  | warning: going away").says_once("error: ").says("Exception: the cause");
    assert_eq!(table(&failure.stdout), ["first failed", "second waits for first"]);
}

mod full {
    use super::*;

    #[test]
    fn python_projects_share_one_install_and_pass_unknowns_on() {
        let lab = Lab::new().with_package_managers();
        lab.write("Purlin.yaml", "projects: [last, middle, network]\nconfig: {'azure-native:location': westus2}\n");
        crate::harness::copy_folder(
            &crate::harness::repository("examples/azure-platform/network"),
            &lab.path("network"),
        );
        for (name, source) in [("middle", "network"), ("last", "middle")] {
            let runtime = "{name: python, options: {virtualenv: ../venv}}";
            lab.write(format!("{name}/Pulumi.yaml"), format!("name: {name}\nruntime: {runtime}\n"));
            lab.write(format!("{name}/requirements.txt"), "pulumi==3.272.0\n");
            let program = format!(
                "import pulumi\nsource = pulumi.StackReference('organization/{source}/sandbox')\n\
                 pulumi.export('groupName', source.require_output('groupName').apply(str.upper))\n"
            );
            lab.write(format!("{name}/__main__.py"), program);
        }
        let up = lab.ok("all up --sandbox --yes --parallel 1");
        up.says_once("Installing requirements.txt")
            .says("last    |   + groupName: [unknown]")
            .says("last    |   groupName: \"PLATFORM");
    }
}
