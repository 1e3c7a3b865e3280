use std::path::PathBuf;

use purlin_model::Result;
use purlin_project::Project;
use purlin_workspace::{Platform, shared_settings};
use tempfile::TempDir;

/// Writes a platform file, beside which are the projects `a`, `b`, `clouds/azure` and `clouds/aws`. The last two are both
/// named `cluster`.
fn write(content: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap().join("größe");
    for (folder, name) in [("a", "a"), ("b", "b"), ("clouds/azure", "cluster"), ("clouds/aws", "cluster")] {
        fs_err::create_dir_all(root.join(folder)).unwrap();
        fs_err::write(root.join(folder).join("Pulumi.yaml"), format!("name: {name}\nruntime: yaml\n")).unwrap();
    }
    fs_err::write(root.join("Purlin.yml"), content).unwrap();
    (scratch, root)
}

fn read(content: impl AsRef<[u8]>, variant: Option<&str>) -> Result<Platform, String> {
    let (_scratch, root) = write(content);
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

#[test]
fn a_project_that_is_run_alone_gets_the_same_settings() {
    let region = |content: &str, folder: &str, variant| {
        let (_scratch, root) = write(content);
        let shared = shared_settings(&Project::find(&root.join(folder)).unwrap(), variant)?;
        let region = shared.0.iter().find(|(key, _)| key.name() == "region");
        Result::<_>::Ok(region.map(|(_, setting)| setting.value.config_text()).unwrap_or_default())
    };
    assert_eq!(region(VARIANTS, "clouds/aws", None).unwrap(), "own");
    assert_eq!(region(VARIANTS, "a", Some("azure")).unwrap(), "common");
    assert!(region(VARIANTS, "a", None).unwrap_err().to_string().contains("set PURLIN_VARIANT to one of"));
    let only_a = "config: {'aws:region': common}\nprojects: [a, absent]\n";
    assert_eq!([region(only_a, "a", None).unwrap(), region(only_a, "b", None).unwrap()], ["common", ""]);
}
