//! Any string of a YAML program is refused with a part of itself, or means the same when it is written again.
#![no_main]

#[path = "../../crates/yaml/src/interpolation.rs"]
mod interpolation;

use interpolation::{Piece, parse};

fn spell(piece: &Piece<'_>) -> String {
    match piece {
        Piece::Text(text) => text.replace('$', "$$"),
        Piece::Access { source, .. } => (*source).to_owned(),
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    match parse(text) {
        Ok(pieces) => assert_eq!(parse(&pieces.iter().map(spell).collect::<String>()), Ok(pieces)),
        Err(malformed) => assert!(malformed.source.starts_with("${") && text.contains(malformed.source)),
    }
});
