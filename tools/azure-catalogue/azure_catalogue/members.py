"""Describes the resources and functions of one namespace of one SDK."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from azure_catalogue import binding, placement, routes
from azure_catalogue.binding import Url
from azure_catalogue.clients.model import Shape
from azure_catalogue.errors import CatalogueError
from azure_catalogue.graph import Json, Link, compact
from azure_catalogue.mapping import Mapper, Owner, sort_properties
from azure_catalogue.naming import naming
from azure_catalogue.placement import Wanted
from azure_catalogue.routes import Offer, Routes
from azure_catalogue.sdk.model import Member, Property
from azure_catalogue.tables import Tables
from azure_catalogue.wire import Value, View, items, requests, responses


@dataclass(frozen=True)
class Describer:
    namespace: str
    routes: Routes
    mapper: Mapper
    tables: Tables

    def resource(self, member: Member, route: str) -> Json:
        key = f"{self.namespace}:{member.name}"
        puts, url = self._bind(member, "PUT", route)
        reads, read_suffix = self._reads(member, route)
        patches = self._find(member, "PATCH", route)
        described = self._common(member, url, puts, responses(reads) or responses(puts))
        inputs = described["inputs"]["properties"]
        located = any(it["name"] == "location" and it["place"] == {"body": ("location",)} for it in inputs)
        described |= {"put": _operation(puts), "read": _operation(reads), "removal": self._removal(member, route, puts)}
        return described | compact(
            read_suffix=read_suffix,
            patch=patches and _operation(patches),
            always_exists=self.tables.always_exists.get(key),
            naming=naming(url, member.inputs, puts, self.tables.names.get(key) or {}),
            default_location=located and not self.tables.no_default_location.get(key),
            replace_on_change=sorted(self._replacing(key, inputs, "", ())),
        )

    def function(self, member: Member, method: str, route: str) -> Json:
        offers, url = self._bind(member, method, route)
        return self._common(member, url, offers, responses(offers)) | {"call": _operation(offers)}

    def _find(self, member: Member, method: str, route: str) -> list[Offer]:
        if member.api_version is None:
            raise CatalogueError("the SDK names no API version")
        return self.routes.find(method, route, member.api_version)

    def _bind(self, member: Member, method: str, route: str) -> tuple[list[Offer], Url]:
        offers = self._find(member, method, route)
        if not offers:
            raise CatalogueError(f"no client has {method} {route}")
        url = binding.bind_url(offers, member.inputs)
        if url is None:
            raise CatalogueError(f"its inputs do not fill {offers[0].operation.path}")
        return offers, url

    def _reads(self, member: Member, route: str) -> tuple[list[Offer], str]:
        for method, suffix in (("GET", ""), ("POST", "/list")):
            if offers := self._find(member, method, route + suffix):
                return offers, suffix
        raise CatalogueError(f"no client can read {route}")

    def _removal(self, member: Member, route: str, puts: Sequence[Offer]) -> Json:
        if deletes := self._find(member, "DELETE", route):
            return {"delete": _operation(deletes)}
        body = self.tables.resets.get(f"{self.namespace}:{member.name}")
        if body is None:
            raise CatalogueError("it has no DELETE, so it needs a body in lifecycle.toml [resets]")
        if not any(_conforms(body, view) for view in requests(puts)):
            raise CatalogueError("its body in lifecycle.toml [resets] has a key that no client knows")
        return {"reset": body}

    def _common(self, member: Member, url: Url, offers: Sequence[Offer], response: Value) -> Json:
        inputs = self._inputs(member, url, offers)
        if lost := [it["name"] for it in inputs if it["place"] == "unmapped" and it.get("required")]:
            raise CatalogueError(f"no client has a place for its required inputs {lost}")
        paged = offers[0].operation.paged
        outputs = self._page(member, response) if paged else self._body(member.name, member.outputs, response, False)
        return {
            "token": f"azure-native:{self.namespace}:{member.name}",
            "path": url.path,
            "api_version": member.api_version,
            "inputs": {"properties": sort_properties(inputs)},
            "outputs": {"properties": sort_properties(outputs)},
        } | compact(
            raw_placeholders=routes.raw_placeholders(url.path), description=self.mapper.description(member.description)
        )

    def _inputs(self, member: Member, url: Url, offers: Sequence[Offer]) -> list[Json]:
        name = f"{member.name}Args"
        in_url, in_body = [], []
        for prop in member.inputs:
            if parameter := url.parameters.get(prop.name):
                _refuse_second_place(prop, requests(offers))
                only = parameter.values[0] if len(parameter.values) == 1 else None
                in_url.append(
                    self.mapper.at(prop, {"path": parameter.key}, Owner(name, True, ())) | compact(default=only)
                )
            elif key := binding.query_key(offers, prop):
                in_url.append(self.mapper.at(prop, {"query": key}, Owner(name, True, ())))
            else:
                in_body.append(prop)
        return in_url + self._body(name, in_body, requests(offers), True)

    def _body(self, name: str, properties: Sequence[Property], value: Value, is_input: bool) -> list[Json]:
        return self.mapper.in_body(Owner(name, is_input, value), properties)

    def _page(self, member: Member, item: Value) -> list[Json]:
        """The outputs of a function that returns ARM's standard page, which clients unwrap."""
        lists = tuple(View(view.client, Shape("list", view.shape)) for view in item)
        return [
            self.mapper.at(
                prop,
                {"body": (prop.name,)} if prop.name in ("value", "nextLink") else "unmapped",
                Owner(member.name, False, lists if prop.name == "value" else ()),
            )
            for prop in member.outputs
        ]

    def _replacing(self, key: str, properties: list[Json], above: str, inside: tuple[Link, ...]) -> Iterator[str]:
        """The paths of the inputs that cannot change in place."""
        for prop in properties:
            path, type_ = above + prop["name"], prop["type"]
            in_url = isinstance(prop["place"], dict) and "path" in prop["place"]
            published = path == "location" or (prop.get("create_only") and "[*]" not in above)
            listed = self.tables.replace_on_change.get(f"{key}.{path}")
            if in_url or listed or (published and not self.tables.changes_in_place.get(f"{key}.{path}")):
                yield path
                continue
            while isinstance(type_, dict) and "list" in type_:
                path, type_ = f"{path}[*]", type_["list"]
            if isinstance(type_, dict) and (link := type_.get("object")) and link not in inside and len(inside) < 3:
                yield from self._replacing(
                    key, self.mapper.objects.node(link)["properties"], f"{path}.", (*inside, link)
                )


def _refuse_second_place(prop: Property, request: Value) -> None:
    """An input has one place, so one that the URL takes cannot fill a required field of the body as well."""
    for path in placement.candidates(Wanted(prop.name, prop.type, True, frozenset()), request):
        if (slot := request[0].at(path)) and slot.field.required:
            raise CatalogueError(f"its input `{prop.name}` is needed both in the URL and in the body")


def _operation(offers: Sequence[Offer]) -> Json:
    nearest = offers[0].operation
    return {"method": nearest.method, "statuses": nearest.statuses} | compact(long_running=nearest.long_running)


def _conforms(value: Any, view: View) -> bool:
    if isinstance(value, dict) and view.shape.kind == "model":
        return all((slot := view.at((key,))) and _conforms(item, slot.view) for key, item in value.items())
    if isinstance(value, list):
        return all(_conforms(item, it) for item in value for it in items((view,)))
    return True
