//! What a stack's tags may be, whether a command or the config sets them.

use purlin_model::{Config, Diagnostic, Events, Result};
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

/// The tags that each run adds to the stack's own. One beyond the limits is no reason to stop a run.
pub fn configured(config: &Config, events: &Events) -> Result<Tags> {
    let Some(setting) = config.0.get(SETTING) else { return Ok(Tags::new()) };
    let written: Option<Map<String, Json>> = serde_json::from_str(&setting.text).ok().filter(|_| !setting.secret);
    let written =
        written.ok_or_else(|| Diagnostic::error(format!("`{SETTING}` must be a map that holds no secret")))?;
    let text = |value: Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut tags: Tags = written.into_iter().map(|(name, value)| (name, text(value))).collect();
    tags.retain(|name, value| {
        let Err(problem) = check(name, value) else { return true };
        let warning = Diagnostic::warning(format!("the tag '{name}' of `{SETTING}` is left out"));
        events.report(warning.with_detail(&problem.message));
        false
    });
    Ok(tags)
}
