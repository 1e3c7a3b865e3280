use purlin_model::{Mode, Value};

use crate::Project;
use crate::recorder::Recorder;

const THING: &str = "const pulumi = require('@pulumi/pulumi');
class Thing extends pulumi.CustomResource {
    constructor(name, props, options) { super('pkg:index:Thing', name, props, options); }
}
module.exports = { pulumi, Thing };
";

fn project(program: &str) -> Project {
    Project::node("index.js", &format!("const {{ pulumi, Thing }} = require('./things');\n{program}"))
        .with("things.js", THING)
}

#[tokio::test]
async fn a_program_gets_config_of_any_size_and_declares_resources() {
    let large = "x".repeat(300_000);
    let recorder = Recorder::with(Mode::Apply, &[("app:large", &large, false), ("app:key", "hunter22", true)], 1);
    let program = "const config = new pulumi.Config();
new Thing('a', { key: config.requireSecret('key') }, { deleteBeforeReplace: false });
pulumi.log.warn('careful');
exports.size = config.require('large').length;
exports.preview = pulumi.runtime.isDryRun();
exports.child = require('node:child_process').execSync('echo started').toString();
";
    project(program).run(&recorder).await.unwrap();
    let a = recorder.registration("a");
    assert_eq!((&a.inputs["key"], a.options.delete_before_replace), (&Value::from("hunter22").secret(), Some(false)));
    assert!(a.position.unwrap().to_string().ends_with("/index.js:3:1"));
    assert_eq!(recorder.said(), ["careful"]);
    let expected = [("size", Value::from(300_000)), ("preview", false.into()), ("child", "started\n".into())];
    assert_eq!(Value::Object(recorder.record().exports.clone()), Value::object(expected));
    assert!(recorder.record().finished);
}

#[tokio::test]
async fn a_throw_ends_the_program_with_one_message() {
    let program =
        "const a = new Thing('a', {});\nnew Thing('b', { from: a.id.apply((id) => { throw new RangeError(id); }) });";
    let failure = project(program).failure(&Recorder::new(Mode::Apply)).await;
    assert!(
        failure.starts_with("index.js:3:51: the program failed with an unhandled exception: RangeError: "),
        "{failure}"
    );
    assert!(failure.ends_with("a-id\n    at index.js:3:51"), "{failure}");
    assert!(!failure.contains("node_modules"), "{failure}");
}

#[tokio::test]
async fn a_throw_ends_a_program_that_has_left_a_timer_running() {
    let program = project("setInterval(() => {}, 1000);\nnew Thing('a', {});\nthrow new RangeError('too far');");
    let recorder = Recorder::new(Mode::Apply);
    let failure = tokio::time::timeout(std::time::Duration::from_secs(120), program.failure(&recorder)).await.unwrap();
    assert!(failure.contains("RangeError: too far"), "{failure}");
}

#[tokio::test]
async fn common_mistakes_say_what_to_do() {
    for (program, expected) in [
        ("new pulumi.Config().require('size');", "missing required configuration variable `app:size`"),
        ("require('@pulumi/nowhere');", "the package `@pulumi/nowhere` is not installed"),
        ("new Thing('');", "Missing resource name argument"),
        ("pulumi.runtime.invoke('pkg:index:broken', {}).then(console.log);", "there is no such thing\nhelp: make one"),
    ] {
        let failure = project(program).failure(&Recorder::new(Mode::Apply)).await;
        assert!(failure.contains(expected) && !failure.contains("node_modules"), "{failure}");
    }
}

#[tokio::test]
async fn a_type_error_names_its_line() {
    let failure =
        Project::node("index.ts", "\nexport const port: number = 'http';").failure(&Recorder::new(Mode::Preview)).await;
    assert!(
        failure.starts_with("index.ts:2:14: Unable to compile TypeScript\nindex.ts(2,14): error TS2322"),
        "{failure}"
    );
}

#[tokio::test]
async fn a_failed_registration_has_no_aftermath() {
    let recorder = Recorder::new(Mode::Apply);
    let program = "new Thing('b', { from: new Thing('abort', {}).id });";
    assert!(project(program).run(&recorder).await.unwrap_err().is_already_reported());
    assert_eq!(recorder.said(), [""; 0]);
    assert!(!recorder.record().finished);
}

#[tokio::test(flavor = "multi_thread")]
async fn ten_thousand_resources_register_from_one_loop() {
    let count = if std::env::var("PURLIN_TEST_TIER").is_ok_and(|tier| tier == "full") { 10_000 } else { 300 };
    let recorder = Recorder::with(Mode::Apply, &[], count);
    project(&format!("for (let n = 0; n < {count}; n++) new Thing(`wait${{n}}`, {{ n }});"))
        .run(&recorder)
        .await
        .unwrap();
    assert_eq!(recorder.record().registrations.len(), count + 1);
}

#[tokio::test]
async fn the_sdks_promises_get_stack_traces_only_when_leaks_are_debugged() {
    let program = "const watched = Promise.resolve();
require('@pulumi/pulumi/runtime/debuggable').debuggablePromise(watched, 'test');
exports.promise = watched._debugStackTrace.includes('index.js:3');
exports.error = new Error().stack.includes('index.js:5');
";
    for (setting, is_traced) in [("", false), ("1", true)] {
        let (mut project, recorder) = (project(program), Recorder::new(Mode::Apply));
        project.spec.env.push(("PULUMI_DEBUG_PROMISE_LEAKS".into(), setting.into()));
        project.run(&recorder).await.unwrap();
        let expected = [("promise", is_traced.into()), ("error", true.into())];
        assert_eq!(Value::Object(recorder.record().exports.clone()), Value::object(expected));
    }
}
