//! Random programs, and random edits of them.

use fastrand::Rng;
use purlin_model::{Alias, ResourceKind, Snapshot, Status, Urn, Value};

use crate::kit::*;

/// One resource, with few enough choices that edits often collide, reverse and repeat.
#[derive(Clone, Debug)]
pub(super) struct Sketch {
    name: String,
    protect: bool,
    earlier_urns: Vec<Urn>,
    form: Form,
    fixed_name: Option<u8>,
    zone: u8,
    size: u8,
    links: Vec<(Tie, String)>,
    traits: Vec<Trait>,
}

#[derive(Clone, Debug, PartialEq)]
enum Form {
    Named,
    Blind,
    Component,
    Provider,
    Read(String),
    Import(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tie {
    Within,
    Cascade,
    Link,
    After,
    Parent,
    Provider,
    ReplaceWith,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trait {
    DeleteFirst,
    Retain,
    Secret,
    IgnoreSize,
    ReplaceOnSize,
}

pub(super) const FOREIGN: [&str; 2] = ["home/foreign-0", "home/foreign-1"];
const TIES: [Tie; 8] =
    [Tie::Within, Tie::Within, Tie::Cascade, Tie::Link, Tie::After, Tie::Parent, Tie::Provider, Tie::ReplaceWith];
const TRAITS: [Trait; 6] =
    [Trait::DeleteFirst, Trait::DeleteFirst, Trait::Retain, Trait::Secret, Trait::IgnoreSize, Trait::ReplaceOnSize];

/// A program: each resource refers only to those before it.
#[derive(Clone, Debug, Default)]
pub(super) struct Design(pub Vec<Sketch>);

impl Design {
    pub(super) fn edit(&mut self, rng: &mut Rng, state: &Snapshot) {
        let place = rng.usize(..self.0.len().max(1));
        match rng.u8(..16) {
            _ if self.0.is_empty() => self.add(rng),
            0..=2 => self.add(rng),
            3 | 4 => _ = self.0.remove(place),
            5 => self.rename(place, rng, state),
            6 => {
                let moved = self.0.remove(place);
                self.0.insert(rng.usize(..=self.0.len()), moved);
                self.tie(place, rng);
            }
            7 | 8 => self.tie(place, rng),
            _ => self.0[place].mutate(rng, state),
        }
        self.drop_impossible_links();
    }

    pub(super) fn add(&mut self, rng: &mut Rng) {
        let Some(name) = self.unused_name(rng) else { return };
        let form = match rng.u8(..10) {
            0 => Form::Component,
            1 => Form::Provider,
            2 => Form::Blind,
            _ => Form::Named,
        };
        let traits = TRAITS.into_iter().filter(|_| rng.u8(..10) == 0).collect();
        let (protect, fixed_name) = (rng.u8(..12) == 0, (rng.u8(..4) == 0).then(|| rng.u8(..6)));
        self.0.push(Sketch {
            name,
            protect,
            earlier_urns: Vec::new(),
            form,
            fixed_name,
            zone: 0,
            size: 0,
            links: Vec::new(),
            traits,
        });
        (0..rng.u8(..4)).for_each(|_| self.tie(self.0.len() - 1, rng));
        self.drop_impossible_links();
    }

    fn unused_name(&self, rng: &mut Rng) -> Option<String> {
        let unused = ('a'..='j').map(String::from).filter(|name| self.0.iter().all(|sketch| sketch.name != *name));
        rng.choice(unused.collect::<Vec<_>>())
    }

    fn rename(&mut self, place: usize, rng: &mut Rng, state: &Snapshot) {
        let Some(new) = self.unused_name(rng) else { return };
        let old = std::mem::replace(&mut self.0[place].name, new.clone());
        if rng.u8(..4) > 0 {
            self.0[place].earlier_urns =
                state.resources.iter().map(|entry| entry.urn.clone()).filter(|urn| urn.name() == old).collect();
        }
        let links = self.0.iter_mut().flat_map(|sketch| &mut sketch.links);
        links.filter(|(_, other)| *other == old).for_each(|(_, other)| other.clone_from(&new));
    }

    fn tie(&mut self, place: usize, rng: &mut Rng) {
        let tie = rng.choice(TIES).unwrap();
        let other = rng.choice(&self.0[..place]).map(|other| other.name.clone());
        let holds = |tie| matches!(tie, Tie::Within | Tie::Cascade);
        self.0[place].links.retain(|(known, _)| *known != tie && !(holds(*known) && holds(tie)));
        self.0[place].links.extend(other.map(|other| (tie, other)));
    }

    fn drop_impossible_links(&mut self) {
        for place in 0..self.0.len() {
            let (earlier, rest) = self.0.split_at_mut(place);
            let is_object = |form: &Form| matches!(form, Form::Named | Form::Blind);
            let own = rest[0].form.clone();
            rest[0].links.retain(|(tie, other)| {
                earlier.iter().find(|sketch| sketch.name == *other).is_some_and(|other| match tie {
                    Tie::Within | Tie::Cascade => is_object(&own) && is_object(&other.form),
                    Tie::Link => other.form != Form::Component && other.form != Form::Provider,
                    Tie::Provider => other.form == Form::Provider && (is_object(&own) || own == Form::Component),
                    // A child would inherit a `deletedWith` that is not true of it.
                    Tie::Parent => other.links.iter().all(|(tie, _)| *tie != Tie::Cascade),
                    Tie::After | Tie::ReplaceWith => true,
                })
            });
        }
    }

    pub(super) fn script(&self) -> Script {
        script(self.0.iter().map(Sketch::declare))
    }
}

impl Sketch {
    pub(super) fn lifts_protection_of(&self, urn: &Urn) -> bool {
        let protects = self.protect && !matches!(self.form, Form::Read(_));
        !protects && (self.name == urn.name() || self.earlier_urns.contains(urn))
    }

    fn mutate(&mut self, rng: &mut Rng, state: &Snapshot) {
        match rng.u8(..12) {
            0..=3 => self.zone = rng.u8(..3),
            4 | 5 => self.size = rng.u8(..3),
            6 => self.fixed_name = rng.bool().then(|| rng.u8(..6)),
            7 => self.protect = !self.protect,
            8 => self.traits = TRAITS.into_iter().filter(|_| rng.u8(..4) == 0).collect(),
            9 => self.links.clear(),
            _ => {
                let owned = state
                    .resources
                    .iter()
                    .filter(|entry| entry.kind == ResourceKind::Managed && entry.status == Status::Live);
                let free_standing =
                    owned.filter(|entry| !entry.inputs.contains_key("within")).filter_map(|entry| entry.id.as_deref());
                let ids: Vec<_> = free_standing.filter(|id| id.starts_with("home/")).chain(FOREIGN).collect();
                let id = rng.choice(ids).unwrap().to_owned();
                self.form = rng
                    .choice([Form::Named, Form::Blind, Form::Component, Form::Read(id.clone()), Form::Import(id)])
                    .unwrap();
            }
        }
    }

    fn declare(&self) -> Declaration {
        let object = resource(&self.name).set("zone", i32::from(self.zone));
        let mut declared = match &self.form {
            Form::Named => self
                .fixed_name
                .map_or(object.clone(), |name| object.set("name", format!("fixed-{name}")).set("exclusive", true)),
            Form::Blind => object.of_type(BLIND),
            Form::Component => resource(&self.name).of_kind(purlin_model::RegistrationKind::Component),
            Form::Provider => provider(&self.name, ["home", "east", "west"][usize::from(self.zone)]),
            Form::Read(id) => resource(&self.name).reading(id.as_str()),
            Form::Import(id) => object.with(|options| options.import = Some(id.clone())),
        };
        for (tie, other) in &self.links {
            declared = match tie {
                Tie::Within => declared.within(other),
                Tie::Cascade => declared.deleted_with(other),
                Tie::Link => declared.using("link", other),
                Tie::After => declared.after(other),
                Tie::Parent => declared.child_of(other),
                Tie::Provider => declared.served_by(other),
                Tie::ReplaceWith => declared.replaced_with(other),
            };
        }
        let has = |wanted| self.traits.contains(&wanted);
        let size_if = |wanted| has(wanted).then(|| "size".parse().unwrap()).into_iter().collect();
        let size = Value::from(format!("size-{}", self.size)).secret_if(has(Trait::Secret));
        declared.set("size", size).protected(self.protect).with(|options| {
            options.aliases = self.earlier_urns.iter().cloned().map(Alias::Urn).collect();
            options.delete_before_replace = has(Trait::DeleteFirst).then_some(true);
            options.retain_on_delete = Some(has(Trait::Retain));
            (options.ignore_changes, options.replace_on_changes) =
                (size_if(Trait::IgnoreSize), size_if(Trait::ReplaceOnSize));
        })
    }
}

/// One line for a history.
impl std::fmt::Display for Sketch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, protect, earlier_urns, form, fixed_name, zone, size, links, traits } = self;
        write!(
            f,
            "{name} {form:?} name={fixed_name:?} zone={zone} size={size} protect={protect} {links:?} {traits:?} {earlier_urns:?}"
        )
    }
}
