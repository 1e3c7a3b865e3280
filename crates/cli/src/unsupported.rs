//! Pulumi's commands and flags that purlin lacks, so that each is refused by name rather than taken for a typo.

use clap::error::{ContextKind, ErrorKind};
use purlin_model::Diagnostic;

const HOSTED: &str = "it belongs to Pulumi Cloud, and purlin keeps state in folders and buckets that you own";
const POLICY: &str = "purlin does not run policy packs; `purlin explain` lists the rules that it checks";
const USE_PULUMI: &str = "Pulumi's own CLI can do this on the same project and state";
const NO_CODE: &str = "purlin generates no code; pass `--generate-code=false`, and the import shows the inputs to give";
const NO_PACKAGES: &str = "`purlin about` lists no packages; ask the program's package manager";
const ONE_AT_A_TIME: &str = "leave it out: a plugin is installed when a run first needs it";
const ALL_PLUGINS: &str = "leave it out, and every installed plugin is listed";
const DEBUGGING: &str = "use `--verbose 1` or `--event-log FILE` to see what a run does";

/// A command's path, and what to do instead.
const COMMANDS: &[(&str, &str)] = &[
    ("about env", USE_PULUMI),
    ("ai", HOSTED),
    ("api", HOSTED),
    ("config env", HOSTED),
    ("console", HOSTED),
    ("convert", USE_PULUMI),
    ("deployment", HOSTED),
    ("do", USE_PULUMI),
    ("env", HOSTED),
    ("events", USE_PULUMI),
    ("insights", HOSTED),
    ("logs", USE_PULUMI),
    ("neo", HOSTED),
    ("org", HOSTED),
    ("package delete", HOSTED),
    ("package gen-sdk", USE_PULUMI),
    ("package get-mapping", USE_PULUMI),
    ("package get-schema", USE_PULUMI),
    ("package info", USE_PULUMI),
    ("package new", USE_PULUMI),
    ("package publish", HOSTED),
    ("package remove", HOSTED),
    ("plugin run", USE_PULUMI),
    ("policy", POLICY),
    ("project", USE_PULUMI),
    ("schema", USE_PULUMI),
    ("stack drift", HOSTED),
    ("stack get", HOSTED),
    ("stack history events", HOSTED),
    ("stack migrate", HOSTED),
    ("stack schedule", HOSTED),
    ("stack webhook", HOSTED),
    ("state edit", "use `purlin stack export`, edit the file, then `purlin stack import`"),
    ("state get", "use `purlin stack export`"),
    ("state move", USE_PULUMI),
    ("state repair", USE_PULUMI),
    ("state upgrade", USE_PULUMI),
    ("template", HOSTED),
    ("watch", "run `purlin up --yes` from a file watcher"),
];

/// A flag that is missing from one command, or means something else in others, and what to do instead.
const COMMAND_FLAGS: &[(&str, &str)] = &[
    ("about --transitive", NO_PACKAGES),
    ("about -t", NO_PACKAGES),
    ("import -o", NO_CODE),
    ("install --parallel", ONE_AT_A_TIME),
    ("login --interactive", "give the backend's URL, or `--local`"),
    ("new --runtime-options", "write them under `runtime.options` in Pulumi.yaml"),
    ("package add --extension", USE_PULUMI),
    ("package add --language", "purlin generates bindings for Rust alone"),
    ("package add --server", "first run `purlin plugin install resource NAME VERSION --server URL`"),
    ("plugin install --parallel", ONE_AT_A_TIME),
    ("plugin ls --project", ALL_PLUGINS),
    ("plugin ls -p", ALL_PLUGINS),
    ("up --secrets-provider", "give it to `purlin stack init`, or run `purlin stack change-secrets-provider`"),
];

/// A flag of any command, and what to do instead.
const FLAGS: &[(&str, &str)] = &[
    ("--attach-debugger", DEBUGGING),
    ("--copilot", HOSTED),
    ("--default-org", HOSTED),
    ("--disable-integrity-checking", "`purlin stack export` and `purlin stack import` let you mend a damaged state"),
    ("--from", USE_PULUMI),
    ("--generate-resources", USE_PULUMI),
    ("--ignore-protect", "lift the protection with `purlin state unprotect`"),
    ("--import-file", "write the file by hand, or set the `import` option on each resource"),
    (
        "--import-pending-creates",
        "purlin looks up interrupted creates itself; `purlin state settle` resolves any that it cannot",
    ),
    ("--insecure", HOSTED),
    ("--memprofilerate", DEBUGGING),
    ("--neo", HOSTED),
    ("--neo-task-on-failure", HOSTED),
    ("--oidc-expiration", HOSTED),
    ("--oidc-org", HOSTED),
    ("--oidc-team", HOSTED),
    ("--oidc-token", HOSTED),
    ("--oidc-user", HOSTED),
    ("--otel-traces", DEBUGGING),
    ("--out", NO_CODE),
    ("--output", "use `--json`"),
    ("--override-env", HOSTED),
    ("--policy-pack", POLICY),
    ("--policy-pack-config", POLICY),
    ("--profiling", DEBUGGING),
    ("--properties", "leave it out: an import records every input that the provider reads"),
    ("--remote", HOSTED),
    ("--remote-config", HOSTED),
    ("--show-policy-remediations", POLICY),
    ("--teams", HOSTED),
    ("--tracing", DEBUGGING),
    ("--tracing-header", DEBUGGING),
    ("--use-language-version-tools", "put the version that you want first on PATH"),
];

/// The refusal for a parse error that comes from something Pulumi has and purlin lacks.
pub fn explain(error: &clap::Error, root: &clap::Command, words: &[String]) -> Option<Diagnostic> {
    let culprit = match error.kind() {
        ErrorKind::InvalidSubcommand => error.get(ContextKind::InvalidSubcommand)?,
        ErrorKind::UnknownArgument => error.get(ContextKind::InvalidArg)?,
        _ => return None,
    };
    let culprit = culprit.to_string();
    let path = command_path(root, words, &culprit);
    let kind = if culprit.starts_with('-') { "flag" } else { "command" };
    let in_command = COMMANDS.iter().chain(COMMAND_FLAGS).find(|(known, _)| *known == path);
    let (name, advice) = in_command.or_else(|| FLAGS.iter().find(|(known, _)| *known == culprit))?;
    Some(Diagnostic::error(format!("purlin does not support Pulumi's `{name}` {kind}")).with_help(*advice))
}

/// The subcommands among `words` that lead up to `last`, and then `last`.
fn command_path(root: &clap::Command, words: &[String], last: &str) -> String {
    let mut command = root;
    let mut path = Vec::new();
    for word in words.iter().take_while(|word| *word != last) {
        if let Some(subcommand) = command.find_subcommand(word) {
            path.push(subcommand.get_name());
            command = subcommand;
        }
    }
    path.push(last);
    path.join(" ")
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::args::Cli;

    #[test]
    fn all_that_is_missing_is_refused_and_documented() {
        let manual = include_str!("../../../docs/compatibility.md");
        let commands = COMMANDS.iter().chain(COMMAND_FLAGS).map(|(name, _)| (name, name.to_string()));
        for (name, line) in commands.chain(FLAGS.iter().map(|(name, _)| (name, format!("import {name}")))) {
            let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
            let error = Cli::try_parse_from(format!("purlin {line}").split(' ')).err().expect(name);
            assert!(explain(&error, &Cli::command(), &words).expect(name).message.contains(name));
            assert!(manual.contains(&format!("`{name}`")), "{name} is not in the manual");
        }
    }
}
