//! Strings with `${name.key[0]}` in them.

use purlin_model::{PropertyPath, Segment};

/// A part of a string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Piece<'a> {
    Text(String),
    /// `source` is the whole `${...}`.
    Access {
        root: String,
        path: Vec<Segment>,
        source: &'a str,
    },
}

/// A `${` that does not start an expression.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Malformed<'a> {
    /// The text from the `${` to its `}` or the end of its line.
    pub(crate) source: &'a str,
    pub(crate) problem: &'static str,
}

/// Splits a string into text and expressions. `$$` is a `$`.
pub(crate) fn parse(mut rest: &str) -> Result<Vec<Piece<'_>>, Malformed<'_>> {
    let (mut pieces, mut text) = (Vec::new(), String::new());
    while let Some(dollar) = rest.find('$') {
        text.push_str(&rest[..dollar]);
        rest = &rest[dollar..];
        if !rest.starts_with("${") {
            text.push('$');
            rest = rest.strip_prefix("$$").unwrap_or(&rest[1..]);
            continue;
        }
        if !text.is_empty() {
            pieces.push(Piece::Text(std::mem::take(&mut text)));
        }
        let (source, tail) = split_expression(rest)?;
        pieces.push(access(source)?);
        rest = tail;
    }
    text.push_str(rest);
    pieces.extend((!text.is_empty()).then_some(Piece::Text(text)));
    Ok(pieces)
}

/// Splits after the `}` that closes the leading `${`. One inside a quoted key does not.
fn split_expression(text: &str) -> Result<(&str, &str), Malformed<'_>> {
    let (mut quoted, mut escaped) = (false, false);
    for (at, character) in text.char_indices() {
        match character {
            _ if escaped => escaped = false,
            '\\' if quoted => escaped = true,
            '"' if quoted || text[..at].ends_with('[') => quoted = !quoted,
            '}' if !quoted => return Ok(text.split_at(at + 1)),
            _ => {}
        }
    }
    Err(Malformed { source: text.lines().next().unwrap_or(text), problem: "a `${` is not closed" })
}

fn access(source: &str) -> Result<Piece<'_>, Malformed<'_>> {
    let malformed = |problem| Malformed { source: source.lines().next().unwrap_or(source), problem };
    let path = source["${".len()..source.len() - 1].parse::<PropertyPath>();
    let path =
        path.map_err(|_| malformed("an expression must be a name, followed by any `.key`, `[\"key\"]` or `[0]`"))?;
    match path.segments() {
        segments if segments.contains(&Segment::Wildcard) => Err(malformed("an expression cannot hold a `*`")),
        [Segment::Key(root), path @ ..] => Ok(Piece::Access { root: root.clone(), path: path.to_vec(), source }),
        _ => Err(malformed("an expression must start with a name")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAGMENTS: [&str; 16] =
        ["$", "${", "$$", "{", "}", "[", "]", "\"", "\\", ".", "a", "0", "é", "😀", " ", "\n"];

    fn noise(rng: &mut fastrand::Rng, length: std::ops::Range<usize>) -> String {
        (0..rng.usize(length)).map(|_| FRAGMENTS[rng.usize(..FRAGMENTS.len())]).collect()
    }

    fn spell(pieces: &[Piece]) -> String {
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => text.replace('$', "$$"),
            Piece::Access { source, .. } => (*source).to_owned(),
        };
        pieces.iter().map(spell).collect()
    }

    #[test]
    fn the_documented_forms_parse() {
        let key = |key: &str| Segment::Key(key.into());
        for (source, root, path) in [
            ("${root}", "root", vec![]),
            ("${aws:region}", "aws:region", vec![]),
            (
                "${root[\"bar\"].items[0][1]}",
                "root",
                vec![key("bar"), key("items"), Segment::Index(0), Segment::Index(1)],
            ),
            (r#"${["a \"b\" .}"].c}"#, "a \"b\" .}", vec![key("c")]),
        ] {
            assert_eq!(parse(source).unwrap(), [Piece::Access { root: root.into(), path, source }]);
        }
        assert_eq!(parse("$${a} $5 $$ $").unwrap(), [Piece::Text("${a} $5 $ $".into())]);
        for malformed in ["${", "${}", "${a.}", "${a[}", "${[0]}", "${a[*]}", "${a[\"b}"] {
            assert!(parse(malformed).is_err(), "{malformed}");
        }
    }

    #[test]
    fn any_text_and_path_survive_being_written_and_read() {
        for seed in 0..3000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (before, after, root) = (noise(&mut rng, 1..6), noise(&mut rng, 1..6), noise(&mut rng, 1..4));
            let mut step =
                || if rng.bool() { Segment::Index(rng.usize(..)) } else { Segment::Key(noise(&mut rng, 0..4)) };
            let path: Vec<Segment> = (0..seed % 4).map(|_| step()).collect();
            let whole: PropertyPath = std::iter::once(Segment::Key(root.clone())).chain(path.clone()).collect();
            let source = format!("${{{whole}}}");
            let pieces = [Piece::Text(before), Piece::Access { root, path, source: &source }, Piece::Text(after)];
            assert_eq!(parse(&spell(&pieces)).unwrap(), pieces, "seed {seed}");
        }
    }

    /// `PURLIN_FUZZ_SECONDS` keeps this going for longer.
    #[test]
    fn any_string_is_refused_or_means_the_same_when_written_again() {
        let seconds = std::env::var("PURLIN_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
        let start = std::time::Instant::now();
        for seed in (0..).take_while(|seed| *seed < 30_000 || start.elapsed().as_secs() < seconds) {
            let text = noise(&mut fastrand::Rng::with_seed(seed), 0..14);
            match parse(&text) {
                Ok(pieces) => assert_eq!(parse(&spell(&pieces)).unwrap(), pieces, "seed {seed}"),
                Err(malformed) => assert!(malformed.source.starts_with("${") && text.contains(malformed.source)),
            }
        }
    }
}
