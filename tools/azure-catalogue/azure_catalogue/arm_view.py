"""Makes the ARM view: one file for each resource provider, from Microsoft's clients alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from azure_catalogue import wire
from azure_catalogue.clients.model import Client, Operation
from azure_catalogue.graph import Graph, Json, compact
from azure_catalogue.routes import Offer, raw_placeholders, settled_path
from azure_catalogue.tables import Tables
from azure_catalogue.wire import Slot, Value

_DEFAULT_PROVIDER = "Microsoft.Resources"
_SEGMENT = re.compile(r"\{\w+\}|[\w.\-]+")

Endpoints = dict[str, list[Offer]]
"""The offers on one path, by method."""


def build(clients: Iterable[Client], tables: Tables) -> dict[str, Json]:
    """The file of each resource provider, by its name."""
    names: dict[str, str] = {}
    paths: dict[str, str] = {}
    providers: dict[str, dict[str, Endpoints]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for client in clients:
        for operation in client.operations:
            for path in _concrete_paths(operation):
                name = _split(path)[0]
                routes = providers[names.setdefault(name.lower(), name)]
                routes[paths.setdefault(_identity(path), path)][operation.method].append(Offer(client, operation))
    return {name: _Provider(name, routes, tables).to_json() for name, routes in providers.items()}


def _identity(path: str) -> str:
    return re.sub(r"\{\w+\}", "{}", path).lower()


def _split(path: str) -> tuple[str, list[str]]:
    """A path's resource provider, and the segments below it."""
    _, found, rest = path.rpartition("/providers/")
    if not found:
        return _DEFAULT_PROVIDER, path.split("/")[3:]
    name, *below = rest.split("/")
    return name, below


def _concrete_paths(operation: Operation) -> Iterator[str]:
    """The operation's path, once for each type that a placeholder may stand for. Nothing for a catch-all."""
    path = settled_path(operation).rstrip("/")
    provider, below = _split(path)
    is_plain = all(_SEGMENT.fullmatch(segment) for segment in path.split("/")[1:])
    if not is_plain or provider.startswith("{") or (path.startswith("/{") and "/providers/" not in path):
        return
    types = [it for it in operation.path_parameters if it.values and f"{{{it.key}}}" in below[::2]]
    yield from (path.replace(f"{{{types[0].key}}}", value) for value in types[0].values) if types else [path]


class _Provider:
    def __init__(self, name: str, routes: dict[str, Endpoints], tables: Tables) -> None:
        self._name = name
        self._routes = routes
        self._tables = tables
        self._models = Graph()
        self._resource_types = {
            self._type_of(path).lower(): self._type_of(path) for path in routes if self._is_resource(path)
        }

    def to_json(self) -> Json:
        routes, models = self._models.finish([self._route(path) for path in sorted(self._routes)])
        return {"routes": routes, "models": models}

    def _is_resource(self, path: str) -> bool:
        return "PUT" in self._routes[path] and len(_split(path)[1]) % 2 == 0

    def _type_of(self, path: str) -> str:
        types = ["resourceGroups" if it == "resourcegroups" else it for it in _split(path)[1][::2]]
        return "/".join([self._name, *types])

    def _route(self, path: str) -> Json:
        endpoints, type_ = self._routes[path], self._type_of(path)
        if self._is_resource(path):
            kind = "resource" if "DELETE" in endpoints else "singleton"
        elif "GET" in endpoints and len(_split(path)[1]) % 2 and type_.lower() in self._resource_types:
            kind = "collection"
        else:
            kind = "action"
            while type_ and type_.lower() not in self._resource_types:
                type_ = type_.rpartition("/")[0]
        described = {"path": path, "kind": kind, "resource_type": self._resource_types.get(type_.lower(), "")}
        described |= compact(raw_placeholders=raw_placeholders(path))
        return described | {"endpoints": [self._endpoint(offers) for _, offers in sorted(endpoints.items())]}

    def _endpoint(self, offers: Sequence[Offer]) -> Json:
        """What every client accepts, so that a reply suits them all."""
        offers = sorted(offers, key=lambda it: it.operation.api_version, reverse=True)
        newest = offers[0].operation
        shared = [code for code in newest.statuses if all(code in it.operation.statuses for it in offers)]
        operation = {"method": newest.method, "statuses": shared or newest.statuses}
        operation |= compact(long_running=all(it.operation.long_running for it in offers))
        request = wire.requests(offers)
        response = wire.responses(it for it in offers if it.operation.paged == newest.paged)
        return {"operation": operation} | compact(
            request=request and self._shape(request),
            response=response and (self._page(response) if newest.paged else self._shape(response)),
        )

    def _page(self, item: Value) -> Json:
        def build_page() -> Json:
            value = {"name": "value", "shape": {"list": self._shape(item)}}
            return {"name": "Page", "fields": [{"name": "nextLink", "shape": "string"}, value]}

        return {"model": self._models.link(("page", item), build_page)}

    def _shape(self, value: Value) -> Any:
        first = value[0].shape
        same = tuple(dict.fromkeys(view for view in value if view.shape.kind == first.kind))
        if first.item:
            return {first.kind: self._shape(wire.items(same))}
        if first.kind == "enum":
            return {"enum": list(dict.fromkeys(it for view in same for it in view.shape.values))}
        if first.kind == "model":
            return {"model": self._models.link(same, lambda: self._model(same))}
        return first.kind

    def _model(self, value: Value) -> Json:
        by_key: dict[str, list[Slot]] = defaultdict(list)
        for slot in (slot for view in value for slot in view.fields()):
            by_key[slot.field.key].append(slot)
        fields = [
            {"name": key, "shape": self._shape(tuple(slot.view for slot in slots))}
            | compact(
                required=len(slots) == len(value) and all(slot.field.required for slot in slots),
                read_only=all(slot.field.access == "read_only" for slot in slots),
                write_only=wire.is_never_returned(slots, self._tables),
            )
            for key, slots in sorted(by_key.items())
        ]
        return {"name": value[0].shape.name, "fields": fields}
