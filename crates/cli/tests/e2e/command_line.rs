//! What holds for every command: global flags, refusals and output streams.

use crate::harness::Lab;

#[test]
fn global_flags_go_before_or_after_the_command() {
    let lab = Lab::new();
    lab.fails("--non-interactive -C missing whoami --non-interactive").says("cannot change to `missing`");
    lab.fails("whoami --cwd missing --color never").says("cannot change to `missing`");
}

#[test]
fn what_only_pulumi_has_is_refused_by_name() {
    let lab = Lab::new();
    lab.fails("policy ls").says("does not support Pulumi's `policy` command");
    lab.fails("--non-interactive state move a b").says("does not support Pulumi's `state move` command");
    lab.fails("whoami --tracing=file:trace").says("does not support Pulumi's `--tracing` flag");
    lab.fails("whoam").says("a similar subcommand exists: 'whoami'");
}

#[test]
fn colour_follows_the_terminal_the_flag_and_no_color() {
    let colored = |lab: &Lab, line: &str| {
        let mut terminal = lab.terminal(line, 80);
        terminal.wait();
        terminal.raw().contains('\u{1b}')
    };
    let lab = Lab::new();
    lab.fails("-C missing whoami").never_says("\u{1b}");
    lab.fails("-C missing whoami --color always").says("\u{1b}");
    assert!(colored(&lab, "-C missing whoami"));
    assert!(!colored(&lab, "-C missing whoami --color never"));
    assert!(!colored(&lab.env("NO_COLOR", "1"), "-C missing whoami"));
}

#[test]
fn install_runs_the_package_manager() {
    let lab = Lab::of_project("name: demo\nruntime: nodejs\n");
    lab.write("package.json", r#"{"name": "demo", "dependencies": {"@pulumi/pulumi": "file:sdk"}}"#);
    lab.write("sdk/package.json", r#"{"name": "@pulumi/pulumi", "version": "3.248.0"}"#);
    lab.write(".npmrc", "offline=true\naudit=false\nupdate-notifier=false\n");
    lab.ok("install --no-dependencies");
    assert!(!lab.path("node_modules").exists());
    lab.ok("install");
    assert!(lab.path("node_modules/@pulumi/pulumi").exists());
}

#[test]
fn completions_cover_commands_and_flags() {
    let lab = Lab::new();
    lab.write("completion.bash", lab.ok("completion bash").stdout);
    let script =
        "source completion.bash; COMP_WORDS=(purlin up --san); COMP_CWORD=2; _purlin purlin --san up; echo $COMPREPLY";
    assert_eq!(lab.execute(lab.program("bash").args(["-c", script])).stdout, "--sandbox\n");
}
