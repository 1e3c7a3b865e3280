//! A value from a provider or from saved state is refused, or survives being sent and saved.
//!
//! The input is read with the dynamic type, so it carries its own type and reaches every other.
#![no_main]

// The codecs are private, and their crate brings a gRPC and an HTTP client with it, so their files are built here.
#[path = "../../crates/providers/terraform/src/host"]
#[allow(dead_code)]
mod host {
    mod error;
    mod json;
    mod msgpack;
    #[rustfmt::skip]
    mod proto;
    mod schema;
    mod value;

    mod process {
        #[derive(Clone, Copy)]
        pub(super) enum Protocol {
            Five,
            Six,
        }
    }

    use schema::Type;
    use value::Value;

    pub fn check(bytes: &[u8]) {
        let save = |value: &Value| Value::from_json(&value.to_json(), &Type::Dynamic);
        let send = |value: &Value| msgpack::decode(&msgpack::encode(value, &Type::Dynamic)?, &Type::Dynamic);
        let saved = serde_json::from_slice(bytes).ok().and_then(|json| Value::from_json(&json, &Type::Dynamic));
        for value in msgpack::decode(bytes, &Type::Dynamic).into_iter().chain(saved) {
            // The first trip fills in the fields that an object leaves out, and saving turns an unknown into a null.
            let sent = send(&value).expect("a value that was read can be sent");
            assert_eq!(send(&sent).as_ref(), Some(&sent));
            let saved = save(&sent).expect("a value that was read can be saved");
            assert!(saved == sent || !sent.is_wholly_known(), "{sent:?} was saved as {saved:?}");
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| host::check(bytes));
