use purlin_model::json::Secrets;
use purlin_model::{Archive, ArchiveMember, ArchiveSource, Asset, AssetSource, Mode, Value};
use serde_json::json;

use crate::engine::Engine;

#[tokio::test]
async fn functions_give_their_documented_results() {
    let engine = Engine::new(
        Mode::Apply,
        r#"
resources:
  pet: {type: 'random:RandomPet', name: rex}
outputs:
  join: {'fn::join': [NaN, [Ba, a, 1]]}
  split: {'fn::split': [', ', 'a, b']}
  letters: {'fn::split': ['', 'añ']}
  select: {'fn::select': [1, [a, b]]}
  toJSON: {'fn::toJSON': {b: '<', a: [1, 1.5, null]}}
  toBase64: {'fn::toBase64': 'Hello, world!'}
  fromBase64: {'Fn::FromBase64': SGVsbG8sIFdvcmxkIQ==}
  sha1: {'fn::sha1': abc}
  length: [{'fn::length': "e\u0301😀"}, {'fn::length': [1]}, {'fn::length': {}}]
  single: [{'fn::singleOrNone': [a]}, {'fn::singleOrNone': []}]
  readFile: {'fn::readFile': '${pulumi.cwd}/data.txt'}
  filebase64: {'fn::filebase64': data.txt}
  digest: {'fn::filebase64sha256': ./data.txt}
  about: [{'fn::pulumiResourceName': '${pet}'}, {'fn::pulumiResourceType': '${pet}'}]
  foreign: {'Fn::GetAtt': [a, b]}
"#,
    );
    engine.write("data.txt", "abc");
    engine.run().await.unwrap();
    let expected = json!({
        "join": "BaNaNaNaN1",
        "split": ["a", "b"],
        "letters": ["a", "ñ"],
        "select": "b",
        "toJSON": r#"{"a":[1,1.5,null],"b":"\u003c"}"#,
        "toBase64": "SGVsbG8sIHdvcmxkIQ==",
        "fromBase64": "Hello, World!",
        "sha1": "a9993e364706816aba3e25717850c26c9cd0d89d",
        "length": [2, 1, 0],
        "single": ["a", null],
        "readFile": "abc",
        "filebase64": "YWJj",
        "digest": "ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=",
        "about": ["rex", "random:index/randomPet:RandomPet"],
        "foreign": {"Fn::GetAtt": ["a", "b"]},
    });
    assert_eq!(engine.outputs(Secrets::Masked), expected);
}

#[tokio::test]
async fn settings_and_variables_keep_their_types_unless_they_are_in_a_string() {
    let engine = Engine::apply(
        r#"
options: {refresh: always}
config:
  size: {type: string}
  ratio: {type: Number, default: 0.50}
  zones: {type: List<String>, default: [1, 2]}
configuration:
  debug: {default: false}
variables:
  late: ${early["a.b"][1]}
  early: {a.b: [x, {port: 80}]}
outputs:
  values: ['${size}', '${ratio}', '${zones}', '${debug}', '${zone}', '${aws:region}', '${late}', 1.20]
  text: ${pulumi.project}/${pulumi.stack}:${late.port} ${debug} $${HOME} $5
  keys: {'${aws:region}-1': up}
"#,
    )
    .await;
    let expected = json!({
        "values": ["3", 0.5, ["1", "2"], false, "1.20", "eu", {"port": 80}, "1.20"],
        "text": "demo/dev:80 false ${HOME} $5",
        "keys": {"eu-1": "up"},
    });
    assert_eq!(engine.outputs(Secrets::Masked), expected);
}

const MARKED: &str = r#"
variables:
  hidden: {'fn::secret': {a: [x]}}
  looked: {'fn::invoke': {function: 'test:echo', arguments: {v: '${db.user}'}, return: v}}
resources:
  db: {type: 'test:Db', properties: {user: admin, password: '${password}'}}
  app: {type: 'test:App', properties: {url: '${looked}:${db.password}', size: '${size}'}}
outputs:
  inside: ${hidden.a[0]}
  url: ${app.url}
  json: {'fn::toJSON': ['${password}', '${db.id}']}
  open: {'fn::unsecret': '${password}'}
  picked: {'fn::select': [1, ['${password}', plain, '${db.user}']]}
  looked: ${looked}
  through: {'fn::test:echo': {v: '${password}'}}
  mixed: ['${db.user}', known]
"#;

#[tokio::test]
async fn secrets_and_dependencies_follow_values() {
    let engine = Engine::apply(MARKED).await;
    let expected = json!({
        "inside": "[secret]", "url": "[secret]", "json": "[secret]", "through": "[secret]",
        "open": "hunter2", "picked": "plain", "looked": "admin", "mixed": ["admin", "known"],
    });
    assert_eq!(engine.outputs(Secrets::Masked), expected);
    assert_eq!(engine.outputs(Secrets::Shown)["url"], "admin:hunter2");
    let inputs = engine.registration("app").inputs;
    assert_eq!(inputs["url"], Value::from("admin:hunter2").secret().depending_on([engine.urn("db")]));
    assert_eq!(inputs["size"], 3.into());
}

#[tokio::test]
async fn unknowns_follow_values_in_a_preview() {
    let engine = Engine::new(Mode::Preview, MARKED);
    engine.run().await.unwrap();
    let outputs = engine.outputs(Secrets::Shown);
    assert_eq!([&outputs["url"], &outputs["json"], &outputs["looked"]], ["[unknown]"; 3]);
    assert_eq!((&outputs["picked"], &outputs["mixed"]), (&json!("plain"), &json!(["[unknown]", "known"])));
    assert_eq!(engine.outputs(Secrets::Masked)["json"], "[secret]");
    assert_eq!(engine.registration("app").inputs["url"], Value::Unknown.depending_on([engine.urn("db")]));
}

#[tokio::test]
async fn assets_nest_in_archives() {
    let engine = Engine::apply(
        "
resources:
  code:
    type: test:Code
    properties:
      zip:
        fn::assetArchive:
          a: {'fn::stringAsset': 'size ${size}'}
          b: {'fn::fileAsset': b.txt}
          c: {'fn::fileArchive': ./c}
",
    )
    .await;
    let members = [
        ("a", ArchiveMember::Asset(Asset::from(AssetSource::Text("size 3".into())))),
        ("b", ArchiveMember::Asset(Asset::from(AssetSource::Path("b.txt".into())))),
        ("c", ArchiveMember::Archive(Archive::from(ArchiveSource::Path("./c".into())))),
    ];
    let archive = Archive::from(ArchiveSource::Members(members.map(|(name, member)| (name.into(), member)).into()));
    assert_eq!(engine.registration("code").inputs["zip"], archive.into());
}

#[tokio::test]
async fn an_absent_output_is_null_and_suspect_only_if_it_looks_like_a_slip() {
    let program = "
resources:
  db: {type: 'test:Db', properties: {endpoint: x}}
  network: {type: 'pulumi:pulumi:StackReference'}
outputs:
  all: ['${db.tags.team}', '${db.endpiont}', '${network.outputs.subnets}']
";
    let engine = Engine::apply(program).await;
    assert_eq!(engine.outputs(Secrets::Masked)["all"], json!([null, null, null]));
    let expected = [
        "Pulumi.yaml:8:29: in `${db.endpiont}`, there is no output `endpiont`, so this is null\nhelp: did you mean `endpoint`?",
        "Pulumi.yaml:8:47: in `${network.outputs.subnets}`, there is no output `subnets`, so this is null",
    ];
    assert_eq!(*engine.warnings.lock().unwrap(), expected);
}

#[tokio::test]
async fn the_program_may_have_a_file_of_its_own() {
    for (main, file) in [("", "Main.yaml"), ("main: infra\n", "infra/Main.json"), ("main: a/b.yml\n", "a/b.yml")] {
        let engine = Engine::new(Mode::Apply, main);
        engine.write(file, r#"{"config": {"n": {"default": 2}}, "outputs": {"n": "${n}"}}"#);
        engine.run().await.unwrap();
        assert_eq!(engine.outputs(Secrets::Masked), json!({"n": 2}));
    }
}
