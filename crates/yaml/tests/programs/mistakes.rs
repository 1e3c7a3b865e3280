use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Mode, PackageSpec, Registrar, Result, TypeToken};
use purlin_yaml::{Member, Role, Schemas};

use crate::engine::Engine;

const BUCKET: &str = "resources:\n  bucket:\n    type: aws:s3:Bucket\n";

#[tokio::test]
async fn mistakes_in_the_text_are_found_before_anything_is_registered() {
    let programs = [
        format!("{BUCKET}outputs:\n  a: at ${{buckte.id}}\n  b: |\n    one\n    echo ${{HOME}}\n  c: ${{bucket.id\n"),
        format!("{BUCKET}    propertise: {{}}\n  other: {{}}\n  third: {{type: Bucket}}\n"),
        format!("{BUCKET}    options: {{dependOn: []}}\n"),
        format!("{BUCKET}    options: {{parent: base}}\n"),
        format!("{BUCKET}    options: {{protect: maybe}}\n"),
        format!("{BUCKET}    options: {{customTimeouts: {{create: 5}}}}\n"),
        format!("{BUCKET}    options: {{import: '${{password}}'}}\n"),
        format!("{BUCKET}    options: {{envVarMappings: {{}}}}\n"),
        format!("{BUCKET}    properties: [a]\n"),
        format!("{BUCKET}    properties: {{}}\n    get: {{id: a}}\n"),
        format!("{BUCKET}    defaultProvider: true\n"),
        format!("{BUCKET}    properties: {{a: '${{b}}'}}\nvariables:\n  b: ${{c}}\n  c: ${{bucket.id}}\n"),
        format!("variables:\n  bucket: 1\n{BUCKET}"),
        "outputs:\n  a:\n    fn::jion: []\n  b:\n    fn::join:\n    x: 1\n  c:\n    fn::select: [2, [a]]\n".into(),
        "outputs:\n  a:\n    fn::readFile: absent.txt\n  b:\n    fn::readFile: ${password}\n".into(),
        "outputs:\n  a:\n    fn::fromBase64: ${password}\n  b: ${pulumi.stak}\n  c: ${size[0]}\n  d: a ${pulumi}\n"
            .into(),
        "outputs:\n  a:\n    fn::invoke: {arguments: {}}\n".into(),
        "configuration:\n  absent: {type: String}\n  password: {type: Number}\n".into(),
        "resource:\n  a: {}\n".into(),
        "components: {}\n".into(),
        "packages:\n  db: {source: terraform-provider, parameters: [a/db]}\n".into(),
    ];
    let mut report = Vec::new();
    for program in programs {
        let engine = Engine::new(Mode::Apply, &program);
        report.push(engine.run().await.unwrap_err());
        assert!(engine.registrations.lock().unwrap().is_empty(), "{program}");
    }
    assert!(!report.concat().contains("hunter2"));
    insta::assert_snapshot!(report.join("\n\n"));
}

#[tokio::test]
async fn mistakes_in_values_name_their_expression() {
    for (output, message) in [
        ("a ${bucket}", "Pulumi.yaml:7:8: in `${bucket}`, a resource cannot be part of a string"),
        ("${bucket.id.x}", "Pulumi.yaml:7:6: in `${bucket.id.x}`, a string has no `x`"),
        ("{'fn::toJSON': '${bucket}'}", "Pulumi.yaml:7:7: `fn::toJSON` cannot write a resource"),
    ] {
        let error = Engine::new(Mode::Apply, &format!("{BUCKET}outputs:\n  a: {output}\n")).run().await.unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}

#[tokio::test]
async fn variables_that_multiply_are_refused() {
    for double in ["'${v#}${v#}'", "['${v#}', '${v#}']", "{'fn::join': ['${v#}', [a, b, c]]}", "['${v#}']"] {
        let variables: String =
            (1..500).map(|n| format!("  v{n}: {}\n", double.replace('#', &(n - 1).to_string()))).collect();
        let program = format!("variables:\n  v0: {}\n{variables}", "x".repeat(1 << 16));
        let error = Engine::new(Mode::Apply, &program).run().await.unwrap_err();
        assert!(error.contains("this value is larger than 32 MiB or nested more than 100 levels deep"), "{error}");
    }
}

struct OneType;

#[async_trait]
impl Schemas for OneType {
    async fn member(&self, _: &PackageSpec, _: Role, spellings: &[TypeToken]) -> Result<Option<Member>> {
        Ok(Some(Member { token: spellings[0].clone(), component: false, outputs: Some(vec!["endpoint".into()]) }))
    }
}

#[tokio::test]
async fn a_schema_catches_an_output_that_does_not_exist() {
    let rest =
        "variables:\n  v: {'fn::a:f': {}}\noutputs:\n  a: ${bucket.id} ${bucket.endpoint} ${bucket.endpiont} ${v.x}\n";
    let engine = Engine::new(Mode::Preview, &format!("{BUCKET}{rest}"));
    let error = engine.load().unwrap().with_schemas(Arc::new(OneType)).check(engine.info()).await.unwrap_err();
    let expected = "\
Pulumi.yaml:9:38: `aws:s3:Bucket` has no output `endpiont`\nhelp: did you mean `endpoint`?
Pulumi.yaml:9:57: `a:index:f` has no output `x`\nhelp: it has `endpoint`";
    assert_eq!(engine.relative(&error), expected);
}
