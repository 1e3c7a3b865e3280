"""Joins the SDK's types with the wire's shapes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from azure_catalogue import placement, wire
from azure_catalogue.graph import Graph, Json, Link, compact
from azure_catalogue.placement import Path, Wanted, spelling
from azure_catalogue.sdk.model import Module, Property, Type
from azure_catalogue.tables import Tables
from azure_catalogue.wire import Value

_ENVELOPE = {"id", "name", "type", "etag", "location", "tags", "kind", "systemData"}


@dataclass(frozen=True)
class Owner:
    """An object whose properties are being placed. `name` is how `fields.toml` refers to it."""

    name: str
    is_input: bool
    value: Value


class Mapper:
    """Builds the objects and enums of one namespace of one SDK."""

    def __init__(self, namespace: str, module: Module, tables: Tables, *, describe: bool) -> None:
        self.objects = Graph()
        self.enums: list[Json] = []
        self.problems: list[str] = []
        self._namespace = namespace
        self._module = module
        self._tables = tables
        self._describe = describe

    def in_body(self, owner: Owner, properties: Sequence[Property]) -> list[Json]:
        """`properties`, each placed in the owner's JSON or marked as unmapped."""
        siblings = frozenset(spelling(it.name) for it in properties if it.type.kind == "object")
        return [self._place(owner, it, Wanted(it.name, it.type, owner.is_input, siblings)) for it in properties]

    def at(self, prop: Property, place: Any, owner: Owner) -> Json:
        """`prop` at a place that the caller has found. The owner's value is that of `prop` itself."""
        described = {"name": prop.name, "type": self._type(prop, prop.type, owner), "place": place}
        described |= compact(required=prop.required, description=self.description(prop.description))
        default = prop.constants[0] if len(prop.constants) == 1 else prop.default
        return described | ({"default": default} if owner.is_input and default is not None else {})

    def description(self, text: str) -> str:
        return text if self._describe else ""

    def _place(self, owner: Owner, prop: Property, wanted: Wanted) -> Json:
        path = self._choose(owner, wanted)
        if path is None:
            return self.at(prop, "unmapped", replace(owner, value=()))
        slots = [slot for view in owner.value if (slot := view.at(path))]
        value = tuple(slot.view for slot in slots if placement.fits(prop.type, slot.field.shape))
        return self.at(prop, {"body": path}, replace(owner, value=value)) | compact(
            secret=wire.is_secret(slots, self._tables),
            never_returned=wire.is_never_returned(slots, self._tables)
            and not wire.is_listed(slots, self._tables.read_elsewhere),
            sub_resources=owner.is_input and prop.sub_resources,
            create_only=owner.is_input and any(slot.field.access == "create_only" for slot in slots),
        )

    def _choose(self, owner: Owner, wanted: Wanted) -> Path | None:
        key = f"{self._namespace}:{owner.name}.{wanted.name}"
        if owner.value and (listed := self._tables.places.get(key)):
            path = tuple(listed.split("."))
            if not any((slot := it.at(path)) and placement.fits(wanted.type, slot.field.shape) for it in owner.value):
                self.problems.append(f"fields.toml [places]: no client has `{listed}` with the type of `{key}`")
                return None
            return path
        paths = placement.candidates(wanted, owner.value)
        if len(paths) > 1:
            if not owner.is_input and wanted.name in _ENVELOPE and (wanted.name,) in paths:
                return (wanted.name,)  # What ARM says of every resource wins over a property of the same name.
            choices = " or ".join(".".join(path) for path in paths)
            self.problems.append(f'fields.toml [places]: decide "{key}" = {choices}')
        return paths[0] if paths else None

    def _type(self, prop: Property, type_: Type, owner: Owner) -> Any:
        if owner.value and placement.is_list_as_map(type_, owner.value[0].shape):
            return "list_as_map"
        if type_.item:
            return {type_.kind: self._type(prop, type_.item, replace(owner, value=wire.items(owner.value)))}
        if type_.kind == "object":
            return {"object": self._object(type_.names, owner)}
        if type_.kind == "enum":
            return {"enum": self._enum(type_.names[0], self._module.enums[type_.names[0]])}
        if len(prop.constants) > 1 and owner.is_input:
            name = owner.name.removesuffix("Args") + prop.name[0].upper() + prop.name[1:]
            return {"enum": self._enum(name, {constant: constant for constant in prop.constants})}
        return type_.kind

    def _enum(self, name: str, members: dict[str, Any]) -> int:
        described = {"name": name, "values": [{"name": key, "value": value} for key, value in members.items()]}
        if described not in self.enums:
            self.enums.append(described)
        return self.enums.index(described)

    def _object(self, classes: tuple[str, ...], outer: Owner) -> Link:
        name = classes[0]
        if len(classes) > 1 and outer.value:
            parts = outer.value[0].shape.name.split(".")
            name = "".join(part[0].upper() + part[1:] for part in parts) + ("Args" if outer.is_input else "Response")
        owner = replace(outer, name=name)

        def build() -> Json:
            properties = self.in_body(owner, _union([self._module.classes[it] for it in classes]))
            return {"name": name.removesuffix("Args"), "properties": sort_properties(properties)}

        return self.objects.link((classes, owner), build)


def sort_properties(properties: list[Json]) -> list[Json]:
    return sorted(properties, key=lambda it: it["name"])


def _union(variants: list[tuple[Property, ...]]) -> list[Property]:
    """The properties of a family of classes. Only what all of them require is required."""
    by_name: dict[str, list[Property]] = {}
    for prop in (it for variant in variants for it in variant):
        by_name.setdefault(prop.name, []).append(prop)
    return [
        replace(
            same[0],
            type=_common_type([it.type for it in same]),
            required=len(same) == len(variants) and all(it.required for it in same),
            default=same[0].default if len(variants) == 1 else None,
            constants=tuple(sorted({constant for it in same for constant in it.constants})),
        )
        for same in by_name.values()
    ]


def _common_type(types: list[Type]) -> Type:
    first, kinds = types[0], {it.kind for it in types}
    if len(set(types)) == 1:
        return first
    if kinds == {"object"}:
        return Type("object", names=tuple(sorted({name for it in types for name in it.names})))
    if len(kinds) == 1 and first.item:
        return replace(first, item=_common_type([it.item for it in types if it.item]))
    return Type("string" if kinds <= {"string", "enum"} else "any")
