//! Creates that settle themselves: a look before the create, and a search after one whose outcome was lost.

use std::fmt;
use std::str::FromStr;

use super::recipes::{self, Recipe, render};
use super::{Aws, mentions};
use crate::host::{Error, Host, Kind, Number, Schema, State, Type, Value};

/// The tag whose value is the token of the create that made an object.
pub(super) const TOKEN_TAG: &str = "purlin:create";

/// How the provider's importers and data sources say that there is no such object.
const ABSENT: [&str; 9] = [
    "no matching",
    "couldn't find resource",
    "empty result",
    "returned 0 results",
    "returned no results",
    "NotFound",
    "not found",
    "does not exist",
    "Unable to describe task definition",
];

/// What the journal keeps in order to find an object. It holds none of the inputs, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Locator {
    /// The inputs name the object.
    Named,
    /// The object has this token in a tag.
    Tagged(String),
    /// The object is a later revision than this one.
    After(u64),
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named => f.write_str("name"),
            Self::Tagged(token) => write!(f, "tag:{token}"),
            Self::After(revision) => write!(f, "after:{revision}"),
        }
    }
}

impl FromStr for Locator {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let locator = match text.split_once(':') {
            None if text == "name" => Some(Self::Named),
            Some(("tag", token)) => Some(Self::Tagged(token.to_owned())),
            Some(("after", revision)) => revision.parse().ok().map(Self::After),
            _ => None,
        };
        locator.ok_or_else(|| Error::Malformed(format!("this purlin cannot search by `{text}`")))
    }
}

/// What a look before a create found.
pub(crate) enum Claim {
    Free(Locator),
    Taken(State),
    /// The create only overwrites what is there already.
    Overwrites,
    Untraceable,
}

/// The object that a configuration makes.
pub(crate) struct Subject<'a> {
    pub(crate) aws: &'a Aws,
    pub(crate) host: &'a Host,
    pub(crate) schema: &'a Schema,
    pub(crate) config: &'a Value,
}

impl Subject<'_> {
    /// `random_field` holds a name that no object can have yet, which saves the look.
    pub(crate) async fn claim(&self, random_field: Option<&str>) -> Result<Claim, Error> {
        let fields = self.fields().await;
        let is_usable = |recipe: &Recipe| match recipe {
            Recipe::Tagged { .. } => self.aws.create_tags,
            _ => applies(recipe, &fields),
        };
        let is_random = |template: &str| random_field.is_some_and(|field| template.contains(&format!("{{{field}}}")));
        let recipe = match recipes::of(&self.schema.name).into_iter().find(is_usable) {
            None => return Ok(Claim::Untraceable),
            Some(Recipe::Harmless) => return Ok(Claim::Overwrites),
            Some(Recipe::Tagged { .. }) => {
                return Ok(Claim::Free(Locator::Tagged(uuid::Uuid::new_v4().simple().to_string())));
            }
            Some(Recipe::Unique(name) | Recipe::Setting(name) | Recipe::Search { arguments: &[(_, name)], .. })
                if is_random(name) =>
            {
                return Ok(Claim::Free(Locator::Named));
            }
            Some(recipe) => recipe,
        };
        Ok(match (self.find(recipe, &fields, "").await, recipe) {
            (Ok(latest), Recipe::Revision) => Claim::Free(Locator::After(latest.as_ref().map_or(0, revision))),
            (Ok(None), _) => Claim::Free(Locator::Named),
            (Ok(Some(_)), Recipe::Setting(_)) => Claim::Overwrites,
            (Ok(Some(state)), _) => Claim::Taken(state),
            // A role that may create and not look can still create.
            (Err(Error::Refused(_)), _) => Claim::Untraceable,
            (Err(other), _) => return Err(other),
        })
    }

    /// The object that the create with this locator made, if it made one.
    pub(crate) async fn locate(&self, locator: &Locator) -> Result<Option<State>, Error> {
        let fields = self.fields().await;
        let is_tagged = matches!(locator, Locator::Tagged(_));
        let fits = |recipe: &Recipe| matches!(recipe, Recipe::Tagged { .. }) == is_tagged && applies(recipe, &fields);
        let recipe = recipes::of(&self.schema.name).into_iter().find(fits);
        let recipe = recipe.ok_or_else(|| Error::Malformed(format!("this purlin cannot search by `{locator}`")))?;
        match locator {
            Locator::Named => self.find(recipe, &fields, "").await,
            Locator::Tagged(token) => self.find(recipe, &fields, token).await,
            Locator::After(before) => {
                let latest = self.find(recipe, &fields, "").await?;
                let Some(latest) = latest.filter(|latest| revision(latest) > *before) else { return Ok(None) };
                // Something else may have added a revision since, but not with these containers.
                let plan = self.host.plan(self.schema, &latest, self.config).await?;
                Ok(plan.replaces.is_empty().then_some(latest))
            }
        }
    }

    /// The configuration, with what ARNs need beside it.
    async fn fields(&self) -> Value {
        let mut fields = self.config.clone();
        let account = self.aws.account(self.host).await;
        fields.insert("account", account.id.as_str().into());
        fields.insert("partition", account.partition.as_str().into());
        if fields.get("region").is_null() {
            fields.insert("region", account.region.as_str().into());
        }
        fields
    }

    async fn find(&self, recipe: Recipe, fields: &Value, token: &str) -> Result<Option<State>, Error> {
        let found = async {
            let Some(id) = self.import_id(recipe, fields, token).await? else { return Ok(None) };
            let id = self.config.get("region").as_str().map_or_else(|| id.clone(), |region| format!("{id}@{region}"));
            self.host.import(self.schema, &id).await
        };
        found.await.or_else(|error| if mentions(&error, &ABSENT) { Ok(None) } else { Err(error) })
    }

    async fn import_id(&self, recipe: Recipe, fields: &Value, token: &str) -> Result<Option<String>, Error> {
        let (source, arguments, attribute) = match recipe {
            Recipe::Unique(template) | Recipe::Setting(template) => return Ok(render(template, fields)),
            Recipe::Harmless => return Ok(None),
            Recipe::Search { source, arguments, id } => (source, arguments, id),
            Recipe::Revision => ("aws_ecs_task_definition", &[("task_definition", "{family}")][..], "arn"),
            Recipe::Tagged { source, ids } => (source, &[][..], ids),
        };
        let schema = self.host.catalogue().schema(Kind::DataSource, source)?;
        let mut query = schema.root.blank();
        query.insert("region", self.config.get("region").clone());
        for (name, template) in arguments {
            let text = render(template, fields).unwrap_or_default();
            let is_number = schema.field(name).is_some_and(|field| field.ty == Type::Number);
            query.insert(name, Number::parse(&text).filter(|_| is_number).map_or(Value::String(text), Value::Number));
        }
        if !token.is_empty() {
            filter_by_token(&mut query, &schema, token);
        }
        let found = self.host.look_up(&schema, &query).await?;
        let ids = found.get(attribute);
        Ok(ids.elements().first().unwrap_or(ids).as_str().map(str::to_owned))
    }
}

fn applies(recipe: &Recipe, fields: &Value) -> bool {
    match recipe {
        Recipe::Unique(template) | Recipe::Setting(template) => render(template, fields).is_some(),
        Recipe::Search { arguments, .. } => arguments.iter().all(|(_, template)| render(template, fields).is_some()),
        Recipe::Tagged { .. } | Recipe::Revision | Recipe::Harmless => true,
    }
}

fn filter_by_token(query: &mut Value, schema: &Schema, token: &str) {
    if schema.field("filter").is_some() {
        let name = Value::String(format!("tag:{TOKEN_TAG}"));
        query.insert("filter", Value::List(vec![[("name", name), ("values", Value::List(vec![token.into()]))].into()]));
    } else {
        query.insert("tags", [(TOKEN_TAG, token.into())].into());
    }
    // Unless told otherwise, the search for instances sees only running ones.
    let states = ["pending", "running", "stopped", "stopping"].map(Value::from);
    query.insert("instance_state_names", Value::List(states.into()));
}

fn revision(state: &State) -> u64 {
    let Value::Number(revision) = state.value.get("revision") else { return 0 };
    revision.as_i64().unwrap_or_default().unsigned_abs()
}

/// Adds the locator's token, if it has one, to the tags of a create.
pub(crate) fn tag(config: &mut Value, locator: Option<&str>) {
    if let Some(Ok(Locator::Tagged(token))) = locator.map(str::parse) {
        let mut tags = config.get("tags").clone();
        tags.insert(TOKEN_TAG, Value::String(token));
        config.insert("tags", tags);
    }
}

/// Takes the token out of a new object's state. The provider is told to ignore the tag, so it never comes back.
pub(crate) fn untag(state: &mut Value) {
    let Value::Map(fields) = state else { return };
    for (name, tags) in fields.iter_mut().filter(|(name, _)| ["tags", "tags_all"].contains(&name.as_str())) {
        if let Value::Map(entries) = tags
            && entries.remove(TOKEN_TAG).is_some()
            && entries.is_empty()
            && name == "tags"
        {
            *tags = Value::Null;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn journalled_locators_keep_their_meaning() {
        let stored =
            [("name", Locator::Named), ("tag:ab", Locator::Tagged("ab".into())), ("after:3", Locator::After(3))];
        for (text, locator) in stored {
            assert_eq!((text.parse(), locator.to_string()), (Ok(locator), text.to_owned()));
        }
        assert!("after:x".parse::<Locator>().is_err());
    }
}
