use purlin_model::Result;
use purlin_workspace::Platform;

/// Reads a platform file, beside which are the projects `a`, `b`, `clouds/azure` and `clouds/aws`. The last two are both
/// named `cluster`.
fn read(content: impl AsRef<[u8]>, variant: Option<&str>) -> Result<Platform, String> {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap().join("größe");
    for (folder, name) in [("a", "a"), ("b", "b"), ("clouds/azure", "cluster"), ("clouds/aws", "cluster")] {
        fs_err::create_dir_all(root.join(folder)).unwrap();
        fs_err::write(root.join(folder).join("Pulumi.yaml"), format!("name: {name}\nruntime: yaml\n")).unwrap();
    }
    fs_err::write(root.join("Purlin.yml"), content).unwrap();
    Platform::find(&root.join("clouds"), variant)
        .map_err(|error| error.to_string().replace(&format!("{}/", root.display()), ""))
}

const VARIANTS: &str = "\
config: {size: 1.20, 'aws:region': common}
projects:
  - {path: a, needs: [cluster, ./b], onSuccess: [echo one, echo two]}
  - b
variants:
  azure: {projects: [clouds/azure]}
  aws: {projects: [clouds/aws], config: {'aws:region': own}}
";

#[test]
fn a_variant_adds_its_projects_and_overrides_config() {
    let utf16: Vec<u8> =
        format!("\u{feff}{}", VARIANTS.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, variant, region) in [(VARIANTS.as_bytes(), "azure", "common"), (&utf16, "aws", "own")] {
        let platform = read(content, Some(variant)).unwrap();
        let order: Vec<&str> = platform.graph.order().into_iter().map(|id| platform.graph.name(id)).collect();
        assert_eq!(order, ["cluster", "b", "a"]);
        assert!(platform.members[0].project.root().ends_with(variant));
        let member = &platform.members[platform.id_of("a").unwrap()];
        let shared: Vec<_> =
            member.shared.0.iter().map(|(key, setting)| format!("{key}={}", setting.value.config_text())).collect();
        assert_eq!(shared, ["a:size=1.20".to_owned(), format!("aws:region={region}")]);
        assert_eq!(member.hooks[1].command, "echo two");
    }
}

#[test]
fn mistakes_name_their_line() {
    let cases = [
        (VARIANTS, None),
        (VARIANTS, Some("gcp")),
        ("", None),
        ("project: [a]\n", None),
        ("projects: [a, absent, {needs: a}, {path: b, need: a}]\n", None),
        ("projects: [clouds/aws, clouds/azure]\n", None),
        ("projects:\n  - clouds/aws\n  - {path: a, needs: clustr}\n", None),
        ("projects:\n  - {path: a, needs: b}\n  - {path: b, needs: cluster}\n  - {path: clouds/aws, needs: a}\n", None),
        ("projects:\n  - {path: a, needs: a}\n", None),
        ("projects: [a, b]\nconfig:\n  a:key: {secure: 'v1:x'}\n", None),
        ("projects:\n  - path: a\n    onSuccess:\n      - echo done: yes\n", None),
    ];
    insta::assert_snapshot!(cases.map(|(content, variant)| read(content, variant).unwrap_err()).join("\n\n"));
}
