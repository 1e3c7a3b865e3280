//! From a program's inputs to the ones that are sent: validated, named, located and marked secret.

use purlin_arm::{Parameter, ResourcePath};
use purlin_azure_catalogue::Resource;
use purlin_model::{CheckRequest, Diagnostic, Mode, Properties, PropertyPath, Result, StepContext, Value};

use crate::failure;
use crate::provider::AzureProvider;
use crate::schema::address::Template;
use crate::schema::{naming, secrets, validate};

const GROUP: &str = "resourceGroupName";
const LOCATION: &str = "location";

impl AzureProvider {
    pub(crate) async fn checked(
        &self,
        context: &StepContext,
        resource: &'static Resource,
        request: CheckRequest<'_>,
    ) -> Result<Properties> {
        let mut inputs = validate::tidy(&resource.inputs, request.inputs);
        let naming = naming::apply(resource, context.urn.name(), &request, &mut inputs);
        let supplied = |name: &str| {
            (resource.default_location && name == LOCATION) || resource.naming.as_ref().is_some_and(|n| n.input == name)
        };
        let problems = validate::problems(&resource.inputs, &inputs, context.urn.token().name(), &supplied);
        Diagnostic::fail_on(problems.into_iter().chain(naming.err()))?;
        Template::of(resource).check(&inputs)?;

        if resource.default_location && !inputs.contains_key(LOCATION) {
            let location = match request.prior.and_then(|prior| prior.get(LOCATION)) {
                Some(kept) => Some(kept.clone()),
                None => self.default_location(context, resource, &inputs).await?,
            };
            inputs.extend(location.map(|location| (LOCATION.to_owned(), location)));
        }
        secrets::mark_declared(&resource.inputs, &mut inputs);
        Ok(inputs)
    }

    /// The provider's location, or else the resource group's.
    async fn default_location(
        &self,
        context: &StepContext,
        resource: &Resource,
        inputs: &Properties,
    ) -> Result<Option<Value>> {
        if let Some(location) = &self.location {
            return Ok(Some(location.as_str().into()));
        }
        let is_group = resource.naming.as_ref().is_some_and(|naming| naming.input == GROUP);
        let required = resource.inputs.property(LOCATION).is_some_and(|property| property.required);
        let group = match inputs.get(GROUP) {
            Some(group) if !is_group => group,
            _ if is_group || required => return Err(no_location()),
            _ => return Ok(None),
        };
        let Some(name) = group.as_str() else { return Ok(Some(Value::Unknown)) };
        let subscription = inputs.get("subscriptionId").and_then(Value::as_str);
        let subscription = subscription.unwrap_or(self.connection.client.subscription_id());
        let look_up = async {
            let path = ResourcePath::expand("/subscriptions/{subscription}/resourceGroups/{group}", |key| {
                Some(Parameter::Name(if key == "group" { name } else { subscription }.to_owned()))
            })?;
            self.connection.group_location(&path).await
        };
        match look_up.await {
            Ok(location) => Ok(Some(location.into())),
            // The update may make the group first.
            Err(error) if error.is_not_found() && context.mode == Mode::Preview => Ok(Some(Value::Unknown)),
            Err(error) => Err(failure::explain("read the resource group's location", &error, inputs)
                .with_property(PropertyPath::of(GROUP))),
        }
    }
}

fn no_location() -> Diagnostic {
    Diagnostic::error("the resource has no location").with_property(PropertyPath::of(LOCATION)).with_help(
        "set `location`, or give the stack a default with `purlin config set azure-native:location <region>`",
    )
}
