//! Checking `requirements.txt` against what is installed, without the second that starting pip takes.
//!
//! Only plain names with plain version ranges are checked. Everything else is left to pip, which runs whenever the
//! file changes.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Debug, Default)]
pub(super) struct Requirements {
    /// The file and those that it includes.
    pub(super) files: Vec<PathBuf>,
    lines: Vec<String>,
}

impl Requirements {
    pub(super) fn read(file: &Path) -> Self {
        let mut requirements = Self::default();
        requirements.include(file);
        requirements
    }

    fn include(&mut self, file: &Path) {
        let Some(file) = file.canonicalize().ok().filter(|file| !self.files.contains(file)) else { return };
        let text = std::fs::read_to_string(&file).unwrap_or_default().replace("\\\n", " ");
        self.files.push(file.clone());
        for line in text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()) {
            match line.strip_prefix("--requirement").or(line.strip_prefix("-r")) {
                Some(included) => self.include(&file.with_file_name(included.trim_start_matches([' ', '=']))),
                None => self.lines.push(line.split(" --").next().unwrap_or_default().trim().to_owned()),
            }
        }
    }

    /// A requirement that `installed`, a map from normalized names to versions, certainly does not meet.
    pub(super) fn first_unmet(&self, installed: &BTreeMap<String, String>) -> Option<&str> {
        self.lines.iter().map(String::as_str).find(|line| is_met(line, installed) == Some(false))
    }
}

pub(super) fn normalized(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// `None` if that takes more than comparing release numbers.
fn is_met(line: &str, installed: &BTreeMap<String, String>) -> Option<bool> {
    let is_file = [".whl", ".zip", ".gz"].iter().any(|extension| line.ends_with(extension));
    if !line.starts_with(char::is_alphanumeric) || line.contains([';', '/', '@']) || is_file {
        return None;
    }
    let (name, rest) =
        line.split_at(line.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).unwrap_or(line.len()));
    let Some(version) = installed.get(&normalized(name)) else { return Some(false) };
    let ranges = rest.rsplit(']').next()?.split(',').map(|range| range.trim_matches([' ', '(', ')']));
    ranges
        .filter(|range| !range.is_empty())
        .try_fold(true, |met, range| Some(met && admits(range, &release(version)?)?))
}

fn release(text: &str) -> Option<Vec<u64>> {
    text.trim().split('.').map(|number| number.parse().ok()).collect()
}

fn admits(range: &str, version: &[u64]) -> Option<bool> {
    let (operator, bound) = range.split_at(range.find(|c| !"<>=!~".contains(c))?);
    let (bound, is_prefix) = bound.strip_suffix(".*").map_or((bound, false), |prefix| (prefix, true));
    let bound = release(bound)?;
    let padded =
        |release: &[u64], length| release.iter().copied().chain(std::iter::repeat(0)).take(length).collect::<Vec<_>>();
    let compare = |length| padded(version, length).cmp(&padded(&bound, length));
    let order = compare(if is_prefix { bound.len() } else { bound.len().max(version.len()) });
    Some(match operator {
        "==" | "===" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "~=" => order.is_ge() && compare(bound.len() - 1) == Ordering::Equal,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn installed() -> BTreeMap<String, String> {
        [("pulumi-azure-native".into(), "3.29.0".into()), ("preview".into(), "1.0rc1".into())].into()
    }

    #[test]
    fn plain_requirements_are_decided_and_others_left_to_pip() {
        for range in ["", ">=3,<4", "==3.29", "==3.*", "~=3.2", "[extra] >= 3.0.0, != 3.1", " (>3.9)"] {
            assert_eq!(is_met(&format!("Pulumi_Azure.Native{range}"), &installed()), Some(true), "{range}");
        }
        for range in ["==1.103.0", ">=2,<3", "~=3.2.0", "!=3.*", "-extras"] {
            assert_eq!(is_met(&format!("pulumi-azure-native{range}"), &installed()), Some(false), "{range}");
        }
        for line in ["", "-e .", "./sdks/a", "a; os_name == 'nt'", "a @ git+https://x", "a-1.whl", "preview>=1"] {
            assert_eq!(is_met(line, &installed()), None, "{line}");
        }
    }

    #[test]
    fn includes_are_followed_once() {
        let folder = tempfile::tempdir().unwrap();
        let main = folder.path().join("requirements.txt");
        std::fs::write(&main, "pulumi-azure-native==3.29.0 \\\n  --hash=sha256:00  # pinned\n-r more.txt\n").unwrap();
        std::fs::write(folder.path().join("more.txt"), "-r requirements.txt\nrequests>=2\n").unwrap();
        let requirements = Requirements::read(&main);
        assert_eq!(requirements.files.len(), 2);
        assert_eq!(requirements.first_unmet(&installed()), Some("requests>=2"));
    }
}
