"""EKS add-ons, access entries and updates, which moto lacks. They are records: nothing is installed or enforced."""

# mypy: disable-error-code="import-not-found"

import json
import re
import time
import uuid
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from moto.core import DEFAULT_ACCOUNT_ID
from moto.core.utils import camelcase_to_underscores
from moto.eks.models import eks_backends
from werkzeug.wrappers import Request, Response

Json = dict[str, Any]

SCOPE = re.compile(r"Credential=[^/]*/\d+/([^/]+)/eks/")
ADDON_VERSION = "v1.0.0-eksbuild.1"


@dataclass(frozen=True)
class Kind:
    """One kind of record, by the names that the API gives it."""

    one: str
    many: str
    key: str
    arn_type: str
    defaults: Json


KINDS = {
    "addons": Kind("addon", "addons", "addonName", "addon", {"status": "ACTIVE", "addonVersion": ADDON_VERSION}),
    "access-entries": Kind(
        "accessEntry", "accessEntries", "principalArn", "access-entry", {"type": "STANDARD", "kubernetesGroups": []}
    ),
}


class Refusal(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


def missing(what: str) -> Refusal:
    return Refusal(404, "ResourceNotFoundException", f"No {what} found")


def find(known: Json, what: str, key: str) -> Any:
    if key not in known:
        raise missing(f"{what} {key}")
    return known[key]


def answer(request: Request) -> Response | None:
    """The response, or None for a request that is moto's."""
    scope = SCOPE.search(request.headers.get("Authorization", ""))
    if not scope:
        return None
    # An ARN in the path has its slashes escaped, so only the raw form can be split.
    path = [unquote(part) for part in request.environ["RAW_URI"].partition("?")[0].strip("/").split("/")]
    try:
        body = route(request, eks_backends[DEFAULT_ACCOUNT_ID][scope[1]].clusters, path)
    except Refusal as refusal:
        headers = {"X-Amzn-Errortype": refusal.code}
        return Response(json.dumps({"message": str(refusal)}), refusal.status, headers, mimetype="application/json")
    return None if body is None else Response(json.dumps(body), mimetype="application/json")


def records(cluster: Any, kind: Kind) -> dict[str, Json]:
    """Records are kept on moto's cluster, so that they go when it does."""
    kept: dict[str, Json] = vars(cluster).setdefault(f"purlin_{kind.many}", {})
    return kept


def route(request: Request, clusters: Json, path: list[str]) -> Json | None:
    match path:
        case ["addons", "supported-versions"]:
            compatible = {"clusterVersion": request.args.get("kubernetesVersion", ""), "defaultVersion": True}
            versions = [{"addonVersion": ADDON_VERSION, "compatibilities": [compatible]}]
            return {"addons": [{"addonName": request.args.get("addonName", ""), "addonVersions": versions}]}
        case ["clusters", _, "updates", update]:
            return {"update": {"id": update, "status": "Successful"}}
        case ["clusters", name, "updates" | "update-config"] if request.method == "POST":
            return on_update(request, find(clusters, "cluster", name))
        case ["clusters", name, "node-groups", group, "update-version"]:
            return on_update(request, find(find(clusters, "cluster", name).nodegroups, "node group", group))
        case ["clusters", name, collection, *rest] if collection in KINDS:
            cluster, kind = find(clusters, "cluster", name), KINDS[collection]
            return on_record(request, cluster, kind, *rest) if rest else on_all(request, cluster, kind)
        case ["tags", arn]:
            for cluster in clusters.values():
                for kind in KINDS.values():
                    for record in records(cluster, kind).values():
                        if record[f"{kind.one}Arn"] == arn:
                            return on_tags(request, record["tags"])
    return None


def payload(request: Request) -> Json:
    sent: Json = json.loads(request.get_data() or "{}")
    return sent


def on_update(request: Request, subject: Any) -> Json:
    """An update is done at once. A block of settings in it may be partial."""
    for key, given in payload(request).items():
        name = camelcase_to_underscores(key)
        before = getattr(subject, name, None)
        setattr(subject, name, before | given if isinstance(before, dict) else given)
    return {"update": {"id": str(uuid.uuid4()), "status": "Successful"}}


def on_all(request: Request, cluster: Any, kind: Kind) -> Json:
    existing = records(cluster, kind)
    if request.method == "GET":
        return {kind.many: list(existing)}
    given, now = payload(request), time.time()
    if given[kind.key] in existing:
        raise Refusal(409, "ResourceInUseException", f"{given[kind.key]} already exists")
    arn = f"{cluster.arn.replace(':cluster/', f':{kind.arn_type}/')}/{uuid.uuid4()}"
    assigned = {f"{kind.one}Arn": arn, "clusterName": cluster.name, "createdAt": now, "modifiedAt": now}
    existing[given[kind.key]] = kind.defaults | {"tags": {}} | given | assigned
    return {kind.one: existing[given[kind.key]]}


def on_record(request: Request, cluster: Any, kind: Kind, key: str, *rest: str) -> Json:
    record = find(records(cluster, kind), kind.arn_type, key)
    if rest[:1] == ("access-policies",):
        return on_policies(request, record.setdefault("policies", {}), rest[1:])
    if request.method == "DELETE":
        del records(cluster, kind)[key]
    elif request.method == "POST":
        record.update(payload(request), modifiedAt=time.time())
    return {kind.one: record, "update": {"id": str(uuid.uuid4()), "status": "Successful"}}


def on_policies(request: Request, policies: Json, rest: tuple[str, ...]) -> Json:
    if request.method == "POST":
        policy: Json = payload(request) | {"associatedAt": time.time(), "modifiedAt": time.time()}
        policies[policy["policyArn"]] = policy
        return {"associatedAccessPolicy": policy}
    if request.method == "DELETE" and not policies.pop(rest[0], None):
        raise missing(f"access policy {rest[0]}")
    return {"associatedAccessPolicies": list(policies.values())}


def on_tags(request: Request, tags: Json) -> Json:
    tags.update(payload(request).get("tags", {}))
    for key in request.args.getlist("tagKeys"):
        tags.pop(key, None)
    return {"tags": tags}
