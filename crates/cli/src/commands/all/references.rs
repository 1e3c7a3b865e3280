//! Stack references between the projects of one pass.

use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Mode, Result, StackOutputs, StackReader};

use super::cluster::DefaultCluster;
use super::site::project_of;
use crate::stack::Stack;

/// Makes a reference to another project wait for that project. In a preview, it gives the outputs that the project is
/// going to have.
pub(super) struct PlatformReferences {
    pub(super) stored: Arc<dyn StackReader>,
    pub(super) stacks: Vec<Option<Stack>>,
    pub(super) cluster: Arc<DefaultCluster>,
    pub(super) mode: Mode,
}

#[async_trait]
impl StackReader for PlatformReferences {
    async fn outputs(&self, name: &str) -> Result<StackOutputs> {
        let turn = &self.cluster.turn;
        let Some(project) = project_of(&self.stacks, turn.project, name) else {
            return self.stored.outputs(name).await;
        };
        let done = turn.wait_for(project).await?;
        if self.mode == Mode::Apply
            && let Some(problem) = self.cluster.came_too_early().await
        {
            return Err(problem);
        }
        match (self.mode, done.outputs()) {
            (Mode::Apply, _) => self.stored.outputs(name).await,
            (Mode::Preview, Some(planned)) => Ok(StackOutputs::Known(planned.clone())),
            (Mode::Preview, None) => Ok(StackOutputs::Unknown),
        }
    }
}
