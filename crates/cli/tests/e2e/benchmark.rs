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
}
