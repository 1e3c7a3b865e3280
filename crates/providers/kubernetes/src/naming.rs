//! Names for objects that a program leaves unnamed.

use purlin_model::{Autonaming, CheckRequest, Diagnostic, Result, Urn};

/// A new name: by default the resource's own, as Kubernetes can take it, with a random end.
pub(crate) fn generated(urn: &Urn, request: &CheckRequest<'_>) -> Result<String> {
    match &request.autonaming {
        Autonaming::Default => Ok(format!("{}-{}", acceptable(urn.name()), request.seed.hex(8))),
        Autonaming::Propose(name) => Ok(acceptable(name)),
        Autonaming::Enforce(name) => Ok(name.clone()),
        Autonaming::Disabled => Err(Diagnostic::error("this resource has no name, and automatic naming is disabled")
            .with_help("give it a name, or change `pulumi:autonaming`")),
    }
}

fn acceptable(name: &str) -> String {
    let name = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    Some(name.trim_matches(['-', '.'])).filter(|name| !name.is_empty()).unwrap_or("object").to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_made_fit_for_kubernetes() {
        let names = ["web", "My_App.v2", "_x_", "日本"].map(super::acceptable);
        assert_eq!(names, ["web", "my-app.v2", "x", "object"]);
    }
}
