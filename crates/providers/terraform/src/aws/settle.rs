//! Creates that settle themselves: a look before the create, and a search after one whose outcome was lost.

use std::fmt;
use std::str::FromStr;

use super::import_id::{ImportId, render};
use super::recipes::{self, Recipe};
use super::{Aws, identity, mentions};
use crate::host::{Error, Host, Kind, Number, Schema, State, Type, Value};

/// The tag whose value is the token of the create that made an object.
pub(super) const TOKEN_TAG: &str = "purlin:create";

/// How the provider's importers and data sources say that there is no such object.
const ABSENT: [&str; 10] = [
    "No association found",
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
pub(crate) struct Locator {
    by: By,
    /// Equal for two creates only if they would make the same object, and must not.
    token: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum By {
    /// The inputs name the object.
    Name,
    /// The inputs hold the identity that the provider declares for the type.
    Identity,
    /// The object has the token in a tag.
    Tag,
    /// The object is a later revision than this one.
    RevisionAfter(u64),
}

impl Locator {
    fn fresh(by: By) -> Self {
        Self { by, token: uuid::Uuid::new_v4().simple().to_string() }
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.by {
            By::Name => write!(f, "name:{}", self.token),
            By::Identity => write!(f, "identity:{}", self.token),
            By::Tag => write!(f, "tag:{}", self.token),
            By::RevisionAfter(revision) => write!(f, "after-{revision}:{}", self.token),
        }
    }
}

impl FromStr for Locator {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (how, token) = text.split_once(':').ok_or_else(|| unusable(text))?;
        let by = match how {
            "name" => Some(By::Name),
            "identity" => Some(By::Identity),
            "tag" => Some(By::Tag),
            _ => how.strip_prefix("after-").and_then(|revision| revision.parse().ok()).map(By::RevisionAfter),
        };
        Ok(Self { by: by.ok_or_else(|| unusable(text))?, token: token.to_owned() })
    }
}

fn unusable(locator: impl fmt::Display) -> Error {
    Error::Malformed(format!("this purlin cannot search by `{locator}`"))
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
        let Some(recipe) = recipes::of(&self.schema.name).into_iter().find(is_usable) else {
            return self.claim_by_identity().await;
        };
        let found = match recipe {
            Recipe::Harmless => return Ok(Claim::Overwrites),
            Recipe::Tagged { .. } => return Ok(Claim::Free(Locator::fresh(By::Tag))),
            Recipe::Unique(ImportId::Template(name))
            | Recipe::Setting(ImportId::Template(name))
            | Recipe::Search { arguments: &[(_, name)], .. }
                if is_random(name) =>
            {
                Ok(None)
            }
            _ => self.find(recipe, &fields, "").await,
        };
        claim_from(found, |found| match (found, recipe) {
            (latest, Recipe::Revision) => {
                Claim::Free(Locator::fresh(By::RevisionAfter(latest.as_ref().map_or(0, revision))))
            }
            (None, Recipe::Setting(_)) => Claim::Free(Locator::fresh(By::Name)),
            (None, _) => Claim::Free(Locator { by: By::Name, token: self.name_digest(&fields) }),
            (Some(_), Recipe::Setting(_)) => Claim::Overwrites,
            (Some(state), _) => Claim::Taken(state),
        })
    }

    /// Whether such a create fails on an object that exists, or overwrites it, is left to the provider.
    async fn claim_by_identity(&self) -> Result<Claim, Error> {
        let Some((shape, identity)) = self.identity().await? else { return Ok(Claim::Untraceable) };
        let found = unless_absent(self.host.import_identity(self.schema, shape, &identity).await);
        claim_from(
            found,
            |found| if found.is_some() { Claim::Overwrites } else { Claim::Free(Locator::fresh(By::Identity)) },
        )
    }

    /// The object's identity and its schema, if the configuration has every part that is needed.
    async fn identity(&self) -> Result<Option<(&Schema, Value)>, Error> {
        let shapes = self.aws.identities.get_or_try_init(|| self.host.identity_schemas()).await?;
        let Some(shape) = shapes.get(&self.schema.name) else { return Ok(None) };
        let parts = || shape.root.fields().into_iter().flatten();
        let is_given = |name: &str| {
            !self.config.get(name).is_null()
                && self.schema.field(name).map(|f| &f.ty) == shape.field(name).map(|f| &f.ty)
        };
        let mut needed = parts().filter(|(_, part)| part.required).peekable();
        let follows = needed.peek().is_some() && needed.all(|(name, _)| is_given(name));
        let given =
            parts().filter(|(name, _)| is_given(name)).map(|(name, _)| (name.clone(), self.config.get(name).clone()));
        Ok(follows.then(|| (shape, Value::Map(given.collect()))))
    }

    fn name_digest(&self, fields: &Value) -> String {
        let name = identity::natural_id(&self.schema.name, fields).unwrap_or_default();
        let whole = format!("{} {} {name}", self.schema.name, fields.get("region").as_str().unwrap_or_default());
        hex::encode(&ring::digest::digest(&ring::digest::SHA256, whole.as_bytes()).as_ref()[..16])
    }

    /// The object that the create with this locator made, if it made one.
    pub(crate) async fn locate(&self, locator: &Locator) -> Result<Option<State>, Error> {
        if locator.by == By::Identity {
            let (shape, identity) = self.identity().await?.ok_or_else(|| unusable(locator))?;
            return unless_absent(self.host.import_identity(self.schema, shape, &identity).await);
        }
        let fields = self.fields().await;
        let is_tagged = locator.by == By::Tag;
        let fits = |recipe: &Recipe| matches!(recipe, Recipe::Tagged { .. }) == is_tagged && applies(recipe, &fields);
        let recipe = recipes::of(&self.schema.name).into_iter().find(fits).ok_or_else(|| unusable(locator))?;
        match (self.find(recipe, &fields, if is_tagged { &locator.token } else { "" }).await?, locator.by) {
            (Some(latest), By::RevisionAfter(before)) => {
                // Something else may have added a revision since, but not with these containers.
                let plan = self.host.plan(self.schema, &latest, self.config).await?;
                Ok((revision(&latest) > before && plan.replaces.is_empty()).then_some(latest))
            }
            (found, _) => Ok(found),
        }
    }

    /// The configuration, with what ARNs need beside it.
    async fn fields(&self) -> Value {
        let mut fields = self.config.clone();
        let account = self.aws.account(self.host).await;
        fields.insert("$account", account.id.as_str().into());
        fields.insert("$partition", account.partition.as_str().into());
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
        unless_absent(found.await)
    }

    async fn import_id(&self, recipe: Recipe, fields: &Value, token: &str) -> Result<Option<String>, Error> {
        let (source, arguments, attribute) = match recipe {
            Recipe::Unique(id) | Recipe::Setting(id) => return Ok(id.of(fields)),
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
        match (found.get(attribute), found.get(attribute).elements()) {
            (_, [id]) | (id, []) => Ok(id.as_str().map(str::to_owned)),
            // Adopting any one of them could take over another's object.
            (_, several) => {
                Err(Error::Malformed(format!("{} objects answer to the token of one create", several.len())))
            }
        }
    }
}

fn unless_absent(found: Result<Option<State>, Error>) -> Result<Option<State>, Error> {
    // What was not found may also be a credential or a host, and then nothing is known about the object.
    let is_absent =
        |error: &Error| mentions(error, &ABSENT) && !mentions(error, &["credentials", "request send failed"]);
    found.or_else(|error| if is_absent(&error) { Ok(None) } else { Err(error) })
}

fn claim_from(
    found: Result<Option<State>, Error>,
    decide: impl FnOnce(Option<State>) -> Claim,
) -> Result<Claim, Error> {
    match found {
        // A role that may create and not look can still create.
        Err(Error::Refused(_)) => Ok(Claim::Untraceable),
        other => other.map(decide),
    }
}

fn applies(recipe: &Recipe, fields: &Value) -> bool {
    match recipe {
        Recipe::Unique(id) | Recipe::Setting(id) => id.of(fields).is_some(),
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
    if let Some(Ok(Locator { by: By::Tag, token })) = locator.map(str::parse) {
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
        for (how, by) in
            [("name", By::Name), ("identity", By::Identity), ("tag", By::Tag), ("after-3", By::RevisionAfter(3))]
        {
            let (text, locator) = (format!("{how}:ab"), Locator { by, token: "ab".into() });
            assert_eq!((locator.to_string(), text.parse()), (text.clone(), Ok(locator)));
        }
        assert!("after-x:ab".parse::<Locator>().is_err());
    }
}
