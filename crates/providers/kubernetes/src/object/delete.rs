//! Deleting an object, or taking a patch off one.

use purlin_model::{Diagnostic, WriteError};

use super::subject::Role;
use super::write::{LONGER, Write, is_terminating};
use crate::cluster::is_built_in;
use crate::secrets::redact;

impl Write<'_> {
    pub(super) async fn delete(&self) -> Result<(), WriteError> {
        if self.subject.role == Role::Patch {
            return self.unpatch().await;
        }
        // Waiting for the garbage collector is only worth it for a kind whose objects may own others.
        let may_own = self.subject.is_workload() || !is_built_in(self.subject.group());
        let policy = self.annotations.propagation.unwrap_or(if may_own { "Foreground" } else { "Background" });
        let deleted = self.site.cluster.delete(&format!("{}?propagationPolicy={policy}", self.site.path())).await;
        let remaining = deleted.map_err(|error| self.failure(&error, "delete"))?.filter(is_terminating);
        let is_slow = self.subject.is_workload() || self.subject.group_kind() == ("", "Namespace");
        let Some(live) = remaining.filter(|_| !(self.annotations.skip_await && is_slow)) else { return Ok(()) };
        self.wait().until_gone(live).await.map_err(|reason| {
            let message = format!("{} is still there {} s after its delete", self.site.title(), self.limit().as_secs());
            WriteError::Uncertain(Diagnostic::error(message).with_detail(reason).with_help(LONGER))
        })
    }

    async fn unpatch(&self) -> Result<(), WriteError> {
        let Some(live) = self.site.read().await.map_err(WriteError::Rejected)? else { return Ok(()) };
        match self.site.withdraw(&live, &self.manager).await {
            Err(error) if error.code() == Some(422) => Err(WriteError::Rejected(
                redact(self.site.refusal(&error, "take the patch off"), self.inputs).with_help(
                    "only this patch sets a field that the object needs: have its owner set it again, or give the \
                     patch `retainOnDelete`",
                ),
            )),
            Err(error) if !matches!(self.site.read().await, Ok(None)) => {
                Err(self.failure(&error, "take the patch off"))
            }
            _ => Ok(()),
        }
    }
}
