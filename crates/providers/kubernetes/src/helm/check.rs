//! A release's inputs: completing them, trying them on the chart, and comparing them.

use purlin_model::json::{Secrets, to_plain};
use purlin_model::{
    ChangeKind, CheckRequest, Diagnostic, Diff, Mode, Properties, PropertyChange, PropertyPath, ReplaceOrder, Result,
    StepContext, Value, diff,
};

use super::Helm;
use super::chart::Chart;
use super::history::History;
use super::inputs::Inputs;
use super::inputs::Shape::{self, Asset, Count, Fields, Flag, List, Map, Text};
use super::render::{Lookups, Rendering, doubt};
use super::source::{self, CHART, REPOSITORY, Source, VERSION};
use super::tool::Major;
use super::values::{FILES, VALUES, Values};

pub(super) const NAME: &str = "name";
pub(super) const NAMESPACE: &str = "namespace";
/// Of a local chart, so that editing it is a change.
pub(super) const CHECKSUM: &str = "checksum";
const AUTONAMED: &str = "__autonamed";
const LONGEST_NAME: usize = 53;

/// SDKs send these, and they mean nothing.
const IGNORED: [&str; 4] = ["allowNullValues", "compat", "manifest", "resourceNames"];

const RELEASE: Shape = Fields(&[
    ("atomic", Flag),
    (CHART, Text),
    (CHECKSUM, Text),
    ("cleanupOnFail", Flag),
    ("createNamespace", Flag),
    ("dependencyUpdate", Flag),
    ("description", Text),
    ("devel", Flag),
    ("disableCRDHooks", Flag),
    ("disableOpenapiValidation", Flag),
    ("disableWebhooks", Flag),
    ("forceUpdate", Flag),
    ("keyring", Text),
    ("lint", Flag),
    ("maxHistory", Count),
    (NAME, Text),
    (NAMESPACE, Text),
    ("postrender", Text),
    ("recreatePods", Flag),
    ("renderSubchartNotes", Flag),
    ("replace", Flag),
    (
        REPOSITORY,
        Fields(&[
            ("caFile", Text),
            ("certFile", Text),
            ("keyFile", Text),
            ("password", Text),
            ("repo", Text),
            ("username", Text),
        ]),
    ),
    ("resetValues", Flag),
    ("reuseValues", Flag),
    ("skipAwait", Flag),
    ("skipCrds", Flag),
    ("takeOwnership", Flag),
    ("timeout", Count),
    (FILES, List(&Asset)),
    (VALUES, Map),
    ("verify", Flag),
    (VERSION, Text),
    ("waitForJobs", Flag),
]);

impl Helm {
    pub(super) async fn check_release(&self, context: &StepContext, request: CheckRequest<'_>) -> Result<Properties> {
        let mut checked = request.inputs.clone();
        checked.retain(|key, value| !value.is_null() && value.as_str() != Some("") && !IGNORED.contains(&key.as_str()));
        RELEASE.check(&checked)?;
        name(context, &request, &mut checked)?;
        if !checked.contains_key(NAMESPACE) {
            checked.insert(NAMESPACE.to_owned(), self.target.default_namespace().await.into());
        }
        if let Some(Value::Object(repository)) = checked.get_mut(REPOSITORY) {
            repository.entry("password".to_owned()).and_modify(|password| *password = password.clone().secret());
        }
        self.check_surroundings(context, self.inputs(&checked)).await?;

        if !self.inputs(&checked).are_known(&source::KEYS) {
            checked.entry(VERSION.to_owned()).or_insert(Value::Unknown);
            return Ok(checked);
        }
        let source = Source::of(self.inputs(&checked))?;
        let is_unchanged = |checked: &Properties| request.prior.is_some_and(|prior| changes(prior, checked).is_empty());
        // Only an exact version equals the one in state, so there is nothing to ask the repository.
        if source.local_path().is_none() && is_unchanged(&checked) {
            return Ok(checked);
        }
        let chart =
            source.fetch(self.tool().await?).await.map_err(|error| error.with_property(PropertyPath::of(CHART)))?;
        checked.insert(VERSION.to_owned(), chart.version.as_str().into());
        if source.local_path().is_some() {
            // It is there already if `ignoreChanges` lists it.
            checked.entry(CHECKSUM.to_owned()).or_insert_with(|| chart.checksum.as_str().into());
        }
        if !is_unchanged(&checked) {
            self.rehearse(context, &chart, self.inputs(&checked), request.prior.is_some()).await?;
        }
        Ok(checked)
    }

    /// Refuses now what would stop the release after all that it depends on has been made.
    async fn check_surroundings(&self, context: &StepContext, inputs: Inputs<'_>) -> Result<()> {
        History::store_of(&self.target)?;
        self.patience(context, inputs)?;
        self.post_renderer(inputs)?;
        if self.tool().await?.major == Major::Four && inputs.flag("recreatePods") {
            return Err(Diagnostic::error("Helm 4 cannot recreate pods")
                .with_property(PropertyPath::of("recreatePods"))
                .with_help(
                    "remove `recreatePods` and put a checksum of the settings in the pod template, or use Helm 3",
                ));
        }
        Ok(())
    }

    /// Renders the chart in a preview, where a fault in it or in the values costs a second.
    async fn rehearse(&self, context: &StepContext, chart: &Chart, inputs: Inputs<'_>, is_upgrade: bool) -> Result<()> {
        if !inputs.are_known(&[VALUES, FILES, NAME, NAMESPACE]) {
            return Ok(());
        }
        let (tool, values) = (self.tool().await?, Values::of(inputs)?);
        if inputs.flag("lint") {
            tool.call(["lint"])
                .flag(&chart.path)
                .values(&values)
                .output(&format!("lint the chart `{}`", chart.name))
                .await?;
        }
        if context.mode == Mode::Apply || (is_upgrade && inputs.flag("reuseValues")) {
            return Ok(());
        }
        let cluster = self.target.cluster_for(context.mode).await?;
        if cluster.is_none() && chart.needs_cluster() {
            return Ok(());
        }
        let rendering = Rendering {
            chart,
            name: inputs.text(NAME).unwrap_or_default(),
            namespace: inputs.text(NAMESPACE).unwrap_or_default(),
            values: &values,
            cluster: cluster.as_deref(),
            renderer: None,
            flags: is_upgrade.then(|| "--is-upgrade".to_owned()).into_iter().collect(),
        };
        match rendering.objects(tool, Lookups::Answered).await {
            Err(error) if rendering.may_yet_succeed(&error) => context.reporter.report(doubt(error)),
            rendered => _ = rendered?,
        }
        Ok(())
    }
}

fn name(context: &StepContext, request: &CheckRequest<'_>, checked: &mut Properties) -> Result<()> {
    if !checked.contains_key(NAME) {
        let name = match request.prior.and_then(|prior| prior.get(NAME)) {
            Some(name) => name.clone(),
            None => crate::naming::generated(&context.urn, request)?.into(),
        };
        checked.extend([(NAME.to_owned(), name), (AUTONAMED.to_owned(), true.into())]);
    }
    match checked.get(NAME).and_then(Value::as_str) {
        Some(name) if !is_valid_name(name) => Err(Diagnostic::error(format!("Helm does not take `{name}` as a name"))
            .with_property(PropertyPath::of(NAME))
            .with_help(format!(
                "set `name` to at most {LONGEST_NAME} lower-case letters, digits, `-` and `.`, with a letter or digit at each end"
            ))),
        _ => Ok(()),
    }
}

fn is_valid_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let is_label = |label: &str| !label.is_empty() && label.trim_matches('-') == label && label.chars().all(is_allowed);
    name.len() <= LONGEST_NAME && name.split('.').all(is_label)
}

/// Unlike other inputs, a null among the values is not the same as no value.
pub(super) fn changes(old: &Properties, new: &Properties) -> Vec<PropertyChange> {
    let mut changes = diff::between(old, new);
    changes.retain(|change| change.path.root_key() != Some(AUTONAMED));
    let [old, new] = [old, new].map(|inputs| inputs.get(VALUES).map(|values| to_plain(values, Secrets::Shown)));
    if old != new && !changes.iter().any(|change| change.path.root_key() == Some(VALUES)) {
        changes.push(PropertyChange { path: PropertyPath::of(VALUES), kind: ChangeKind::Update, replaces: false });
    }
    changes
}

/// Two releases of one name would claim the same objects, even in different namespaces.
pub(super) fn compare(old: &Properties, new: &Properties) -> Diff {
    let keeps_name =
        !new.contains_key(AUTONAMED) && old.get(NAME).zip(new.get(NAME)).is_some_and(|(old, new)| diff::same(old, new));
    let order = if keeps_name { ReplaceOrder::DeleteFirst } else { ReplaceOrder::CreateFirst };
    Diff { changes: changes(old, new), order }.replacing(|path| matches!(path.root_key(), Some(NAME | NAMESPACE)))
}

#[cfg(test)]
mod tests {
    use purlin_model::json::properties;
    use serde_json::json;

    use super::*;

    #[test]
    fn names_follow_helms_rule() {
        assert!(["store", "a.b-1", &"a".repeat(53)].into_iter().all(is_valid_name));
        assert!(!["Store", "-a", "a-", "a..b", "a_b", "a/b", "", &"a".repeat(54)].into_iter().any(is_valid_name));
    }

    #[test]
    fn a_null_value_is_a_change_and_only_the_name_and_namespace_replace() {
        let old = properties(json!({"name": "a", "namespace": "b", "values": {"probe": {}}}));
        let with = |key: &str, value: serde_json::Value| {
            compare(&old, &old.clone().into_iter().chain([(key.to_owned(), value.into())]).collect())
        };
        let nulled = with(VALUES, json!({"probe": {"httpGet": null}}));
        assert!(nulled.changes.len() == 1 && !nulled.replaces());
        assert!(with(AUTONAMED, json!(true)).changes.is_empty());
        let (moved, renamed) = (with(NAMESPACE, json!("c")), with(NAME, json!("c")));
        assert!(moved.replaces() && renamed.replaces());
        assert_eq!([moved.order, renamed.order], [ReplaceOrder::DeleteFirst, ReplaceOrder::CreateFirst]);
    }
}
