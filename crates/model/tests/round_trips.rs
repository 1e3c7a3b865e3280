//! Seeded properties of the model's parsers and codecs.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use purlin_model::{Cipher, PropertyPath, ProviderRef, Result, Segment, TypeToken, Urn, Value, diff};

/// Writes text as the numbers of its bytes, so that no plaintext shows.
struct Numbers;

impl Cipher for Numbers {
    fn encrypt(&self, plaintext: &str) -> Result<String> {
        Ok(format!("{:?}", plaintext.as_bytes()))
    }

    fn decrypt(&self, ciphertext: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&serde_json::from_str::<Vec<u8>>(ciphertext).unwrap_or_default()).into_owned())
    }
}

fn segment() -> impl Strategy<Value = Segment> {
    prop_oneof![
        r#"[a.*\[\]"\\é ]{0,4}"#.prop_map(Segment::Key),
        any::<usize>().prop_map(Segment::Index),
        Just(Segment::Wildcard)
    ]
}

fn value() -> impl Strategy<Value = Value> {
    let canary = Just(Value::from("canary").secret());
    let leaf =
        prop_oneof![Just(Value::Null), any::<f64>().prop_map(Value::from), ".{0,4}".prop_map(Value::from), canary];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::Array),
            prop::collection::btree_map("[a-c]", inner.clone(), 0..4).prop_map(Value::Object),
            inner.prop_map(Value::secret),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_path_is_read_as_it_was_written(segments in prop::collection::vec(segment(), 1..5)) {
        let path = PropertyPath::from_iter(segments);
        prop_assert_eq!(path.to_string().parse::<PropertyPath>()?, path);
    }

    #[test]
    fn any_text_is_a_path_that_can_be_written_or_an_error_with_help(text in r#"[a0.*\[\]"\\é]{0,10}"#) {
        match text.parse::<PropertyPath>() {
            Ok(path) => prop_assert_eq!(path.to_string().parse::<PropertyPath>()?, path),
            Err(error) => prop_assert!(error.help.is_some()),
        }
    }

    #[test]
    fn a_urn_gives_back_its_parts_whatever_the_name(name in "[a:$é ]{0,8}", id in "[a-f0-9-]{1,8}") {
        let parent = Urn::new("dev", "app", None, &"my:index:Group".parse()?, &name);
        let urn: Urn = Urn::new("dev", "app", Some(&parent), &TypeToken::provider("aws"), &name).as_str().parse()?;
        prop_assert_eq!((urn.stack(), urn.project(), urn.name()), ("dev", "app", name.as_str()));
        prop_assert_eq!((urn.qualified_type(), urn.provided_package()), ("my:index:Group$pulumi:providers:aws", Some("aws")));
        let reference = ProviderRef { urn, id: Some(id) };
        prop_assert_eq!(reference.to_string().parse::<ProviderRef>()?, reference);
    }

    #[test]
    fn whatever_is_taken_for_a_urn_can_be_taken_apart(text in "(urn:pulumi:)?(::|[a:$é]){0,12}") {
        if let Ok(urn) = text.parse::<Urn>() {
            prop_assert_eq!(urn.with_name(urn.name()).to_string(), text);
            prop_assert!(urn.type_name().starts_with(urn.package()));
        }
    }

    #[test]
    fn a_urns_parts_are_what_its_first_three_joints_divide(rest in "(::|[a:$é]){0,12}") {
        let parts: Vec<_> = rest.splitn(4, "::").collect();
        let urn = format!("urn:pulumi:{rest}").parse::<Urn>();
        prop_assert_eq!(urn.is_ok(), parts.len() == 4);
        if let Ok(urn) = urn {
            prop_assert_eq!([urn.stack(), urn.project(), urn.qualified_type(), urn.name()], &parts[..]);
            prop_assert_eq!(Some(urn.type_name()), parts[2].rsplit('$').next());
            prop_assert!(HashSet::from([urn.with_name(urn.name())]).contains(&urn) && urn.with_name("b") != urn);
        }
    }

    #[test]
    fn a_secret_is_stored_only_sealed_and_comes_back_whole(original in value()) {
        prop_assert_eq!(serde_json::to_string(&original).is_err(), original.contains_secret());
        let mut sealed = original.clone();
        sealed.seal(&Numbers)?;
        let stored = serde_json::to_string(&sealed)?;
        prop_assert!(!stored.contains("canary"));
        let mut opened: Value = serde_json::from_str(&stored)?;
        opened.unseal(&Numbers)?;
        prop_assert!(diff::same(&opened, &original) && opened.is_secret() == original.is_secret());
    }
}
