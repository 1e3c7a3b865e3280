//! Resource ids.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::message::decode;

pub(super) const GROUP_TYPE: &str = "Microsoft.Resources/resourceGroups";
const SUBSCRIPTION_TYPE: &str = "Microsoft.Resources/subscriptions";

/// A path of key and name pairs, such as `/subscriptions/1/resourceGroups/web`. It keeps its case and compares
/// without it.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(transparent)]
pub(super) struct Id(String);

impl Id {
    pub(super) fn new(text: &str) -> Self {
        Self(text.split('/').filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect())
    }

    pub(super) fn from_url_path(path: &str) -> Self {
        Self::new(&decode(path))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// What the store files it under.
    pub(super) fn key(&self) -> String {
        self.0.to_ascii_lowercase()
    }

    pub(super) fn segments(&self) -> Vec<&str> {
        self.0.split('/').skip(1).collect()
    }

    pub(super) fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub(super) fn join(&self, rest: &str) -> Self {
        Self::new(&format!("{self}/{rest}"))
    }

    /// Its first `count` segments.
    pub(super) fn first(&self, count: usize) -> Self {
        Self(self.segments().into_iter().take(count).flat_map(|segment| ["/", segment]).collect())
    }

    /// What holds it: a resource, a group or a subscription. A list's or an action's path has a parent too.
    pub(super) fn parent(&self) -> Option<Self> {
        let segments = self.segments();
        let mut count = segments.len().checked_sub(1)? / 2 * 2;
        if count >= 2 && segments[count - 2].eq_ignore_ascii_case("providers") {
            count -= 2;
        }
        (count > 0).then(|| self.first(count))
    }

    /// Its parent, that one's parent, and so on.
    pub(super) fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    pub(super) fn subscription(&self) -> Self {
        self.first(2)
    }

    pub(super) fn group(&self) -> Option<Self> {
        Some(self.first(4)).filter(|group| group.is(GROUP_TYPE))
    }

    /// Such as `Microsoft.Network/virtualNetworks/subnets`.
    pub(super) fn resource_type(&self) -> String {
        let mut name = String::new();
        for pair in self.segments().chunks(2) {
            match pair {
                [key, namespace] if key.eq_ignore_ascii_case("providers") => name = (*namespace).to_owned(),
                [key, _] if name.is_empty() && key.eq_ignore_ascii_case("subscriptions") => {
                    name = SUBSCRIPTION_TYPE.to_owned();
                }
                [key, ..] if name == SUBSCRIPTION_TYPE && key.eq_ignore_ascii_case("resourceGroups") => {
                    name = GROUP_TYPE.to_owned();
                }
                _ => name = format!("{name}/{}", pair[0]),
            }
        }
        name
    }

    /// The type in lower case, for matching.
    pub(super) fn kind(&self) -> String {
        self.resource_type().to_ascii_lowercase()
    }

    pub(super) fn is(&self, resource_type: &str) -> bool {
        self.resource_type().eq_ignore_ascii_case(resource_type)
    }

    /// Whether it is `other` or lies beneath it.
    pub(super) fn is_within(&self, other: &Self) -> bool {
        let (this, other) = (self.0.as_bytes(), other.0.as_bytes());
        this.split_at_checked(other.len()).is_some_and(|(head, rest)| {
            head.eq_ignore_ascii_case(other) && rest.first().is_none_or(|&next| next == b'/')
        })
    }

    /// The id with its group's name in capitals, as Microsoft.Compute often gives it.
    pub(super) fn with_capital_group(&self) -> String {
        let segments = self.segments().into_iter().enumerate();
        segments
            .map(|(at, text)| format!("/{}", if at == 3 { text.to_ascii_uppercase() } else { text.into() }))
            .collect()
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NETWORK: &str = "/subscriptions/1/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/n";

    #[test]
    fn ancestors_skip_the_provider_pair() {
        let role = Id::new(&format!("/{NETWORK}/subnets/s/providers/Microsoft.Authorization/roleAssignments/r"));
        let types: Vec<_> = role.ancestors().map(|id| id.resource_type()).collect();
        assert_eq!(role.resource_type(), "Microsoft.Authorization/roleAssignments");
        let network = "Microsoft.Network/virtualNetworks";
        assert_eq!(types, [&format!("{network}/subnets"), network, GROUP_TYPE, SUBSCRIPTION_TYPE]);
    }

    #[test]
    fn a_longer_name_is_not_beneath_a_shorter_one() {
        let network = Id::new(NETWORK);
        assert!(Id::new(&NETWORK.to_uppercase()).join("subnets/s").is_within(&network));
        assert!(!Id::new(&format!("{NETWORK}2")).is_within(&network));
    }
}
