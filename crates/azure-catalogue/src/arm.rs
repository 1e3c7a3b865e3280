//! ARM as Microsoft's clients see it: routes, statuses and JSON shapes.
//!
//! The shapes come from the `azure-mgmt-*` packages alone, so a simulator built on this view does not share the
//! mistakes of a client built on the SDK view.

mod shape;
mod template;

use serde::Deserialize;

use crate::operation::{Method, Operation};
use crate::store::{Cache, FileId};
pub use shape::{Field, Model, ModelRef, Shape};

const FOLDER: &str = "arm";
/// Serves the paths that name no resource provider, such as a resource group's.
const DEFAULT_PROVIDER: &str = "Microsoft.Resources";

/// One resource provider, such as `Microsoft.Storage`.
#[derive(Debug, Deserialize)]
pub struct Provider {
    pub routes: Vec<Route>,
    models: Vec<Model>,
}

/// One URL template, with the methods that it answers.
#[derive(Debug, Deserialize)]
pub struct Route {
    /// Such as `/subscriptions/{subscriptionId}/resourcegroups/{resourceGroupName}`.
    pub path: String,
    /// Placeholders that span any number of segments, such as `scope`.
    #[serde(default)]
    pub raw_placeholders: Vec<String>,
    pub kind: RouteKind,
    /// The ARM type of the resource that the route is, lists or acts on, such as
    /// `Microsoft.Storage/storageAccounts/fileServices/shares`. Empty for an action on no resource.
    pub resource_type: String,
    pub endpoints: Vec<Endpoint>,
}

/// What a route stands for.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum RouteKind {
    /// One resource, made by a PUT and removed by a DELETE.
    Resource,
    /// A resource with no DELETE.
    Singleton,
    /// A GET of `{"value": [...], "nextLink": ...}` over resources of the route's type.
    Collection,
    /// Anything else, such as a POST to `listKeys` or a GET of `instanceView`.
    Action,
}

/// One method of a route.
#[derive(Debug, Deserialize)]
pub struct Endpoint {
    pub operation: Operation,
    #[serde(default)]
    pub request: Option<Shape>,
    /// The body of the final reply.
    #[serde(default)]
    pub response: Option<Shape>,
}

/// A route that fits a request's path.
#[derive(Debug)]
pub struct Match<'a> {
    pub route: &'static Route,
    /// Each placeholder's name and its text in the request, in order and not percent-decoded.
    pub parameters: Vec<(&'static str, &'a str)>,
}

/// The names of the resource providers covered, sorted. Unpacks nothing.
pub fn provider_names() -> impl Iterator<Item = &'static str> {
    FileId::all(FOLDER).map(FileId::name)
}

/// The resource provider of this name, in any case.
pub fn provider(name: &str) -> Option<&'static Provider> {
    FileId::all(FOLDER).find(|file| file.name().eq_ignore_ascii_case(name)).map(Provider::load)
}

/// The route of a request's path, which has no query. Case is ignored, and fixed text wins over a placeholder.
pub fn route(path: &str) -> Option<Match<'_>> {
    let routes = &provider(template::provider_name(path).unwrap_or(DEFAULT_PROVIDER))?.routes;
    routes
        .iter()
        .filter_map(|route| {
            Some(Match { route, parameters: template::capture(&route.path, &route.raw_placeholders, path)? })
        })
        .min_by_key(|found| found.parameters.iter().map(|(_, text)| text.len()).sum::<usize>())
}

impl Route {
    pub fn endpoint(&self, method: Method) -> Option<&Endpoint> {
        self.endpoints.iter().find(|endpoint| endpoint.operation.method == method)
    }
}

impl Provider {
    fn load(file: FileId) -> &'static Self {
        static CACHE: Cache<Provider> = Cache::new();
        CACHE.get(file, |provider| {
            let endpoints = provider.routes.iter_mut().flat_map(|route| &mut route.endpoints);
            let bodies = endpoints.flat_map(|endpoint| endpoint.request.iter_mut().chain(&mut endpoint.response));
            let fields = provider.models.iter_mut().flat_map(|model| &mut model.fields).map(|field| &mut field.shape);
            bodies.chain(fields).for_each(|shape| shape.bind(file));
        })
    }
}
