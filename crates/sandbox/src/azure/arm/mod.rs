//! What is the same for every type of resource.

mod action;
mod children;
mod delete;
mod list;
mod lookup;
mod operation;
mod references;
mod shape;
mod subscription;
mod write;

use purlin_azure_catalogue::Method;
use purlin_azure_catalogue::arm::{Endpoint, Route, RouteKind};

pub(super) use self::delete::remove;
pub(super) use self::operation::{Operation, resume, settle};
pub(super) use self::write::{Draft, provide};
use super::cloud::Cloud;
use super::error::{ArmError, Outcome};
use super::faults::Effect;
use super::id::Id;
use super::message::{Reply, Request};
use super::types;

/// A request that has found its route.
struct Call<'a> {
    request: &'a Request,
    /// The request's path, which for a list or an action is not a resource's id.
    id: Id,
    route: &'static Route,
    endpoint: &'static Endpoint,
    effect: Option<&'a Effect>,
}

impl Call<'_> {
    /// The first of these statuses that Microsoft's clients accept.
    fn status(&self, preferred: &[u16]) -> u16 {
        let accepted = &self.endpoint.operation.statuses;
        preferred.iter().find(|status| accepted.contains(status)).or(accepted.first()).copied().unwrap_or(200)
    }

    fn injected_failure(&self) -> Option<ArmError> {
        match self.effect {
            Some(Effect::FailOperation { code, message }) => Some(ArmError::bad(code, message)),
            _ => None,
        }
    }
}

pub(super) fn answer(cloud: &mut Cloud, request: &Request, effect: Option<&Effect>) -> Outcome<Reply> {
    check_envelope(request)?;
    let id = Id::from_url_path(&request.path);
    if let Some(reply) = operation::poll(cloud, &id).or_else(|| subscription::answer(cloud, request, &id)) {
        return reply;
    }
    let route = lookup::route(&id)?;
    let serves = |method: &str| route.endpoints.iter().find(|endpoint| endpoint.operation.method.as_str() == method);
    let endpoint = serves(request.method.as_str()).ok_or_else(|| {
        ArmError::new(405, "MethodNotAllowed", format!("The method {} is not supported at '{id}'.", request.method))
    })?;
    let call = Call { request, id, route, endpoint, effect };
    match (route.kind, endpoint.operation.method) {
        _ if types::is_action(&call.id) => action::answer(cloud, &call),
        (RouteKind::Collection, Method::Get) => list::answer(cloud, &call),
        (RouteKind::Collection | RouteKind::Action, _) | (_, Method::Post) => action::answer(cloud, &call),
        (_, Method::Get) => Ok(Reply::json(200, &cloud.view(&lookup::find(cloud, &call.id)?))),
        (_, Method::Head) => lookup::find(cloud, &call.id).map(|_| Reply::empty(call.status(&[204]))),
        (_, Method::Put | Method::Patch) => write::answer(cloud, &call),
        (_, Method::Delete) => delete::answer(cloud, &call),
    }
}

pub(super) fn check_envelope(request: &Request) -> Outcome {
    if request.header("authorization").and_then(|value| value.strip_prefix("Bearer ")).is_none() {
        return Err(ArmError::new(401, "AuthenticationFailed", "The 'Authorization' header has no bearer token."));
    }
    if request.parameter("api-version").is_none_or(|version| version.is_empty()) {
        return Err(ArmError::bad("MissingApiVersionParameter", "The api-version query parameter is required."));
    }
    Ok(())
}
