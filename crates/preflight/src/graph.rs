//! The resources that a program has declared so far, for rules that look beyond one.
//!
//! Ids are unknown in a first preview, so resources are related by where their inputs come from.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use purlin_model::{ResourceKind, ResourceState, TypeToken, Urn};

use crate::node::Node;
use crate::rule::Kind;

#[derive(Default)]
pub(crate) struct Graph {
    resources: HashMap<Urn, Arc<ResourceState>>,
    users: HashMap<Urn, BTreeSet<Urn>>,
}

impl Graph {
    pub(crate) fn insert(&mut self, resource: Arc<ResourceState>) {
        for source in resource.property_dependencies.values().flatten() {
            self.users.entry(source.clone()).or_default().insert(resource.urn.clone());
        }
        self.resources.insert(resource.urn.clone(), resource);
    }

    pub(crate) fn view<'a>(&'a self, state: &'a ResourceState) -> Resource<'a> {
        Resource { graph: self, state }
    }

    fn of_type<'a>(&'a self, urns: impl Iterator<Item = &'a Urn>, wanted: &str) -> Vec<Resource<'a>> {
        let states = urns.filter(|urn| Kind::of(urn).is(wanted)).filter_map(|urn| self.resources.get(urn));
        states.filter(|state| state.kind == ResourceKind::Managed).map(|state| self.view(state)).collect()
    }
}

/// A resource's inputs, and the way to the resources around it.
#[derive(Clone, Copy)]
pub(crate) struct Resource<'a> {
    graph: &'a Graph,
    state: &'a ResourceState,
}

impl<'a> Resource<'a> {
    pub(crate) fn name(&self) -> &'a str {
        self.state.urn.name()
    }

    pub(crate) fn token(&self) -> TypeToken {
        self.state.urn.token()
    }

    pub(crate) fn is_type(&self, wanted: &str) -> bool {
        Kind::of(&self.state.urn).is(wanted)
    }

    pub(crate) fn inputs(&self) -> Node<'a> {
        Node::inputs(self.state)
    }

    /// The input at a dotted path of keys.
    pub(crate) fn at(&self, keys: &str) -> Node<'a> {
        self.inputs().at(keys)
    }

    fn origins(&self, key: &str) -> &'a [Urn] {
        self.state.property_dependencies.get(key).map_or(&[], Vec::as_slice)
    }

    /// The resources of a type that the top-level input `key` comes from.
    pub(crate) fn sources(&self, key: &str, wanted: &str) -> Vec<Self> {
        self.graph.of_type(self.origins(key).iter(), wanted)
    }

    /// The resource of a type that `key` comes from, if there is no doubt which.
    pub(crate) fn source(&self, key: &str, wanted: &str) -> Option<Self> {
        let mut of_type = self.origins(key).iter().filter(|urn| Kind::of(urn).is(wanted));
        let only = of_type.next().filter(|_| of_type.next().is_none())?;
        self.graph.of_type([only].into_iter(), wanted).pop()
    }

    /// The resources of a type whose input `key` comes from this one and from no other of its type.
    pub(crate) fn users(&self, key: &str, wanted: &str) -> Vec<Self> {
        let users = self.graph.of_type(self.graph.users.get(&self.state.urn).into_iter().flatten(), wanted);
        let alike = |urn: &&Urn| urn.type_name() == self.state.urn.type_name();
        users.into_iter().filter(|user| user.origins(key).iter().filter(alike).eq([&self.state.urn])).collect()
    }

    /// The other resources of a type whose `key` comes from the same `owner`, and is not known to differ.
    pub(crate) fn siblings(&self, key: &str, owner: &str, wanted: &str) -> Vec<Self> {
        let all = self.source(key, owner).map(|owner| owner.users(key, wanted)).unwrap_or_default();
        all.into_iter()
            .filter(|other| other.state.urn != self.state.urn && !other.at(key).differs_from(&self.at(key)))
            .collect()
    }
}
