//! Which objects are a set's own, by name and by tag.

use jiff::Timestamp;
use serde_json::Value;

use crate::{Error, Tags};

pub(super) const INTERFACE: &str = "-nic";
pub(super) const DISK: &str = "-os";
pub(super) const BLOB: &str = "-os.vhd";

pub(super) const CREATED_AT: &str = "created-at";
/// On an interface: its creator may attach it to a machine until this time, and never later.
pub(super) const CLAIMED_UNTIL: &str = "claimed-until";

const ALPHABET: &[u8; 36] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const RANDOM_LENGTH: usize = 15;
/// What is left of the 64 characters of a machine's name.
const LONGEST_ID: usize = 40;

/// A machine is `compute-ID-` and exactly 15 letters and digits. These hold no hyphen, so no name of set `a-b` is
/// also a name of set `a`.
pub(super) struct Names {
    pub id: String,
    pub prefix: String,
    pub set_tag: String,
    pub type_tag: String,
    pub secret_tag: String,
}

impl Names {
    pub(super) fn new(id: &str, tag_prefix: &str) -> Result<Self, Error> {
        if !(1..=LONGEST_ID).contains(&id.len()) || !id.bytes().all(|byte| byte == b'-' || ALPHABET.contains(&byte)) {
            let rule = format!("1 to {LONGEST_ID} lower-case letters, digits and hyphens");
            return Err(Error::Invalid(format!("the set id `{id}` must be {rule}")));
        }
        let [set_tag, type_tag, secret_tag] =
            ["InstanceSetID", "InstanceType", "InstanceSecretSHA256"].map(|name| format!("{tag_prefix}{name}"));
        check_tag(&secret_tag, "")?;
        Ok(Self { id: id.to_owned(), prefix: format!("compute-{id}-"), set_tag, type_tag, secret_tag })
    }

    pub(super) fn fresh(&self) -> String {
        let digits = std::iter::successors(Some(uuid::Uuid::new_v4().as_u128()), |rest| Some(rest / 36));
        let random = digits.take(RANDOM_LENGTH).map(|rest| char::from(ALPHABET[(rest % 36) as usize]));
        self.prefix.chars().chain(random).collect()
    }

    /// The machine that an object with this name and suffix belongs to, if that is one of the set's names.
    pub(super) fn machine_of<'a>(&self, name: &'a str, suffix: &str) -> Option<&'a str> {
        let machine = name.strip_suffix(suffix)?;
        let random = machine.strip_prefix(&self.prefix)?;
        (random.len() == RANDOM_LENGTH && random.bytes().all(|byte| ALPHABET.contains(&byte))).then_some(machine)
    }

    /// Whether a machine or an interface has both one of the set's names and its tag.
    pub(super) fn owns(&self, object: &Value, suffix: &str) -> bool {
        self.machine_of(name_of(object), suffix).is_some() && tag(object, &self.set_tag) == Some(&self.id)
    }

    pub(super) fn is_reserved(&self, key: &str) -> bool {
        [&self.set_tag, &self.type_tag, &self.secret_tag, CREATED_AT, CLAIMED_UNTIL]
            .iter()
            .any(|own| own.eq_ignore_ascii_case(key))
    }

    /// Refuses tags that are the set's own, or that Azure would refuse.
    pub(super) fn check_tags(&self, tags: &Tags) -> Result<(), Error> {
        const MOST: usize = 50 - 4;
        if let Some(key) = tags.keys().find(|key| self.is_reserved(key)) {
            return Err(Error::Invalid(format!("the tag `{key}` is the set's own, and cannot be changed")));
        }
        if tags.len() > MOST {
            return Err(Error::Invalid(format!("a machine has room for {MOST} tags, not {}", tags.len())));
        }
        tags.iter().try_for_each(|(key, value)| check_tag(key, value))
    }
}

fn check_tag(key: &str, value: &str) -> Result<(), Error> {
    if !(1..=512).contains(&key.chars().count()) || key.contains(['<', '>', '%', '&', '\\', '?', '/']) {
        return Err(Error::Invalid(format!("the tag name `{key}` must be 1 to 512 characters, none of <>%&\\?/")));
    }
    if value.chars().count() > 256 {
        return Err(Error::Invalid(format!("the value of tag `{key}` is over 256 characters")));
    }
    Ok(())
}

pub(super) fn name_of(object: &Value) -> &str {
    object["name"].as_str().unwrap_or_default()
}

pub(super) fn tags_of(object: &Value) -> impl Iterator<Item = (&str, &str)> {
    let tags = object["tags"].as_object().into_iter().flatten();
    tags.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
}

/// Azure ignores the case of a tag's name.
pub(super) fn tag<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    tags_of(object).find_map(|(name, value)| name.eq_ignore_ascii_case(key).then_some(value))
}

pub(super) fn time_tag(object: &Value, key: &str) -> Option<Timestamp> {
    tag(object, key)?.parse().ok()
}
