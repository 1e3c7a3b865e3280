//! Any text is refused or is a path that reads back as it is written, and any key can be written in a path.
#![no_main]

use purlin_model::PropertyPath;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let with_key = PropertyPath::of(text).index(text.len()).key(text);
    for path in text.parse().into_iter().chain([with_key]) {
        assert!(path.covers(&path));
        assert_eq!(path.to_string().parse(), Ok(path));
    }
});
