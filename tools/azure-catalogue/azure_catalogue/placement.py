"""Finds where a property of the SDK lies in ARM's JSON."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from azure_catalogue.clients.model import Field, Shape
from azure_catalogue.sdk.model import Type
from azure_catalogue.wire import Value, View

Path = tuple[str, ...]


@dataclass(frozen=True)
class Wanted:
    """A property to look for."""

    name: str
    type: Type
    is_input: bool
    siblings: frozenset[str]
    """The spellings of the objects that the SDK shows in the same owner. Those are not searched."""


def spelling(name: str) -> str:
    """A name without its case and punctuation, which differ between the SDKs."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def candidates(wanted: Wanted, owner: Value) -> list[Path]:
    """The paths that fit, in the first client that has any. More than one means that the packages do not decide."""
    for view in owner:
        found = [
            (path, field)
            for path, field in _reachable(view, wanted.siblings)
            if spelling(wanted.name) in _spellings(field) and fits(wanted.type, field.shape)
        ]
        if wanted.is_input:
            found = [it for it in found if it[1].access != "read_only"] or found
        if found:
            return [path for path, _ in found]
    return []


def fits(type_: Type, shape: Shape) -> bool:
    """Whether values of the SDK's type can be carried by the wire's shape."""
    if type_.kind == "any" or is_list_as_map(type_, shape):
        return True
    if type_.item:
        if shape.kind == "any":
            return fits(type_.item, shape)
        return shape.kind == type_.kind and shape.item is not None and fits(type_.item, shape.item)
    if type_.kind == "object":
        return shape.kind == "model"
    return shape.kind not in ("list", "map", "model")


def is_list_as_map(type_: Type, shape: Shape) -> bool:
    holds_objects = shape.kind == "map" and shape.item is not None and shape.item.kind in ("model", "any")
    return holds_objects and type_ == Type("list", Type("string"))


def _spellings(field: Field) -> set[str]:
    return {spelling(field.key), spelling(field.attribute), spelling(field.attribute.removesuffix("_property"))}


def _reachable(view: View, shown: frozenset[str], above: Path = ()) -> Iterator[tuple[Path, Field]]:
    """An object's fields, and those of the objects inside it that the SDK has flattened away."""
    for slot in view.fields():
        field, path = slot.field, (*above, slot.field.key)
        yield path, field
        is_container = field.shape.kind == "model" and (field.flattened or field.key == "properties")
        if is_container and len(path) < 4 and (above or not _spellings(field) & shown):
            yield from _reachable(slot.view, shown, path)
