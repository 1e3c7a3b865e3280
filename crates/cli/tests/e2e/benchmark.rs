//! `scripts/benchmark` still runs. Its figures mean nothing here, and are not looked at.

mod full {
    use crate::harness::{Lab, PURLIN, repository, tool};

    #[test]
    fn a_tiny_benchmark_fills_every_row_and_is_not_repeated() {
        let lab = Lab::new().env("PURLIN_TEST_TOOLS", tool(""));
        let benchmark = |options: &str| {
            let mut command = lab.program(repository("scripts/benchmark"));
            command.args(["--binary", PURLIN, "--results", "results.jsonl", "--sizes", "2", "12", "--rounds", "1"]);
            lab.execute(command.args(options.split(' '))).succeeded()
        };
        let first = benchmark("--peers opentofu");
        for row in [
            "Tree, 12: `up`, speed-up",
            "Tree, 12: `preview`, speed-up",
            "Tree, 12: `destroy`, own CPU per resource",
            "Tree, 12: own peak memory",
            "Tree, 12: time per resource against 2",
            "One `random_id`: `preview`, speed-up",
            "One AWS resource: `preview`, speed-up",
            "S3, 2: `up`, bytes uploaded",
            "S3, 2: `up`, time",
            "Python, 12: `up`, own CPU",
            "TypeScript, 12: `up`, own CPU",
        ] {
            first.says_once(row);
        }
        first.never_says("nan%").never_says("stopped");

        assert_eq!(benchmark("--peers opentofu --rows tree single").stdout, first.stdout);
    }

    /// The stand-in is purlin, which takes Pulumi's commands.
    #[test]
    fn pulumi_gets_a_home_of_its_own_with_the_users_plugins() {
        let lab = Lab::new().env("PURLIN_TEST_TOOLS", tool("")).env("PULUMI_HOME", "theirs").on_path("bin");
        lab.write("theirs/plugins/installed", "");
        let is_at_home = r#"[ "$PULUMI_HOME" = "$HOME/.pulumi" ] && [ -f "$PULUMI_HOME/plugins/installed" ]"#;
        lab.write_executable("bin/pulumi", format!("#!/bin/sh\n{is_at_home} && exec '{PURLIN}' \"$@\"\n"));
        let mut command = lab.program(repository("scripts/benchmark"));
        command.args(["--binary", PURLIN, "--peers", "pulumi", "--rows", "tree", "--sizes", "2", "--rounds", "1"]);
        lab.execute(&mut command).succeeded().says_once("tree of 2, destroy, pulumi");
    }
}
