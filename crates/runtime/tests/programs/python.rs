use std::time::Duration;

use purlin_model::{Alias, Mode, RegistrationKind, Value};
use tokio_util::sync::CancellationToken;

use crate::Project;
use crate::recorder::Recorder;

const THING: &str = "import pulumi
class Thing(pulumi.CustomResource):
    def __init__(self, name, props=None, **options):
        super().__init__('pkg:index:Thing', name, props or {}, pulumi.ResourceOptions(**options))
";

fn project(program: &str) -> Project {
    Project::python("current", program).with("things.py", THING)
}

#[tokio::test]
async fn a_program_declares_resources_with_options_and_source_lines() {
    let large = "x".repeat(300_000);
    let recorder = Recorder::with(Mode::Apply, &[("app:large", &large, false), ("app:key", "hunter22", true)], 1);
    let program = "import pulumi
from things import Thing
config = pulumi.Config()
a = Thing('a', {'key': config.require_secret('key')}, protect=True, ignore_changes=['tags[\"a.b\"]'])
def rename(args):
    return pulumi.ResourceTransformResult({'moved': args.props['from'], 'key': args.props['key']}, args.opts)
Thing('b', {'from': a.id, 'key': a.key}, transforms=[rename], aliases=[pulumi.Alias(name='old')], parent=a,
      custom_timeouts=pulumi.CustomTimeouts(create='1h30m'))
Thing('c', id='existing')
print('the key is', config.require('key'))
pulumi.export('size', len(config.require('large')))
pulumi.export('where', f'{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}')
";
    // A file of the program must not hide the standard library's module from the SDK.
    project(program).with("logging.py", "raise SystemError").run(&recorder).await.unwrap();

    let (a, b) = (recorder.registration("a"), recorder.registration("b"));
    assert_eq!(a.inputs["key"], Value::from("hunter22").secret());
    assert_eq!((a.options.protect, a.options.ignore_changes[0].to_string().as_str()), (Some(true), r#"tags["a.b"]"#));
    assert!(a.position.unwrap().to_string().ends_with("/__main__.py:4"));
    let parent = b.options.parent.unwrap();
    assert_eq!(b.inputs, [("moved".into(), "a-id".into()), ("key".into(), Value::from("hunter22").secret())].into());
    assert_eq!(b.property_dependencies, [("moved".into(), vec![parent.clone()]), ("key".into(), vec![parent])].into());
    assert!(matches!(&b.options.aliases[..], [Alias::Spec(spec)] if spec.name.as_deref() == Some("old")));
    assert_eq!(b.options.custom_timeouts.create, Some(Duration::from_secs(5400)));
    assert_eq!(recorder.registration("c").kind, RegistrationKind::Read { id: "existing".into() });
    assert_eq!(recorder.said(), ["the key is [secret]"]);
    let record = recorder.record();
    assert_eq!((&record.exports["size"], &record.exports["where"]), (&300_000.into(), &"organization/app/dev".into()));
    assert!(record.finished);
}

#[tokio::test]
async fn old_sdks_call_no_function_with_an_unknown_argument() {
    let program = "import pulumi
from pulumi_azure_native import managedidentity, resources
group = resources.ResourceGroup('group')
identity = managedidentity.get_user_assigned_identity_output(resource_group_name=group.name, resource_name='a')
pulumi.export('identity', identity.id)
managedidentity.get_user_assigned_identity_output(resource_group_name=pulumi.Output.from_input('known'), resource_name='a')
";
    for version in ["2.64.1", "2.64.0"] {
        let recorder = Recorder::new(Mode::Preview);
        Project::python(&format!("azure-{version}"), program).run(&recorder).await.unwrap();
        let record = recorder.record();
        assert_eq!(record.exports["identity"], Value::Unknown);
        let [invocation] = &record.invocations[..] else { panic!("{:?}", record.invocations) };
        assert_eq!(invocation.arguments["resourceGroupName"].as_str(), Some("known"));
        assert_eq!(invocation.package.as_ref().unwrap().version.as_deref(), Some(version));
    }
}

#[tokio::test]
async fn an_exception_shows_only_the_programs_frames() {
    let program =
        "from things import Thing\ndef parse(text):\n    raise ValueError(text)\nThing('a').id.apply(parse)\n";
    assert_eq!(
        project(program).failure(&Recorder::new(Mode::Apply)).await,
        "__main__.py:3: the program failed with an unhandled exception: ValueError: a-id
Traceback (most recent call last):
  File \"__main__.py\", line 3, in parse
    raise ValueError(text)
ValueError: a-id"
    );
}

#[tokio::test]
async fn common_mistakes_say_what_to_do() {
    for (program, expected) in [
        (
            "import pulumi\npulumi.Config().require_secret('token')",
            "__main__.py:2: missing required configuration variable `app:token`\n\
             help: set it with `purlin config set --secret token VALUE`",
        ),
        ("\nimport pulumi_nowhere", "__main__.py:2: the Python module `pulumi_nowhere` is not installed"),
        (
            "import pulumi\npulumi.runtime.invoke('pkg:index:broken', {})",
            "__main__.py:2: there is no such thing\nhelp: make one",
        ),
        ("x = (", "__main__.py:1:5: the program failed with an unhandled exception: SyntaxError"),
        ("import os\nos._exit(3)", "the program exited with code 3"),
        ("import os\nos._exit(0)", "the program ended without declaring a stack"),
    ] {
        let failure = project(program).failure(&Recorder::new(Mode::Apply)).await;
        assert!(failure.starts_with(expected), "{failure}");
    }
}

#[tokio::test]
async fn a_failed_registration_has_no_aftermath() {
    let recorder = Recorder::new(Mode::Apply);
    let program = "from things import Thing\nThing('b', {'from': Thing('abort').id})";
    assert!(project(program).run(&recorder).await.unwrap_err().is_already_reported());
    assert_eq!(recorder.said(), [""; 0]);
}

#[tokio::test]
async fn a_program_that_waits_for_the_engine_can_be_stopped() {
    let (recorder, stop) = (Recorder::with(Mode::Apply, &[], 2), CancellationToken::new());
    let project = project("from things import Thing\nThing('wait')");
    let stopping = async {
        while !recorder.record().registrations.contains_key("wait") {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        stop.cancel();
    };
    let (result, ()) = tokio::join!(project.run_until(&recorder, stop.clone()), stopping);
    assert!(result.unwrap_err().is_already_reported());
    assert_eq!(recorder.said(), [""; 0]);
}

#[tokio::test]
async fn an_environment_outside_the_project_is_never_changed_unasked() {
    let recorder = Recorder::new(Mode::Apply);
    project("")
        .with("requirements.txt", "pulumi>=3\n./local-package\npulumi-azure-native<2\n")
        .run(&recorder)
        .await
        .unwrap();
    let [warning] = &recorder.said()[..] else { panic!("{:?}", recorder.said()) };
    assert!(warning.contains("does not have `pulumi-azure-native<2`"), "{warning}");
}

#[tokio::test]
async fn an_unknown_option_is_refused_by_name() {
    let mut project = project("");
    project.spec.options.insert("virtualenvs".into(), "venv".into());
    assert!(project.failure(&Recorder::new(Mode::Apply)).await.contains("unknown field `virtualenvs`"));
}

/// Declares `count` outputs that end one after another, and returns the CPU seconds that waiting for them took.
/// The SDK waits only for outputs that nothing is derived from, and only once its calls are answered.
async fn seconds_to_wait_for(count: usize) -> f64 {
    let program = format!(
        "import asyncio, atexit, time, pulumi
output = pulumi.Output.from_input(asyncio.sleep(1, result=0))
for _ in range({count}):
    output, _ = output.apply(abs), output.apply(str)
atexit.register(lambda began=time.process_time(): open('seconds', 'w').write(str(time.process_time() - began)))"
    );
    let project = project(&program);
    project.run(&Recorder::new(Mode::Apply)).await.unwrap();
    std::fs::read_to_string(project.spec.root.join("seconds")).unwrap().parse().unwrap()
}

#[tokio::test]
async fn waiting_for_many_outputs_takes_linear_time() {
    let (few, many) = (seconds_to_wait_for(1_000).await, seconds_to_wait_for(10_000).await);
    assert!(many < 30.0 * few, "{few} s for 1,000 outputs, and {many} s for 10,000");
}

#[tokio::test]
async fn an_output_fails_the_program_while_many_others_are_open() {
    let program = "import asyncio, pulumi
async def fail():
    await asyncio.sleep(0.5)
    raise ValueError('late')
never = [pulumi.Output.from_input(asyncio.Future()) for _ in range(1000)]
pulumi.Output.from_input(fail())";
    let failure = project(program).failure(&Recorder::new(Mode::Apply)).await;
    assert!(failure.starts_with("__main__.py:4: the program failed with an unhandled exception: ValueError: late"));
}
