use purlin_model::{Config, Result};
use purlin_project::{Document, Keyring, Project, SANDBOX_SALT, Selection, StackFile};

fn project(rest: &str) -> Result<Project> {
    Project::from_document(Document::parse("Pulumi.yaml", format!("name: demo\nruntime: python\n{rest}"))?)
}

/// Each `SECRET` in `stack` becomes the ciphertext of `42`.
async fn resolve(declarations: &str, stack: &str) -> Result<Config> {
    let crypter = Keyring::sandbox().crypter(SANDBOX_SALT);
    let stack = stack.replace("SECRET", &format!("{{secure: {}}}", crypter.unlock().await?.encrypt("42")?));
    let file = StackFile::from_document(Document::parse("Pulumi.dev.yaml", stack)?, "demo")?;
    project(declarations)?.resolve("dev", file.settings(), &*crypter).await
}

#[tokio::test]
async fn stack_values_go_over_defaults_and_secrets_at_any_depth_mark_their_key() {
    let declarations = "\
config:
  version: 1.20
  size: {type: integer, default: 1}
  pin: {type: integer, secret: true}
  hidden: {secret: true, default: x}
  releases: {type: array, items: {type: string}, default: [1.0, 1.20]}
  aws:defaultTags: {value: {tags: {a: b}}}
";
    let stack =
        "config:\n  demo:size: '3'\n  pin: SECRET\n  aws:config:on: True\n  db:\n    users: [{password: SECRET}]\n";
    let config = resolve(declarations, stack).await.unwrap();
    let listed: Vec<_> =
        config.0.iter().map(|(key, value)| (key.as_str(), value.text.as_str(), value.secret)).collect();
    let expected = [
        ("aws:defaultTags", r#"{"tags":{"a":"b"}}"#, false),
        ("aws:on", "true", false),
        ("demo:db", r#"{"users":[{"password":"42"}]}"#, true),
        ("demo:hidden", "x", true),
        ("demo:pin", "42", true),
        ("demo:releases", r#"["1.0","1.20"]"#, false),
        ("demo:size", "3", false),
        ("demo:version", "1.20", false),
    ];
    assert_eq!(listed, expected);
}

#[tokio::test]
async fn config_with_no_secret_needs_no_passphrase() {
    let crypter = Keyring::from_variables(|_| None, None).crypter(SANDBOX_SALT);
    let config = project("config: {a: 1}").unwrap().resolve("dev", &Default::default(), &*crypter).await.unwrap();
    assert_eq!(config.get("demo:a"), Some("1"));
}

#[tokio::test]
async fn mistakes_name_their_line_and_the_fix() {
    let cases = [
        (
            "config:\n  region: {type: string, description: Where to deploy}\n  size: {type: integer}\n  key: {secret: true}\n",
            "config:\n  regoin: x\n  size: many\n  key: hunter2\n",
        ),
        ("config:\n  on: {type: boolean}\n", "config:\n  on: SECRET\n"),
        ("config:\n  a: {type: strnig}\n  b: {type: array}\n  c: {type: integer, default: x}\n  d: {defualt: 1}\n", ""),
        ("config:\n  aws:defaultTags:\n    tags: {a: b}\n", ""),
        ("config: a\nstackConfigDir: b\n", ""),
        ("backend: file://x\n", ""),
        ("options: {refresh: never}\n", ""),
        ("plugins:\n  analyzers:\n    - {name: a, path: b}\n", ""),
        ("", "environment:\n  - shared\n"),
        ("", "confg:\n  a: 1\naws:region: x\n"),
        ("", "config:\n  a: 1\n  demo:a: 2\n"),
        ("", "config:\n  a:b:c: 1\n"),
        ("", "config:\n  demo:a:1\n"),
        ("", "config:\n  a: {secure: hunter2}\n"),
    ];
    let mut report = Vec::new();
    for (declarations, stack) in cases {
        report.push(resolve(declarations, stack).await.unwrap_err().to_string());
    }
    for whole in ["runtime: python\n", "name: demo\nruntme: python\n", "name: my app\nruntime: python\n", "- a\n"] {
        report.push(Project::from_document(Document::parse("Pulumi.yaml", whole).unwrap()).unwrap_err().to_string());
    }
    report.extend(project("mian: src\nx-anchors: {}\n").unwrap().warnings.iter().map(ToString::to_string));
    assert!(!report.concat().contains("hunter2"));
    insta::assert_snapshot!(report.join("\n\n"));
}

#[test]
fn a_name_that_no_backend_would_keep_is_refused() {
    assert!(Project::check_name("größe").is_err());
    Project::check_name("Groesse_2.x-y").unwrap();
}

#[test]
fn a_project_is_found_from_below_in_any_format_and_folder() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap().join("größe 项目");
    fs_err::create_dir_all(root.join("src/deep")).unwrap();
    let json = r#"{"name": "demo", "runtime": {"name": "nodejs", "options": {"typescript": false}}, "config": "env"}"#;
    fs_err::write(root.join("Pulumi.json"), json).unwrap();
    let project = Project::find(&root.join("src/deep")).unwrap();
    assert_eq!((project.root(), &project.runtime.options["typescript"]), (root.as_path(), &false.into()));
    assert_eq!(project.stack_path("dev").unwrap(), root.join("env/Pulumi.dev.json"));

    fs_err::create_dir(root.join("env")).unwrap();
    fs_err::write(root.join("env/Pulumi.dev.yml"), "").unwrap();
    assert_eq!(project.stack_path("dev").unwrap(), root.join("env/Pulumi.dev.yml"));

    fs_err::write(root.join("env/Pulumi.prod.YAML"), "config: {a: 1}").unwrap();
    assert_eq!(project.stack_file("prod").unwrap().settings().0.len(), 1);

    fs_err::write(root.join("Pulumi.yaml"), "").unwrap();
    assert!(Project::find(&root).unwrap_err().message.starts_with("both "));
}

#[test]
fn the_selected_stack_is_kept_where_pulumi_looks() {
    let home = tempfile::tempdir().unwrap();
    let project =
        Project::from_document(Document::parse("/a/Pulumi.yaml", "name: demo\nruntime: go").unwrap()).unwrap();
    // The hash is from `printf /a/Pulumi.yaml | sha1sum`.
    let file = home.path().join("workspaces/demo-f9c5de46f55a338a90bdde8cba6a7f1aeb0b8098-workspace.json");
    fs_err::create_dir(file.parent().unwrap()).unwrap();
    fs_err::write(&file, r#"{"stack": "old"}"#).unwrap();
    let selection = Selection::of(&project, home.path());
    assert_eq!(selection.get("file://a").as_deref(), Some("old"));
    selection.set("file://a", Some("dev")).unwrap();
    selection.set("s3://b", Some("prod")).unwrap();
    assert_eq!(selection.get("file://a").as_deref(), Some("dev"));
    selection.set("s3://b", None).unwrap();
    assert_eq!(selection.get("s3://b"), None);
}
