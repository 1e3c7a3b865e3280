//! URNs with wildcards, as `--target`, `--exclude` and `--replace` take them.

use std::fmt;
use std::str::FromStr;

use purlin_model::{Diagnostic, Result, Urn};

/// A URN in which `*` stands for any text without a colon, and `**` for any text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UrnPattern(String);

impl UrnPattern {
    pub fn matches(&self, urn: &Urn) -> bool {
        if self.is_literal() { self.0 == urn.as_str() } else { glob(&self.0, urn.as_str().as_bytes()) }
    }

    pub(crate) fn is_literal(&self) -> bool {
        !self.0.contains('*')
    }
}

/// Tracks every length of `text` that the pattern so far can match, so the cost is at most the product of the lengths.
fn glob(pattern: &str, text: &[u8]) -> bool {
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    let mut rest = pattern.as_bytes();
    while let [first, tail @ ..] = rest {
        rest = tail;
        if *first == b'*' {
            let crosses_colons = rest.first() == Some(&b'*');
            for (place, byte) in text.iter().enumerate() {
                reached[place + 1] |= reached[place] && (crosses_colons || *byte != b':');
            }
        } else {
            for (place, byte) in text.iter().enumerate().rev() {
                reached[place + 1] = reached[place] && byte == first;
            }
            reached[0] = false;
        }
    }
    reached[text.len()]
}

impl From<&Urn> for UrnPattern {
    fn from(urn: &Urn) -> Self {
        Self(urn.to_string())
    }
}

impl FromStr for UrnPattern {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        if !text.contains('*') {
            text.parse::<Urn>()?;
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for UrnPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_star_stops_at_a_colon_and_two_do_not() {
        let urn = "urn:pulumi:dev::shop::aws:s3/bucket:Bucket::logs-eu".parse().unwrap();
        let matches = |pattern: &str| pattern.parse::<UrnPattern>().unwrap().matches(&urn);
        assert!(matches("**::logs-*") && matches("**") && matches("urn:pulumi:*::shop::aws:*:Bucket::logs-eu"));
        assert!(!matches("*::logs-eu") && !matches("**::logs") && !matches("urn:pulumi:dev::shop::*::logs-eu"));
        assert!("logs-eu".parse::<UrnPattern>().is_err());
    }
}
