//! The Pulumi release that purlin stands in for.

use purlin_model::{Diagnostic, Result};
use semver::Version;

/// The release of Pulumi whose behaviour purlin follows. Programs and the Automation API are told this version.
pub const PULUMI_VERSION: Version = Version::new(3, 260, 0);

/// Checks a range such as `>=3.5.0 !3.7.7 || 4.x`.
pub fn require(range: &str) -> Result<()> {
    match admits(range, &PULUMI_VERSION) {
        Some(true) => Ok(()),
        Some(false) => Err(Diagnostic::error(format!(
            "the program requires Pulumi {range}, and purlin stands in for Pulumi {PULUMI_VERSION}"
        ))),
        None => Err(Diagnostic::error(format!("`{range}` is not a range of versions"))),
    }
}

fn admits(range: &str, version: &Version) -> Option<bool> {
    let mut admitted = false;
    for alternative in range.split("||") {
        let mut words = alternative.split_whitespace();
        let mut all = true;
        while let Some(word) = words.next() {
            let (operator, bound) = word.split_at(word.find(|c| !"<>=!".contains(c)).unwrap_or(word.len()));
            let bound = if bound.is_empty() { words.next()? } else { bound }.trim_end_matches(".x");
            let negated = operator.starts_with('!');
            let operator = if operator.starts_with(['<', '>']) { operator } else { "=" };
            all &= format!("{operator}{bound}").parse::<semver::Comparator>().ok()?.matches(version) != negated;
        }
        admitted |= all;
    }
    Some(admitted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_combine_and_negate() {
        let version = Version::new(3, 7, 7);
        for range in [">=3.0.0", ">= 3.7.7 <4.0.0", "<3.4.0 || >3.7.0", "3.x", "==3.7.7", "!3.1.2"] {
            assert_eq!(admits(range, &version), Some(true), "{range}");
        }
        for range in [">=3.5.0 !3.7.7", "<3.4.0 || >3.8.0", "!=3.7.7", "3.7.6"] {
            assert_eq!(admits(range, &version), Some(false), "{range}");
        }
        assert_eq!(admits(">=new", &version), None);
    }
}
