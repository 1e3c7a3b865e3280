//! Names for objects that the program does not name, within each type's rules.

use purlin_azure_catalogue::{AutoName, NameRule, Naming, Resource};
use purlin_model::{Autonaming, CheckRequest, Diagnostic, Properties, PropertyPath, Result, Seed, Value, diff};
use regex::Regex;

/// The hidden input that names the inputs which a replacement would generate afresh.
pub(super) const GENERATED: &str = "__defaults";
const SUFFIX_LENGTH: usize = 8;
const COMMON_LIMIT: usize = 63;

/// Gives `inputs` a name if they lack one, and refuses one that Azure would.
pub(crate) fn apply(
    resource: &Resource,
    logical: &str,
    request: &CheckRequest<'_>,
    inputs: &mut Properties,
) -> Result<()> {
    let Some(naming) = &resource.naming else { return Ok(()) };
    let prior = request.prior.and_then(|prior| prior.get(&naming.input));
    let name = match (inputs.get(&naming.input), prior) {
        (Some(given), Some(prior)) if diff::same(given, prior) => return Ok(()),
        (Some(given), _) => return check(naming, given),
        (None, Some(prior)) => prior.clone(),
        (None, None) => generate(naming, logical, request)?,
    };
    inputs.insert(naming.input.clone(), name);
    if naming.auto != AutoName::Copy {
        inputs.insert(GENERATED.to_owned(), Value::from_iter([naming.input.as_str()]));
    }
    Ok(())
}

fn generate(naming: &Naming, logical: &str, request: &CheckRequest<'_>) -> Result<Value> {
    let rules = Rules(&naming.rule);
    let name = match (&request.autonaming, naming.auto) {
        (Autonaming::Disabled, _) => {
            return Err(Diagnostic::error("the resource has no name, and `pulumi:autonaming` is disabled")
                .with_property(PropertyPath::of(&naming.input))
                .with_help(format!("set `{}`", naming.input)));
        }
        (_, AutoName::Uuid) => uuid(&request.seed),
        (Autonaming::Enforce(name), _) => name.clone(),
        (Autonaming::Propose(name), AutoName::Random) => rules.adjust(name),
        (Autonaming::Default, AutoName::Random) => rules.fit(logical, &request.seed.hex(SUFFIX_LENGTH)),
        (_, AutoName::Copy) => rules.adjust(logical),
    };
    let name = name.into();
    check(naming, &name).map(|()| name)
}

fn uuid(seed: &Seed) -> String {
    uuid::Builder::from_random_bytes(std::array::from_fn(|index| seed.0[index])).into_uuid().to_string()
}

fn check(naming: &Naming, name: &Value) -> Result<()> {
    let rules = Rules(&naming.rule);
    if name.as_str().is_none_or(|name| name.is_empty() || rules.allow(name)) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("Azure does not accept the name {name:?}"))
        .with_property(PropertyPath::of(&naming.input))
        .with_help(format!("set `{}` to a name that {}", naming.input, rules.in_words())))
}

struct Rules<'a>(&'a NameRule);

impl Rules<'_> {
    fn allow(&self, name: &str) -> bool {
        let (NameRule { min_length, max_length, pattern, .. }, length) = (self.0, name.chars().count());
        let pattern = pattern.as_deref().and_then(|pattern| Regex::new(pattern).ok());
        (min_length.unwrap_or(1)..=max_length.unwrap_or(usize::MAX)).contains(&length)
            && pattern.is_none_or(|pattern| pattern.is_match(name))
    }

    /// `name` if it is allowed, else the nearest that is. Names that must be cut or padded are kept apart by a hash.
    fn adjust(&self, name: &str) -> String {
        let whole = self.spellings(name).into_iter().find(|spelling| self.allow(spelling));
        whole.unwrap_or_else(|| self.fit(name, &format!("{:08x}", crc32fast::hash(name.as_bytes()))))
    }

    /// As much of `stem` as is allowed, and then `suffix`. A short name gives no more than half to the suffix.
    fn fit(&self, stem: &str, suffix: &str) -> String {
        let joined = |stem: &str, longest: usize| -> String {
            let suffix = &suffix[..suffix.len().min(longest / 2)];
            stem.chars().take(longest - suffix.len()).chain(suffix.chars()).collect()
        };
        let (longest, spellings) = (self.0.max_length.unwrap_or(usize::MAX), self.spellings(stem));
        // Some limits are stated only within the pattern.
        let lengths = [longest, longest.min(COMMON_LIMIT)].into_iter();
        let mut names = lengths.flat_map(|length| spellings.iter().map(move |stem| joined(stem, length)));
        names.find(|name| self.allow(name)).unwrap_or_else(|| joined(stem, longest))
    }

    /// Ways to write `name`, from the most faithful to the most widely accepted.
    fn spellings(&self, name: &str) -> [String; 4] {
        let alphabet = self.0.alphabet.as_ref().and_then(|alphabet| Regex::new(&format!("[{alphabet}]")).ok());
        let known = |c: &char| alphabet.as_ref().is_none_or(|alphabet| alphabet.is_match(&c.to_string()));
        let filtered = name.chars().filter_map(|c| [c, c.to_ascii_lowercase()].into_iter().find(known)).collect();
        let plain: String = name.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
        [name.to_owned(), filtered, plain.clone(), format!("a{plain}")]
    }

    fn in_words(&self) -> String {
        let NameRule { min_length, max_length, pattern, description, .. } = self.0;
        let length = match (min_length, max_length) {
            (Some(min), Some(max)) => Some(format!("has {min} to {max} characters")),
            (None, Some(max)) => Some(format!("has at most {max} characters")),
            (Some(min), None) => Some(format!("has at least {min} characters")),
            (None, None) => None,
        };
        let form = description.as_ref().map(|words| format!("is {words}"));
        let form = form.or_else(|| pattern.as_ref().map(|pattern| format!("matches {pattern}")));
        length.into_iter().chain(form).collect::<Vec<_>>().join(" and ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(min: usize, max: usize, alphabet: &str, pattern: &str) -> NameRule {
        let (alphabet, pattern) = (Some(alphabet.into()), Some(pattern.into()));
        NameRule { min_length: Some(min), max_length: Some(max), alphabet, pattern, description: None }
    }

    #[test]
    fn a_random_name_keeps_what_the_rules_allow() {
        let (account, vault) =
            (rule(3, 24, "a-z0-9", "^[a-z0-9]+$"), rule(3, 24, "a-zA-Z0-9-", "^[a-zA-Z][a-zA-Z0-9-]*$"));
        assert_eq!(Rules(&account).fit("My-very_long-account-name", "0123abcd"), "myverylongaccoun0123abcd");
        assert_eq!(Rules(&vault).fit("My-vault_1", "0123abcd"), "My-vault10123abcd");
        assert_eq!(Rules(&vault).fit("1-vault", "0123abcd"), "a1vault0123abcd");
        assert_eq!(Rules(&vault).fit("日本", "0123abcd"), "a0123abcd");
    }

    #[test]
    fn copied_names_stay_apart_when_they_are_cut() {
        let pool = rule(1, 12, "a-z0-9", "^[a-z][a-z0-9]*$");
        assert_eq!(Rules(&pool).adjust("gpu-pool"), "gpupool");
        let [one, two] = ["a-long-pool-name-1", "a-long-pool-name-2"].map(|name| Rules(&pool).adjust(name));
        assert!(one != two && one.starts_with("alongp") && one.len() == 12, "{one} {two}");
    }
}
