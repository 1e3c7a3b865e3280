//! The simulated cloud: its data, and the one entry point that answers a request.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::{ArmError, Outcome};
use super::faults::Effect;
use super::id::Id;
use super::json::Json;
use super::message::{Reply, Request};
use super::record::{Embed, Record};
use super::store::Store;
use super::{arm, blob, login, types};
use crate::kubernetes::Link;

/// What a test may tune. A restart brings back the defaults.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// The most items in one page of a list.
    pub page_size: usize,
    /// How long a long-running operation takes. At zero it is over by the first poll.
    pub operation_millis: u32,
    /// The most virtual machine cores in one subscription and location.
    pub core_quota: Option<u32>,
    /// How long a network interface cannot be deleted after a machine that used it failed to be created.
    pub nic_reservation_millis: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { page_size: 100, operation_millis: 0, core_quota: None, nic_reservation_millis: 0 }
    }
}

/// Which service a path belongs to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Service {
    Login,
    Blob,
    Website,
    Vault,
    Arm,
}

impl Service {
    pub(super) fn of(path: &str) -> Self {
        match path.split('/').nth(1) {
            Some("blob") => Self::Blob,
            Some("web") => Self::Website,
            Some("vault") => Self::Vault,
            _ if login::serves(path) => Self::Login,
            _ => Self::Arm,
        }
    }

    pub(super) fn refuse(self, error: &ArmError) -> Reply {
        match self {
            Self::Blob | Self::Website => blob::error_reply(error),
            Self::Login | Self::Vault | Self::Arm => error.reply(),
        }
    }
}

pub(super) struct Cloud {
    pub store: Store,
    pub settings: Settings,
    pub endpoint: String,
    /// When the request in hand arrived.
    pub now: Timestamp,
    /// The operations that are still running.
    pub running: BTreeSet<String>,
    /// Gives AKS clusters their control planes. A simulator inside another process has none.
    pub clusters: Option<Link>,
    /// Set if the reply to the request in hand holds a kubeconfig, which must work when the client has it.
    pub to_open: Option<Link>,
}

impl Cloud {
    pub(super) fn new(store: Store, endpoint: String, clusters: Option<Link>) -> Self {
        let mut cloud = Self {
            store,
            settings: Settings::default(),
            endpoint,
            now: Timestamp::now(),
            running: BTreeSet::new(),
            clusters,
            to_open: None,
        };
        arm::resume(&mut cloud);
        cloud
    }

    /// Answers a request. One that is refused changes nothing.
    pub(super) fn answer(&mut self, request: &Request, effect: Option<&Effect>) -> Reply {
        let service = Service::of(&request.path);
        let outcome = self.catch_up().and_then(|()| match service {
            Service::Login => Ok(login::answer(self, request)),
            Service::Blob => blob::answer(self, request),
            Service::Website => blob::website(self, request),
            Service::Vault => types::vault_data_plane(self, request),
            Service::Arm => arm::answer(self, request, effect),
        });
        outcome.and_then(|reply| self.commit().map(|()| reply)).unwrap_or_else(|error| {
            self.store.roll_back();
            service.refuse(&error)
        })
    }

    /// Moves the clock on, and ends the operations that are due.
    pub(super) fn catch_up(&mut self) -> Outcome {
        self.now = Timestamp::now();
        arm::settle(self);
        self.commit()
    }

    fn commit(&mut self) -> Outcome {
        self.store.commit().map_err(|error| {
            arm::resume(self);
            ArmError::new(507, "SandboxStorageFailed", format!("The sandbox cannot save its data: {error}"))
        })
    }

    pub(super) fn after(&self, millis: u32) -> Timestamp {
        self.now.checked_add(SignedDuration::from_millis(millis.into())).unwrap_or(Timestamp::MAX)
    }

    pub(super) fn get(&self, id: &Id) -> Option<&Record> {
        self.store.resources.get(&id.key())
    }

    pub(super) fn put(&mut self, record: Record) {
        self.store.resources.put(record.id.key(), record);
    }

    /// Changes a resource, if it exists.
    pub(super) fn edit(&mut self, id: &Id, change: impl FnOnce(&mut Record)) {
        if let Some(mut record) = self.get(id).cloned() {
            change(&mut record);
            self.put(record);
        }
    }

    /// Everything beneath `scope`, at any depth.
    pub(super) fn beneath<'a>(&'a self, scope: &Id) -> impl Iterator<Item = &'a Record> + use<'a> {
        self.store.resources.under(&format!("{}/", scope.key())).map(|(_, record)| record)
    }

    /// The resources of one type beneath `scope`.
    pub(super) fn of_type<'a>(
        &'a self,
        scope: &Id,
        resource_type: &'a str,
    ) -> impl Iterator<Item = &'a Record> + use<'a> {
        self.beneath(scope)
            .filter(|record| record.body["type"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(resource_type)))
    }

    /// The resource with this name in any group, for the types whose names are global.
    pub(super) fn named<'a>(&'a self, resource_type: &'a str, name: &str) -> Option<&'a Record> {
        self.of_type(&Id::new(""), resource_type).find(|record| record.id.name().eq_ignore_ascii_case(name))
    }

    /// What a GET returns.
    pub(super) fn view(&self, record: &Record) -> Value {
        let mut body = record.body.clone();
        let children = |key: &str| {
            let list = record.id.join(key);
            let mut children: Vec<_> =
                self.beneath(&list).filter(|child| child.id.parent().as_ref() == Some(&record.id)).collect();
            children.sort_by_key(|child| (child.created, child.private["position"].as_u64()));
            children.into_iter()
        };
        let profile = |pool: &Record| {
            let mut profile = json!({"name": pool.id.name()});
            profile.merge(pool.body["properties"].clone());
            profile
        };
        for embed in &record.embeds {
            let items: Value = match embed {
                Embed::Whole(key) => children(key).map(|child| self.view(child)).collect(),
                Embed::AgentPools => children("agentPools").map(profile).collect(),
            };
            body.set(&format!("properties.{}", embed.list()), items);
        }
        body
    }
}
