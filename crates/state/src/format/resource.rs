//! One resource and one pending operation, as Pulumi stores them.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use purlin_model::{
    CustomTimeouts, HookBindings, OperationKind, PendingOperation, Properties, PropertyPath, ResourceKind,
    ResourceState, Status, Urn, Value,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value as Json;

use super::{Fields, is_default, or_default};

/// The key under which an entry's `extra` keeps the timeouts that purlin has no use for.
const OTHER_TIMEOUTS: &str = "customTimeouts";

/// A state entry that has a stored form.
#[derive(Debug, Clone)]
pub(crate) struct Resource(pub(crate) Arc<ResourceState>);

/// A pending operation in its stored form.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Operation {
    resource: Resource,
    #[serde(rename = "type", with = "Kind")]
    kind: OperationKind,
    #[serde(rename = "purlinLocator", default, skip_serializing_if = "Option::is_none")]
    locator: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "OperationKind", rename_all = "lowercase")]
enum Kind {
    Creating,
    Updating,
    Deleting,
    Reading,
    Importing,
}

impl From<PendingOperation> for Operation {
    fn from(PendingOperation { kind, resource, locator }: PendingOperation) -> Self {
        Self { resource: Resource(resource), kind, locator }
    }
}

impl From<Operation> for PendingOperation {
    fn from(Operation { resource, kind, locator }: Operation) -> Self {
        Self { kind, resource: resource.0, locator }
    }
}

/// Declares the stored fields. Each may be absent or null, and is left out when it is empty.
macro_rules! stored_fields {
    ($($(#[$attribute:meta])* $name:ident: $kind:ty,)*) => {
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Stored<'a> {
            urn: Urn,
            #[serde(default)]
            custom: bool,
            $(
                #[serde(default, deserialize_with = "or_default", skip_serializing_if = "is_default")]
                $(#[$attribute])*
                $name: $kind,
            )*
            #[serde(flatten)]
            extra: Cow<'a, Fields>,
        }
    };
}

stored_fields! {
    delete: bool,
    id: Cow<'a, str>,
    #[serde(rename = "type")]
    token: Cow<'a, str>,
    inputs: Cow<'a, Properties>,
    outputs: Cow<'a, Properties>,
    parent: Cow<'a, str>,
    protect: bool,
    taint: bool,
    external: bool,
    dependencies: Cow<'a, [Urn]>,
    init_errors: Cow<'a, [String]>,
    provider: String,
    property_dependencies: BTreeMap<Cow<'a, str>, Option<Cow<'a, [Urn]>>>,
    pending_replacement: bool,
    additional_secret_outputs: Cow<'a, [String]>,
    custom_timeouts: Fields,
    #[serde(rename = "importID")]
    import_id: Cow<'a, str>,
    retain_on_delete: bool,
    deleted_with: Cow<'a, str>,
    replace_with: Cow<'a, [Urn]>,
    created: Option<Timestamp>,
    modified: Option<Timestamp>,
    ignore_changes: Vec<String>,
    hide_diff: Vec<String>,
    replace_on_changes: Vec<String>,
    replacement_trigger: Cow<'a, Value>,
    resource_hooks: Cow<'a, HookBindings>,
}

impl Serialize for Resource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored::of(&self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Resource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let state =
            Stored::deserialize(deserializer)?.into_state().map_err(|error| de::Error::custom(&error.message))?;
        Ok(Self(Arc::new(state)))
    }
}

impl<'a> Stored<'a> {
    fn of(state: &'a ResourceState) -> Self {
        let urn_text = |urn: &'a Option<Urn>| Cow::Borrowed(urn.as_ref().map_or("", Urn::as_str));
        let path_texts = |paths: &[PropertyPath]| paths.iter().map(ToString::to_string).collect();
        let mut extra = Cow::Borrowed(&state.extra);
        let other_timeouts = extra.contains_key(OTHER_TIMEOUTS).then(|| extra.to_mut().shift_remove(OTHER_TIMEOUTS));
        Self {
            urn: state.urn.clone(),
            custom: state.kind != ResourceKind::Component,
            delete: state.status == Status::Condemned,
            id: state.id.as_deref().unwrap_or_default().into(),
            token: state.urn.type_name().into(),
            inputs: Cow::Borrowed(&state.inputs),
            outputs: Cow::Borrowed(&state.outputs),
            parent: urn_text(&state.parent),
            protect: state.protect,
            taint: state.tainted,
            external: state.kind == ResourceKind::External,
            dependencies: Cow::Borrowed(&state.dependencies),
            init_errors: Cow::Borrowed(&state.init_errors),
            provider: state.provider.as_ref().map(ToString::to_string).unwrap_or_default(),
            property_dependencies: (state.property_dependencies.iter())
                .map(|(property, urns)| (property.into(), Some(urns.into())))
                .collect(),
            pending_replacement: state.status == Status::PendingReplacement,
            additional_secret_outputs: Cow::Borrowed(&state.additional_secret_outputs),
            custom_timeouts: store_timeouts(state.custom_timeouts, other_timeouts.flatten()),
            import_id: state.import_id.as_deref().unwrap_or_default().into(),
            retain_on_delete: state.retain_on_delete,
            deleted_with: urn_text(&state.deleted_with),
            replace_with: Cow::Borrowed(&state.replace_with),
            created: state.created,
            modified: state.modified,
            ignore_changes: path_texts(&state.ignore_changes),
            hide_diff: path_texts(&state.hide_diffs),
            replace_on_changes: path_texts(&state.replace_on_changes),
            replacement_trigger: Cow::Borrowed(&state.replacement_trigger),
            resource_hooks: Cow::Borrowed(&state.hooks),
            extra,
        }
    }

    fn into_state(mut self) -> purlin_model::Result<ResourceState> {
        let text = |text: Cow<'_, str>| Some(text.into_owned()).filter(|text| !text.is_empty());
        // Pulumi stores these unchecked. One that is no path matches nothing, and the program gives them anew.
        let paths = |texts: Vec<String>| texts.iter().filter_map(|text| text.parse().ok()).collect();
        let custom_timeouts = take_timeouts(&mut self.custom_timeouts);
        let mut extra = self.extra.into_owned();
        if !self.custom_timeouts.is_empty() {
            extra.insert(OTHER_TIMEOUTS.into(), self.custom_timeouts.into());
        }
        Ok(ResourceState {
            urn: self.urn,
            kind: match (self.custom, self.external) {
                (false, _) => ResourceKind::Component,
                (true, false) => ResourceKind::Managed,
                (true, true) => ResourceKind::External,
            },
            status: match (self.delete, self.pending_replacement) {
                (true, _) => Status::Condemned,
                (false, true) => Status::PendingReplacement,
                (false, false) => Status::Live,
            },
            id: text(self.id),
            inputs: self.inputs.into_owned(),
            outputs: self.outputs.into_owned(),
            parent: parse_unless_empty(&self.parent)?,
            provider: parse_unless_empty(&self.provider)?,
            dependencies: self.dependencies.into_owned(),
            property_dependencies: (self.property_dependencies.into_iter())
                .map(|(property, urns)| (property.into_owned(), urns.unwrap_or_default().into_owned()))
                .collect(),
            protect: self.protect,
            tainted: self.taint,
            retain_on_delete: self.retain_on_delete,
            deleted_with: parse_unless_empty(&self.deleted_with)?,
            replace_with: self.replace_with.into_owned(),
            init_errors: self.init_errors.into_owned(),
            additional_secret_outputs: self.additional_secret_outputs.into_owned(),
            custom_timeouts,
            import_id: text(self.import_id),
            ignore_changes: paths(self.ignore_changes),
            replace_on_changes: paths(self.replace_on_changes),
            hide_diffs: paths(self.hide_diff),
            replacement_trigger: self.replacement_trigger.into_owned(),
            hooks: self.resource_hooks.into_owned(),
            created: self.created,
            modified: self.modified,
            extra,
        })
    }
}

fn parse_unless_empty<T: std::str::FromStr>(text: &str) -> Result<Option<T>, T::Err> {
    (!text.is_empty()).then(|| text.parse()).transpose()
}

fn take_timeouts(stored: &mut Fields) -> CustomTimeouts {
    let mut take = |step| {
        let seconds = stored.shift_remove(step)?.as_f64()?;
        Duration::try_from_secs_f64(seconds).ok().filter(|timeout| !timeout.is_zero())
    };
    CustomTimeouts { create: take("create"), update: take("update"), delete: take("delete") }
}

fn store_timeouts(timeouts: CustomTimeouts, others: Option<Json>) -> Fields {
    let seconds = |timeout: Duration| match timeout.subsec_nanos() {
        0 => Json::from(timeout.as_secs()),
        _ => Json::from(timeout.as_secs_f64()),
    };
    let steps = [("create", timeouts.create), ("update", timeouts.update), ("delete", timeouts.delete)];
    let mut stored: Fields =
        steps.into_iter().filter_map(|(step, timeout)| Some((step.to_owned(), seconds(timeout?)))).collect();
    if let Some(Json::Object(others)) = others {
        stored.extend(others);
    }
    stored
}
