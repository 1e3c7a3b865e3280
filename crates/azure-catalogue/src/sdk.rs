//! Looking up tokens.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Deserialize;

use crate::resource::{Function, Resource};
use crate::store::{Cache, FileId};
use crate::types::{Enum, Object};

/// A major version of Pulumi's `azure-native` SDK. One token has a different API version and shape in each.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Sdk {
    V1,
    V2,
    V3,
}

impl Sdk {
    /// Oldest first.
    pub const ALL: [Self; 3] = [Self::V1, Self::V2, Self::V3];
    /// What a program gets when it names no version.
    pub const LATEST: Self = Self::V3;

    /// The SDK with this major version, if the catalogue covers it.
    pub fn from_major(major: u64) -> Option<Self> {
        Self::ALL.into_iter().find(|sdk| sdk.major() == major)
    }

    pub fn major(self) -> u64 {
        match self {
            Self::V1 => 1,
            Self::V2 => 2,
            Self::V3 => 3,
        }
    }

    /// The names of the namespaces covered, such as `storage`, sorted. Unpacks nothing.
    pub fn namespace_names(self) -> impl Iterator<Item = &'static str> {
        FileId::all(self.folder()).map(FileId::name)
    }

    pub fn namespace(self, name: &str) -> Option<&'static Namespace> {
        FileId::all(self.folder()).find(|file| file.name() == name).map(Namespace::load)
    }

    /// The resource type of a token, plain (`azure-native:storage:StorageAccount`) or versioned
    /// (`azure-native:storage/v20230101:StorageAccount`).
    pub fn resource(self, token: &str) -> Option<&'static Resource> {
        let namespace = self.namespace_of(token)?;
        if let Some(versioned) = namespace.versioned_resources.get(token) {
            return versioned.resolve(token, Self::resource, |base, token, api_version| Resource {
                token,
                api_version,
                ..base.clone()
            });
        }
        namespace.resources.iter().find(|resource| resource.token == token)
    }

    /// The function of a token, plain or versioned.
    pub fn function(self, token: &str) -> Option<&'static Function> {
        let namespace = self.namespace_of(token)?;
        if let Some(versioned) = namespace.versioned_functions.get(token) {
            return versioned.resolve(token, Self::function, |base, token, api_version| Function {
                token,
                api_version,
                ..base.clone()
            });
        }
        namespace.functions.iter().find(|function| function.token == token)
    }

    /// Why a token that the SDK has, in a namespace that is covered, is left out of the catalogue.
    pub fn exclusion(self, token: &str) -> Option<&'static str> {
        self.namespace_of(token)?.excluded.get(token).map(String::as_str)
    }

    fn namespace_of(self, token: &str) -> Option<&'static Namespace> {
        let (module, _) = token.strip_prefix("azure-native:")?.split_once(':')?;
        self.namespace(module.split_once('/').map_or(module, |(namespace, _)| namespace))
    }

    fn folder(self) -> &'static str {
        match self {
            Self::V1 => "v1",
            Self::V2 => "v2",
            Self::V3 => "v3",
        }
    }
}

/// One module of one SDK version, such as `storage`.
#[derive(Debug, Deserialize)]
pub struct Namespace {
    /// The SDK release that the data was made from, such as `3.29.0`.
    pub sdk_version: String,
    /// Sorted by token. Versioned tokens are not listed.
    pub resources: Vec<Resource>,
    /// Sorted by token. Versioned tokens are not listed.
    pub functions: Vec<Function>,
    pub(crate) objects: Vec<Object>,
    pub(crate) enums: Vec<Enum>,
    excluded: BTreeMap<String, String>,
    versioned_resources: BTreeMap<String, Versioned<Resource>>,
    versioned_functions: BTreeMap<String, Versioned<Function>>,
}

impl Namespace {
    pub(crate) fn load(file: FileId) -> &'static Self {
        static CACHE: Cache<Namespace> = Cache::new();
        CACHE.get(file, |namespace| {
            let resources = namespace.resources.iter_mut().flat_map(|it| [&mut it.inputs, &mut it.outputs]);
            let functions = namespace.functions.iter_mut().flat_map(|it| [&mut it.inputs, &mut it.outputs]);
            resources.chain(functions).chain(&mut namespace.objects).for_each(|object| object.bind(file));
        })
    }
}

/// A versioned token. It has its own API version, and the shape of the plain token in one of the SDKs.
#[derive(Debug, Deserialize)]
#[serde(bound = "")]
struct Versioned<T> {
    api_version: String,
    /// The major version of the SDK that lends the shape.
    shape: u64,
    #[serde(skip)]
    resolved: OnceLock<Option<Box<T>>>,
}

impl<T: 'static> Versioned<T> {
    fn resolve(
        &self,
        token: &str,
        find: fn(Sdk, &str) -> Option<&'static T>,
        derive: fn(&T, String, String) -> T,
    ) -> Option<&T> {
        let make = || {
            let (module, rest) = token.split_once('/')?;
            let (_, name) = rest.split_once(':')?;
            let base = find(Sdk::from_major(self.shape)?, &format!("{module}:{name}"))?;
            Some(Box::new(derive(base, token.to_owned(), self.api_version.clone())))
        };
        self.resolved.get_or_init(make).as_deref()
    }
}
