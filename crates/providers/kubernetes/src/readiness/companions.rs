//! The kinds whose readiness also rests on objects of another kind.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value as Json;

use super::{Verdict, text};
use crate::cluster::{Kind, Listing};
use crate::manifest::{self, group_kind, items};

/// How long an object that ought to appear is waited for.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Companion {
    /// A Service has no address that is not ready.
    Endpoints,
    /// An Ingress leads to Services that exist.
    Backends,
    /// A claim is not bound until a pod uses it, if its class says so.
    StorageClass,
}

impl Companion {
    pub(super) fn of(object: &Json) -> Option<Self> {
        let spec = &object["spec"];
        let has_pods = || spec["selector"].is_object() && spec["clusterIP"] != "None" && spec["type"] != "ExternalName";
        match group_kind(object) {
            ("", "Service") if has_pods() => Some(Self::Endpoints),
            ("networking.k8s.io" | "extensions", "Ingress") => Some(Self::Backends),
            ("", "PersistentVolumeClaim") => Some(Self::StorageClass),
            _ => None,
        }
    }

    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Endpoints => Kind::new("v1", "Endpoints", "endpoints", true),
            Self::Backends => Kind::new("v1", "Service", "services", true),
            Self::StorageClass => Kind::new("storage.k8s.io/v1", "StorageClass", "storageclasses", false),
        }
    }

    /// What becomes of the verdict on the object's `own` status. Companions that the user may not list change nothing.
    pub(super) fn judge(self, object: &Json, own: Verdict, listing: &Listing, waited: Duration) -> Verdict {
        let waiting = |reason: &str| Verdict::Waiting(reason.to_owned());
        match (self, listing) {
            (Self::StorageClass, Listing::Current(classes)) => {
                let class = classes.get(text(&object["spec"]["storageClassName"]));
                let is_lazy = class.is_some_and(|class| class["volumeBindingMode"] == "WaitForFirstConsumer");
                if is_lazy { Verdict::Ready } else { own }
            }
            (Self::StorageClass, _) | (_, Listing::Unavailable) => own,
            _ if own != Verdict::Ready => own,
            (_, Listing::Loading) => waiting("what it leads to is not known yet"),
            (Self::Endpoints, Listing::Current(all)) => match all.get(manifest::name(object)) {
                None if waited < GRACE => waiting("it has no endpoints yet"),
                None => own,
                Some(endpoints) => {
                    let count = |key| items(&endpoints["subsets"]).flat_map(|subset| items(&subset[key])).count();
                    match (count("addresses"), count("notReadyAddresses")) {
                        (_, 0) => own,
                        (ready, unready) => waiting(&format!("{ready} of {} endpoints are ready", ready + unready)),
                    }
                }
            },
            (Self::Backends, _) => {
                self.remark(object, listing).filter(|_| waited < GRACE).map_or(own, Verdict::Waiting)
            }
        }
    }

    /// What is amiss with an object that counts as ready all the same.
    pub(super) fn remark(self, object: &Json, listing: &Listing) -> Option<String> {
        let (Self::Backends, Listing::Current(services)) = (self, listing) else { return None };
        let spec = &object["spec"];
        let paths = items(&spec["rules"]).flat_map(|rule| items(&rule["http"]["paths"]));
        let backends = paths.map(|path| &path["backend"]).chain([&spec["defaultBackend"]]);
        let names = backends.filter_map(|backend| backend["service"]["name"].as_str());
        let missing: BTreeSet<_> = names.filter(|name| !services.contains_key(*name)).collect();
        let missing = Vec::from_iter(missing).join("`, `");
        (!missing.is_empty()).then(|| format!("the Ingress leads to `{missing}`, and there is no such Service"))
    }
}
