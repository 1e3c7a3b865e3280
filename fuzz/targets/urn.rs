//! Whatever is taken for a URN, a type or a provider reference can be taken apart and put together again.
#![no_main]

use purlin_model::{ProviderRef, TypeToken, Urn};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(urn) = text.parse::<Urn>() {
        assert_eq!(urn.with_name(urn.name()).as_str(), text);
        assert_eq!(urn.moved_to(urn.stack(), urn.project()), urn);
        assert_eq!(urn.token().package(), urn.package());
        assert!(!urn.is_default_provider() || urn.provided_package().is_some());
    }
    if let Ok(token) = text.parse::<TypeToken>() {
        assert!(text.starts_with(token.package()) && text.contains(token.module()) && text.ends_with(token.name()));
        let urn = Urn::new("dev", "app", None, &token, text);
        assert_eq!((urn.token(), urn.name()), (token, text));
    }
    if let Ok(reference) = text.parse::<ProviderRef>() {
        assert_eq!(reference.to_string().parse(), Ok(reference));
    }
});
