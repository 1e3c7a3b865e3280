use purlin_project::Document;
use purlin_project::document::{MAX_BYTES, MAX_DEPTH};
use serde_json::{Value as Json, json};

const SAMPLE: &str = "name: café\nconfig:\n  version: 1.20\n  note: |\n    größe 😀\n    two\n  zones: [1, 2]\n";
const SAMPLE_AS_JSON: &str =
    r#"{"name":"caf\u00e9","config":{"version":1.20,"note":"größe \ud83d\ude00\ntwo\n","zones":[1,2]}}"#;

fn read(name: &str, bytes: impl Into<Vec<u8>>) -> Json {
    Document::parse(name, bytes).unwrap().root().to_json()
}

fn refusal(bytes: impl Into<Vec<u8>>) -> String {
    Document::parse("f.yaml", bytes).unwrap_err().to_string()
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[test]
fn every_way_of_saving_a_file_gives_the_same_value() {
    let expected = json!({"name": "café", "config": {"version": "1.20", "note": "größe 😀\ntwo\n", "zones": [1, 2]}});
    let crlf = SAMPLE.replace('\n', "\r\n");
    let anchored =
        "base: &base\n  version: 1.20\n  zones: []\n".to_owned() + &SAMPLE.replace("  version: 1.20", "  <<: *base");
    let forms = [
        SAMPLE.into(),
        SAMPLE.trim_end().into(),
        crlf.clone().into(),
        SAMPLE.replace('\n', "\r").into(),
        SAMPLE.replace('\n', "\r\r\n").into(),
        format!("\u{feff}{crlf}").into(),
        format!("\u{feff}\u{feff}{crlf}").into(),
        format!("# top\n---\n{}\n# end\n...\n", SAMPLE.replace("1.20", "1.20\t# why")).into(),
        format!("{SAMPLE}---\n").into(),
        utf16(&format!("\u{feff}{crlf}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{crlf}"), u16::to_be_bytes),
        utf16(SAMPLE, u16::to_le_bytes),
        utf16(SAMPLE, u16::to_be_bytes),
    ];
    for form in forms {
        assert_eq!(read("f.yaml", form.clone()), expected, "{:?}", String::from_utf8_lossy(&form));
    }
    assert_eq!(read("f.yml", anchored)["config"], expected["config"]);
    assert_eq!(read("f.json", SAMPLE_AS_JSON), expected);
    let commented = SAMPLE_AS_JSON.replace("{\"", "{ // why\n\t/* a\nb */\"").replace("\":", "\":\t");
    assert_eq!(read("f.json", commented), expected);
    assert_eq!(read("f.json", r#"{"url": "https:\/\/a//b", "x": "\\ud83d\\ude00",}"#)["url"], "https://a//b");
}

#[test]
fn digits_that_a_number_would_lose_stay_text() {
    let read = read(
        "f.yaml",
        "[1.20, 007, 012345678901, 12345678901234567890, +49, no, 2024-01-02, 1.5, 1.0, -3, 0x1f, 1e3, !!str 5, True, ~]",
    );
    let text = ["1.20", "007", "012345678901", "12345678901234567890", "+49", "no", "2024-01-02"].map(Json::from);
    let rest = [json!(1.5), json!(1), json!(-3), json!(31), json!(1000), json!("5"), json!(true), Json::Null];
    assert_eq!(read, text.into_iter().chain(rest).collect::<Json>());
}

#[test]
fn slips_are_explained_with_their_line() {
    let slips: [&[u8]; _] = [
        b"a: 1\nb: 2\na: 3\n",
        b"a:\n\tb: 1\n",
        b"a:\n  b: 1\n\tc: 2\n",
        b"a: 1\nname: demo runtime: python\n",
        b"a: 1\nname: \"demo\"runtime: python\n",
        b"a: 1\n  b: 2\n",
        b"a:\n    b: 1\n  c: 2\n",
        b"a: 1\nb:2\nc: 3\n",
        b"a: \"open\nb: 2\n",
        b"a: \"C:\\Users\"\n",
        b"a: *missing\n",
        b"a: &a [*a]\n",
        b"a: !Ref b\n",
        b"a: {{ b }}\n",
        b"a: 1\n---\nb: 2\n",
        b"```yaml\na: 1\n```\n",
        b"a: 1\nb:\xc2\xa02\nc: 3\n",
        b"a:\xc2\xa01\nb: 2\n",
        b"a: 1\nb: caf\xe9\n",
        b"a: 1\nb: 2\0\nc: 3\n",
        b"a:\n\xc2\xa0\xc2\xa0b: 1\n",
        b"a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> main\n",
    ];
    let report = slips.map(|slip| format!("{:?}\n{}\n", String::from_utf8_lossy(slip), refusal(slip)));
    insta::assert_snapshot!(report.join("\n"));
}

#[test]
fn input_beyond_the_limits_is_refused() {
    assert!(refusal(vec![b' '; MAX_BYTES + 1]).contains("larger than 32 MiB"));
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Document::parse("f.yaml", nested(MAX_DEPTH)).is_ok());
    for deep in [nested(MAX_DEPTH + 2), "[".repeat(100_000), "- ".repeat(100_000)] {
        assert!(refusal(deep).contains("more than 100 levels"));
    }
    let chain: String = (1..200).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    assert!(refusal(format!("a0: &a0 x\n{chain}")).contains("more than 100 levels"));
    let laughs: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    assert!(refusal(format!("a0: &a0 x\n{laughs}")).contains("expand to more than 32 MiB"));
}
