//! The outputs of other stacks.

use purlin_model::TypeToken;

use crate::{Context, Data, Output, Resource, declare};

/// Another stack, whose outputs this one reads.
#[derive(Clone, Debug)]
pub struct StackReference {
    resource: Resource,
    name: String,
}

impl Context {
    /// Reads the outputs of `stack`, `project/stack` or `organization/project/stack`.
    #[track_caller]
    pub fn stack_reference(&self, name: &str) -> StackReference {
        let resource = declare(TypeToken::STACK_REFERENCE, name).input("name", name).read(self, name);
        StackReference { resource, name: name.to_owned() }
    }
}

impl StackReference {
    /// An output that the other stack must have. A secret stays secret.
    pub fn output<T: Data>(&self, name: &str) -> Output<T> {
        self.optional_output::<T>(name).required()
    }

    /// An output that the other stack may lack.
    pub fn optional_output<T: Data>(&self, name: &str) -> Output<Option<T>> {
        let mut output = self.resource.source("outputs").member(name);
        output.label = format!("the output `{name}` of stack `{}`", self.name).into();
        Output::read(output)
    }
}

impl AsRef<Resource> for StackReference {
    fn as_ref(&self) -> &Resource {
        &self.resource
    }
}
