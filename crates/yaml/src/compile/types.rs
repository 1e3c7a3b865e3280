//! The types that a program uses, each looked up once.

use std::collections::HashMap;

use purlin_model::{Diagnostic, PackageSpec, Result, Segment, TypeToken, nearest};
use purlin_project::document::{Node, Position};

use super::MOST_PROBLEMS;
use crate::YamlProgram;
use crate::plan::{Access, Item, ItemId, Type, Work};
use crate::schema::{self, Role};

/// The options that choose a package, and so cannot be expressions.
pub(super) const PACKAGE_OPTIONS: [&str; 2] = ["version", "pluginDownloadURL"];

pub(super) struct Types<'a> {
    program: &'a YamlProgram,
    /// The project's `packages`.
    pinned: HashMap<&'a str, &'a str>,
    ids: HashMap<(Role, &'a str, [Option<&'a str>; 2]), usize>,
    written: Vec<Written>,
    uses: Vec<OutputUse<'a>>,
}

struct Written {
    role: Role,
    token: TypeToken,
    package: PackageSpec,
    position: Position,
}

/// A `${item.key}`, to be checked once the item's type is known.
struct OutputUse<'a> {
    item: ItemId,
    key: String,
    source: &'a str,
    position: Position,
}

impl<'a> Types<'a> {
    pub(super) fn new(program: &'a YamlProgram) -> Result<Self> {
        Ok(Self {
            program,
            pinned: pinned_versions(program)?,
            ids: HashMap::new(),
            written: Vec::new(),
            uses: Vec::new(),
        })
    }

    /// The index that the type will have in the plan. The first of `options` to choose a version does.
    pub(super) fn intern(
        &mut self,
        role: Role,
        token: &'a str,
        position: Position,
        options: &[Option<&'a Node>],
    ) -> Result<usize> {
        let document = &self.program.document;
        let option = |key| match options.iter().flatten().find_map(|options| options.get(key)) {
            Some(node) if node.text().is_none_or(|text| text.contains("${")) => {
                Err(document.error(node.position, format!("option `{key}` must be plain text, with no expression")))
            }
            node => Ok(node.and_then(Node::text)),
        };
        let [version, download_url] = [option(PACKAGE_OPTIONS[0])?, option(PACKAGE_OPTIONS[1])?];
        if let Some(id) = self.ids.get(&(role, token, [version, download_url])) {
            return Ok(*id);
        }
        let parsed = schema::parse(token).map_err(|error| error.at(document.locate(position)))?;
        let name = schema::package_of(&parsed);
        let package = PackageSpec {
            version: version
                .or(self.pinned.get(name).copied())
                .map(|version| version.trim_start_matches('v').to_owned()),
            download_url: download_url.map(str::to_owned),
            ..PackageSpec::named(name)
        };
        self.ids.insert((role, token, [version, download_url]), self.written.len());
        self.written.push(Written { role, token: parsed, package, position });
        Ok(self.written.len() - 1)
    }

    pub(super) fn note_use(&mut self, item: ItemId, access: &Access<'a>) {
        if let Some(Segment::Key(key)) = access.path.first() {
            self.uses.push(OutputUse { item, key: key.clone(), source: access.source, position: access.position });
        }
    }

    /// Looks each type up, and checks the outputs that the program uses against it.
    pub(super) async fn resolve(self, items: &[Item<'_>]) -> Result<Vec<Type>> {
        let (mut types, mut problems) = (Vec::new(), Vec::new());
        for Written { role, token, package, position } in &self.written {
            let is_specific = package.version.is_some() || package.download_url.is_some();
            match schema::resolve(self.program.schemas.as_deref(), package, *role, token).await {
                Ok(member) => types.push(Type { member, package: is_specific.then(|| package.clone()) }),
                Err(problem) if problems.iter().any(|known: &Diagnostic| known.message == problem.message) => {}
                Err(problem) => problems.push(problem.at(self.program.document.locate(*position))),
            }
        }
        Diagnostic::fail_on(problems)?;
        Diagnostic::fail_on(self.uses.iter().filter_map(|used| self.check(used, items, &types)).take(MOST_PROBLEMS))?;
        Ok(types)
    }

    fn check(&self, used: &OutputUse, items: &[Item], types: &[Type]) -> Option<Diagnostic> {
        let (call, implicit): (_, &[&str]) = match &items[used.item].work {
            Work::Resource(resource) => (&resource.call, &["id", "urn"]),
            Work::Invoke(call) => (&**call, &[]),
            Work::Value(value) => match value.whole_item().map(|id| &items[id].work) {
                Some(Work::Invoke(call)) => (&**call, &[]),
                _ => return None,
            },
        };
        let member = &types[call.type_id].member;
        let known = member.outputs.as_ref()?.iter().map(String::as_str).chain(implicit.iter().copied());
        if known.clone().any(|name| name == used.key) {
            return None;
        }
        let help = match nearest(&used.key, known.clone()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!("it has `{}`", known.collect::<Vec<_>>().join("`, `")),
        };
        let document = &self.program.document;
        let position = document.find(used.position, used.source);
        Some(document.error(position, format!("`{}` has no output `{}`", member.token, used.key)).with_help(help))
    }
}

/// The versions in the project's `packages`, written as `name: 1.2.3`, `name: name@1.2.3` or a map.
fn pinned_versions(program: &YamlProgram) -> Result<HashMap<&str, &str>> {
    let document = program.project.document();
    let packages =
        document.root().get("packages").map(|packages| document.entries(packages, "`packages`")).transpose()?;
    let mut pinned = HashMap::new();
    for entry in packages.unwrap_or_default() {
        let (name, node) = (&*entry.key, &entry.value);
        let is_version = |text: &str| text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
        let (source, version) = match node.text() {
            Some(text) if is_version(text) => (name, Some(text)),
            Some(text) => text.split_once('@').map_or((text, None), |(source, version)| (source, Some(version))),
            None => (document.text_at(node, "source")?.unwrap_or(name), document.text_at(node, "version")?),
        };
        let has_more = node
            .entries()
            .is_some_and(|fields| fields.iter().any(|field| !matches!(&*field.key, "source" | "version")));
        // The plugin host finds a package that is in a folder by itself.
        let is_local = source.starts_with(['.', '/']);
        if (source != name && !is_local) || has_more {
            return Err(document
                .error(
                    entry.position,
                    format!("package `{name}` has a source or parameters of its own, which a YAML program cannot use"),
                )
                .with_help(
                    "name a plugin and its version or folder, or use this package from a program in another language",
                ));
        }
        pinned.extend(version.map(|version| (name, version)));
    }
    Ok(pinned)
}
