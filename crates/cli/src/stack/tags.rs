//! What a stack's tags may be, whether a command or the config sets them.

use purlin_model::{Config, Diagnostic, Result};
use purlin_state::Tags;
use serde_json::{Map, Value as Json};

const SETTING: &str = "pulumi:tags";
const LONGEST_NAME: usize = 40;
const LONGEST_VALUE: usize = 256;

/// Holds a tag to Pulumi's limits, so that Pulumi can still use the stack.
pub fn check(name: &str, value: &str) -> Result<()> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.:".contains(letter);
    let problem = if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(is_allowed) {
        format!("a tag's name has 1 to {LONGEST_NAME} letters, digits, hyphens, underscores, periods or colons")
    } else if value.len() > LONGEST_VALUE {
        format!("a tag's value cannot exceed {LONGEST_VALUE} bytes")
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(problem))
}

/// The tags that each run adds to the stack's own.
pub fn configured(config: &Config) -> Result<Tags> {
    let Some(setting) = config.0.get(SETTING) else { return Ok(Tags::new()) };
    let written: Option<Map<String, Json>> = serde_json::from_str(&setting.text).ok().filter(|_| !setting.secret);
    let written =
        written.ok_or_else(|| Diagnostic::error(format!("`{SETTING}` must be a map that holds no secret")))?;
    let text = |value: Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let tags: Tags = written.into_iter().map(|(name, value)| (name, text(value))).collect();
    Diagnostic::fail_on(tags.iter().filter_map(|(name, value)| {
        let problem = check(name, value).err()?;
        Some(Diagnostic::error(format!("`{SETTING}` cannot set the tag '{name}'")).with_detail(&problem.message))
    }))?;
    Ok(tags)
}
