use std::os::unix::fs::PermissionsExt;

use purlin_project::document::Node;
use purlin_project::{ConfigPath, Document, StackFile, secure};
use serde_json::{Value as Json, json};

fn path(text: &str) -> ConfigPath {
    ConfigPath::parse(text, "demo").unwrap()
}

/// The file after setting each path to its value, or removing it.
fn edited(name: &str, before: impl AsRef<[u8]>, changes: &[(&str, Option<Node>)]) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(name);
    fs_err::write(&file, &before).unwrap();
    let outcome = StackFile::read(&file, "demo").unwrap().edit(|edit| {
        changes.iter().try_for_each(|(at, value)| match value {
            Some(value) => edit.set(&path(at), value.clone()),
            None => edit.remove(&path(at)).then_some(()).ok_or_else(|| panic!("{at} is not set")),
        })
    });
    let after = fs_err::read(&file).unwrap();
    assert_eq!(fs_err::read_dir(folder.path()).unwrap().count(), 1);
    outcome.map(|()| after.clone()).map_err(|error| {
        assert_eq!(after, before.as_ref());
        error.to_string()
    })
}

fn set(text: &str) -> Option<Node> {
    Some(Node::string(text))
}

#[test]
fn edits_keep_comments_order_and_quoting() {
    let before = "\
# The production stack.
config:
    # Keep in step with DNS.
    demo:zone: 'größe'   # beside
    region: old # no namespace

    demo:script: |
        one
        two

    demo:token: plain # rotate
    demo:gone:
        a: 1
    demo:hosts:
    - a # first
    - b
    - name: c # third
      port: 1
    demo:tags: {team: x} # flow
    demo:empty:
# The end.
encryptionsalt: v1:x
";
    let changes = [
        ("zone", set("1.20")),
        ("region", set("new")),
        ("script", set("a\nb")),
        ("token", Some(secure("v1:abc==".into()))),
        ("gone", None),
        ("hosts[2].port", Some(Node::unquoted("2"))),
        ("tags.cost", set("a, b")),
        ("empty.list[0]", set("yes")),
        ("aws:region", set("us-west-2")),
    ];
    let after = edited("s.yaml", before, &changes).unwrap();
    let after = edited("s.yaml", after, &[("hosts[1]", None)]).unwrap();
    insta::assert_snapshot!(String::from_utf8(after).unwrap());
}

#[test]
fn a_file_keeps_its_encoding_and_format() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let cases: [(&str, Vec<u8>, Vec<u8>); _] = [
        ("s.yaml", "".into(), "config:\n  demo:b: x\n".into()),
        ("s.yaml", "# only".into(), "# only\nconfig:\n  demo:b: x\n".into()),
        ("s.yaml", "{}\n".into(), "config:\n  demo:b: x\n".into()),
        ("s.yaml", "config: {}\n".into(), "config:\n  demo:b: x\n".into()),
        ("s.yml", "\u{feff}config:\r\n  a: 1".into(), "\u{feff}config:\r\n  a: 1\r\n  demo:b: x\r\n".into()),
        ("s.yaml", utf16("\u{feff}config:\r\n"), utf16("\u{feff}config:\r\n  demo:b: x\r\n")),
        ("s.json", "{\n\t\"config\": {}\n}".into(), "{\n\t\"config\": {\n\t\t\"demo:b\": \"x\"\n\t}\n}\n".into()),
    ];
    for (name, before, after) in cases {
        let result = edited(name, before, &[("b", set("x"))]).unwrap();
        assert_eq!(String::from_utf8_lossy(&result), String::from_utf8_lossy(&after));
    }
}

#[test]
fn shared_values_are_overridden_or_left_alone() {
    let before = "base: &base\n  a: 1\nconfig:\n  <<: *base\n  b: &b x\n  c: *b\n";
    let after = edited("s.yaml", before, &[("a", set("two")), ("c", set("own"))]).unwrap();
    assert_eq!(after, b"base: &base\n  a: 1\nconfig:\n  <<: *base\n  b: &b x\n  c: own\n  a: two\n");
    assert!(edited("s.yaml", before, &[("b", set("other"))]).unwrap_err().contains("shared through an anchor"));
    assert!(edited("s.yaml", before, &[("a", None)]).unwrap_err().contains("shared through an anchor"));
    assert!(
        edited("s.yaml", "config: {\n  a: 1, # why\n  }", &[("b", set("x"))]).unwrap_err().contains("between brackets")
    );
    assert_eq!(edited("s.yaml", "config:\n  # why\n  a: 1\n", &[("a", None)]).unwrap(), b"config: {}\n  # why\n");
    assert!(edited("s.json", "{} // why", &[("b", set("x"))]).unwrap_err().contains("comments in JSON"));
}

#[test]
fn a_path_that_does_not_fit_changes_nothing() {
    let before = "config:\n  text: a\n  list: [a]\n  key:\n    secure: v1:x\n";
    let refusals = [
        ("text.a", "`demo:text` is a string, not a map"),
        ("list[5]", "has no item 5, and its next index is 1"),
        ("key.a", "`demo:key` is a secret"),
        ("new.secure", "marks a secret"),
    ];
    for (at, message) in refusals {
        let error = edited("s.yaml", before, &[("fine", set("x")), (at, set("x"))]).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn paths_name_their_namespace_first() {
    for (text, project, key, whole) in [
        ("a.b[0]", "demo", "demo:a", "demo:a.b[0]"),
        ("aws:defaultTags.tags[\"x:y\"]", "demo", "aws:defaultTags", "aws:defaultTags.tags[\"x:y\"]"),
        ("tags.x:y", "demo", "demo:tags", "demo:tags[\"x:y\"]"),
        ("my.app:a.b", "my.app", "my.app:a", "my.app:a.b"),
        ("aws:config:region", "demo", "aws:region", "aws:region"),
    ] {
        let path = ConfigPath::parse(text, project).unwrap();
        assert_eq!((path.key.to_string(), path.to_string()), (key.into(), whole.into()));
    }
}

#[test]
fn a_save_keeps_links_and_permissions_and_loses_no_concurrent_edit() {
    let folder = tempfile::tempdir().unwrap();
    let (real, link) = (folder.path().join("real.yaml"), folder.path().join("link.yaml"));
    fs_err::write(&real, "").unwrap();
    fs_err::set_permissions(&real, std::fs::Permissions::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    std::thread::scope(|scope| {
        for n in 0..8 {
            let mut file = StackFile::read(&link, "demo").unwrap();
            scope.spawn(move || file.edit(|edit| edit.set(&path(&format!("k{n}")), Node::string("x"))).unwrap());
        }
    });
    assert_eq!(StackFile::read(&real, "demo").unwrap().settings().0.len(), 8);
    assert!(link.is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

const TEXTS: [&str; 22] = [
    "a",
    "b c",
    "",
    " x",
    "1.20",
    "5",
    "true",
    "no",
    "~",
    "a: b",
    "a #b",
    "- x",
    "é😀",
    "a\nb\n",
    "\"'\\",
    "[x]",
    "a,b",
    "<<",
    "*x",
    "x:",
    "\u{7}\u{85}\u{2028}\r\0",
    "k:v",
];

fn random_value(rng: &mut fastrand::Rng, depth: u32) -> Json {
    match rng.u32(..if depth == 0 { 3 } else { 6 }) {
        0 => [Json::Null, json!(true), json!(-1.5), json!(7)][rng.usize(..4)].clone(),
        1 | 2 => json!(rng.choice(TEXTS)),
        3 => (0..rng.u32(..4)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => (0..rng.u32(..4)).map(|_| (rng.choice(TEXTS).unwrap(), random_value(rng, depth - 1))).collect(),
    }
}

fn mutate(rng: &mut fastrand::Rng, value: &mut Json) {
    match (value, rng.u32(..6)) {
        (Json::Object(map), 0) if !map.is_empty() => {
            let key = rng.choice(map.keys()).unwrap().clone();
            map.shift_remove(&key);
        }
        (Json::Object(map), 1) => _ = map.insert(rng.choice(TEXTS).unwrap().into(), random_value(rng, 2)),
        (Json::Object(map), 2..5) if !map.is_empty() => {
            let child = rng.choice(map.values_mut()).unwrap();
            mutate(rng, child);
        }
        (Json::Array(items), 0) if !items.is_empty() => _ = items.remove(rng.usize(..items.len())),
        (Json::Array(items), 1) => items.push(random_value(rng, 2)),
        (Json::Array(items), 2..5) if !items.is_empty() => {
            let child = rng.choice(items.iter_mut()).unwrap();
            mutate(rng, child);
        }
        (value, _) => *value = random_value(rng, 3),
    }
}

#[test]
fn any_series_of_edits_reads_back_and_keeps_the_comments_around_it() {
    for seed in 0..150 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut document =
            Document::parse("f.yaml", "# top\nv:\n- a: {b: [1]} # c\n  d: >\n    e\n\n# end\nz: 1\n").unwrap();
        let mut value = document.root().to_json();
        for _ in 0..20 {
            mutate(&mut rng, &mut value["v"]);
            let before = String::from_utf8(document.to_bytes()).unwrap();
            let edited = document.edited(&Node::from_json(&value));
            document = edited.unwrap_or_else(|_| panic!("seed {seed}: cannot make {value} of\n{before}"));
            assert_eq!(document.root().to_json(), value);
        }
        let text = String::from_utf8(document.to_bytes()).unwrap();
        assert!(text.starts_with("# top\n") && text.ends_with("# end\nz: 1\n"), "seed {seed}: {text}");
    }
}

#[test]
fn no_text_makes_reading_or_editing_panic() {
    const PIECES: [&str; 26] = [
        "a", "é", ": ", ":", "\n", "\n  ", "- ", "? ", "[", "]", "{", "}", ",", "\"", "'", "&x ", "*x", "<<: ", "|",
        ">+", " #", "---", "\t", "!!str ", "\\", "/*",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut readable = 0;
    for round in 0..30_000 {
        let text: String = (0..rng.u32(1..12)).map(|_| rng.choice(PIECES).unwrap()).collect();
        let Ok(document) = Document::parse(["f.yaml", "f.json"][round % 2], text) else { continue };
        let mut value = document.root().to_json();
        mutate(&mut rng, &mut value);
        if let Ok(edited) = document.edited(&Node::from_json(&value)) {
            assert_eq!(edited.root().to_json(), value);
            readable += 1;
        }
    }
    assert!(readable > 1000);
}
