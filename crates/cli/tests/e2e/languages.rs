//! Programs in each language.

mod full;

use std::path::Path;

use rustix::process::{Pid, test_kill_process};

use crate::harness::{Lab, files_under, tool, wait_until};

/// A Python project with a stack, whose program has `pulumi` and the `File` of `languages/disk.py`.
pub(crate) fn with_files(program: &str) -> Lab {
    let lab = Lab::python_program("");
    lab.write("disk.py", include_str!("languages/disk.py"));
    set_program(&lab, program);
    lab.ok("stack init dev");
    lab
}

/// `program` starts on line 2.
pub(crate) fn set_program(lab: &Lab, program: &str) {
    lab.write("__main__.py", format!("import pulumi; from disk import File\n{program}\n"));
}

/// Each file in the project's folder `disk`, as `name=text`.
pub(crate) fn disk(lab: &Lab) -> Vec<String> {
    let files = if lab.path("disk").exists() { files_under(&lab.path("disk")) } else { Vec::new() };
    files.iter().map(|file| format!("{}={}", file.file_name().unwrap().display(), lab.read(file))).collect()
}

/// A Node project on the shared SDK.
pub(crate) fn node_program(file: &str, program: &str) -> Lab {
    let lab = Lab::of_project("name: demo\nruntime: nodejs\n");
    lab.write("package.json", "{}");
    lab.write(file, program);
    lab.link("node_modules", &tool("node/sdk/node_modules"));
    lab
}

#[test]
fn a_mistake_in_the_program_gives_one_message_and_changes_nothing() {
    let lab = with_files("File('kept', 'one')");
    lab.ok("up --yes --skip-preview");
    let state = lab.ok("stack export").stdout;
    for (mistake, message, advice) in [
        ("int('many')", "unhandled exception: ValueError", "invalid literal"),
        (
            "pulumi.Config().require('size')",
            "missing required configuration variable `demo:size`",
            "purlin config set size",
        ),
        ("import pulumi_nowhere", "`pulumi_nowhere` is not installed", "add `pulumi-nowhere` to requirements.txt"),
    ] {
        set_program(&lab, &format!("File('new', 'two')\n{mistake}"));
        let output = lab.fails("up --yes");
        output.says_once("error:").says_once(message).says(advice).says("__main__.py:3").never_says("site-packages");
    }
    assert_eq!(disk(&lab), ["kept=one"]);
    assert_eq!(lab.ok("stack export").stdout, state);
}

#[test]
fn requirements_are_installed_when_needed_and_only_then() {
    let lab = Lab::new().with_package_managers().env("PIP_NO_CACHE_DIR", "1");
    lab.write("Pulumi.yaml", "name: demo\nruntime:\n  name: python\n  options:\n    virtualenv: venv\n");
    lab.write("requirements.txt", "pulumi==3.134.1\n");
    lab.write("__main__.py", "import pulumi, sys\npulumi.export('prefix', sys.prefix)\n");
    lab.ok("stack init dev");
    lab.ok("up --yes").says_once("Installing requirements.txt into venv").says("Collecting pulumi==3.134.1");
    assert_eq!(Path::new(lab.ok("stack output prefix").stdout.trim()), lab.path("venv"));
    lab.ok("preview").never_says("Installing");

    lab.write("requirements.txt", "pulumi==3.134.1\n./no-such-folder\n");
    lab.fails("preview")
        .says_once("error:")
        .says("cannot install the program's Python packages")
        .says("no-such-folder");
    lab.write("requirements.txt", "pulumi==3.134.1\nidna==3.10\n");
    lab.write("__main__.py", "import idna\n");
    lab.ok("preview").says("Successfully installed idna-3.10");
}

#[test]
fn transforms_hooks_and_aliases_work_from_the_python_sdk() {
    const CALLBACKS: &str = "
def shout(args):
    if 'text' in args.props:
        return pulumi.ResourceTransformResult({**args.props, 'text': args.props['text'] + '!'}, args.opts)
def guard(args):
    return pulumi.ResourceTransformResult(args.props, pulumi.ResourceOptions.merge(args.opts, pulumi.ResourceOptions(ignore_changes=['text'])))
pulumi.runtime.register_resource_transform(shout)
def note(event):
    def hook(args):
        with open('hooks.log', 'a') as log:
            print(event, args.id, (args.new_outputs or args.old_outputs)['text'], file=log)
    return [pulumi.ResourceHook(event, hook)]
hooks = pulumi.ResourceHookBinding(after_create=note('created'), before_delete=note('deleting'))
";
    let lab = with_files(&format!("{CALLBACKS}File('a', 'one', hooks=hooks)\nFile('b', 'two', hooks=hooks)"));
    lab.ok("up --yes");
    assert_eq!(disk(&lab), ["a=one!", "b=two!"]);

    let moved = "group = pulumi.ComponentResource('demo:index:Group', 'group', opts=pulumi.ResourceOptions(transforms=[guard]))
File('renamed', 'changed', path='a', parent=group, aliases=[pulumi.Alias(name='a', parent=pulumi.ROOT_STACK_RESOURCE)])";
    set_program(&lab, &format!("{CALLBACKS}{moved}"));
    lab.ok("up --yes --skip-preview");
    assert_eq!(disk(&lab), ["a=one!"]);
    lab.ok("stack export").says("demo:index:Group$pulumi-python:dynamic:Resource::renamed");
    let mut log: Vec<_> = lab.read("hooks.log").lines().map(String::from).collect();
    log.sort();
    assert_eq!(log, ["created a one!", "created b two!", "deleting b two!"]);
}

#[test]
fn no_child_outlives_a_sigkill() {
    let lab = with_files(
        "import os, subprocess, time
class Slow(pulumi.dynamic.ResourceProvider):
    def create(self, inputs):
        import os, subprocess, time
        ids = [inputs['program'], inputs['helper'], os.getpid(), subprocess.Popen(['sleep', '600']).pid]
        print('running:', *map(int, ids), 'and no more', flush=True)
        time.sleep(600)
class Job(pulumi.dynamic.Resource): pass
Job(Slow(), 'slow', {'program': os.getpid(), 'helper': subprocess.Popen(['sleep', '600']).pid})",
    );
    let run = lab.spawn("up --yes --skip-preview");
    run.wait_for("and no more");
    let printed = run.printed();
    let ids =
        printed.split_once("running:").unwrap().1.split_whitespace().map_while(|id| Pid::from_raw(id.parse().ok()?));
    let ids: Vec<_> = ids.collect();
    // Where nothing reaps orphans, a dead process stays as a zombie.
    let is_zombie =
        |id: &Pid| std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| stat.contains(") Z"));
    let living = || ids.iter().filter(|id| test_kill_process(**id).is_ok() && !is_zombie(id)).count();
    assert_eq!(living(), 4);
    run.kill();
    wait_until("the program, the provider and their children have ended", || living() == 0);
}

#[test]
fn another_runtime_goes_through_its_language_plugin() {
    let lab = Lab::of_project("name: demo\nruntime:\n  name: lines\n  options:\n    separator: ':'\n");
    lab.write("exports.txt", "greeting:hello\n");
    lab.ok("stack init dev");
    lab.fails("preview").says("`pulumi-language-lines` is not on the PATH");

    let plugin = crate::harness::repository("crates/cli/tests/e2e/languages/lines.py");
    crate::plugins::write_python_executable(&lab, "bin/pulumi-language-lines", &plugin);
    let lab = lab.on_path("bin");
    lab.ok("install").says("nothing to fetch");
    lab.ok("up --yes --skip-preview");
    assert_eq!(lab.ok("stack output greeting").stdout, "hello\n");
}
