//! Reading other stacks' outputs, for stack references.

use async_trait::async_trait;
use purlin_model::{Diagnostic, Events, Properties, Result, StackOutputs, StackReader};
use purlin_state::{ORGANIZATION, StackId, State, user_name};

use crate::stack::{Stack, state_crypter};

pub(super) struct References {
    pub(super) from: Stack,
    pub(super) simulated: bool,
    pub(super) events: Events,
}

impl References {
    /// Secret outputs that this run has no key to are left out, since the program may need only the others.
    async fn unsealed(&self, name: &str, state: &State, mut outputs: Properties) -> Properties {
        let unseal = async {
            for value in outputs.values_mut().filter(|value| value.contains_secret()) {
                value.unseal(&*state_crypter(state)?.unlock().await?)?;
            }
            Ok::<_, Diagnostic>(())
        };
        if let Err(cause) = unseal.await {
            outputs.retain(|_, value| !value.contains_secret());
            let warning = Diagnostic::warning(format!("the secret outputs of stack '{name}' are left out"));
            self.events.report(warning.with_detail(&cause.message));
        }
        outputs
    }
}

#[async_trait]
impl StackReader for References {
    async fn outputs(&self, name: &str) -> Result<StackOutputs> {
        let id = referenced(&self.from, name)?;
        if !self.from.backend.exists(&id).await? {
            return Err(Diagnostic::error(format!("the stack reference names '{id}', which does not exist"))
                .with_help("deploy that stack first; `purlin stack ls --all` lists the stacks of every project"));
        }
        let state = self.from.backend.read(&id).await?.state;
        if state.is_sandbox() != self.simulated {
            let (ours, theirs) = if self.simulated { ("sandbox", "real") } else { ("real", "sandbox") };
            return Err(Diagnostic::error(format!("a {ours} stack cannot refer to '{id}', which is a {theirs} stack")));
        }
        let outputs = state.snapshot.outputs().cloned().unwrap_or_default();
        Ok(StackOutputs::Known(self.unsealed(name, &state, outputs).await))
    }
}

/// The stack that `name` means in a stack reference of `from`.
pub fn referenced(from: &Stack, name: &str) -> Result<StackId> {
    from.backend.resolve(&qualified(name, &user_name()), Some(from.require_project()?.name.as_str()))
}

/// Programs often take the organization from `pulumi whoami`, and some leave it out.
fn qualified(name: &str, user: &str) -> String {
    match name.split_once('/') {
        Some((first, rest)) if first == user || first == ORGANIZATION => format!("{ORGANIZATION}/{rest}"),
        Some((_, rest)) if !rest.contains('/') => format!("{ORGANIZATION}/{name}"),
        _ => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::qualified;

    #[test]
    fn the_user_stands_for_the_organization() {
        for name in ["me/net/dev", "organization/net/dev", "net/dev"] {
            assert_eq!(qualified(name, "me"), "organization/net/dev");
        }
        assert_eq!(qualified("me/dev", "me"), "organization/dev");
        assert_eq!(qualified("dev", "me"), "dev");
        assert_eq!(qualified("acme/net/dev", "me"), "acme/net/dev");
    }
}
