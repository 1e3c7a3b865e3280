"""Builds one package's table. `crates/providers/terraform/src/bridge/table.rs` reads it and describes its format."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field

from . import exceptions, names, sdk
from .sdk import Leaf, Member, Properties, Property
from .terraform import Field, Fields, Schema
from .tokens import Types

FORMAT = 1
Entry = dict[str, str | bool]


@dataclass
class Table:
    """The rows of a table, and a count of what went into it."""

    rows: dict[str, object] = field(default_factory=dict)
    mapped: Counter[str] = field(default_factory=Counter)
    unmapped: dict[str, list[str]] = field(default_factory=lambda: {"resources": [], "functions": [], "properties": []})

    def text(self) -> str:
        """Rows in byte order, so that the reader can bisect them."""
        return "".join(f"{key}\t{_compact(value)}\n" for key, value in sorted(self.rows.items()))

    def share(self, kind: str) -> float:
        """The part of the SDK's resources, functions or properties that is mapped."""
        total = self.mapped[kind] + len(self.unmapped[kind])
        return self.mapped[kind] / total if total else 1.0

    def add(self, member: Member, name: str, fields: Fields) -> None:
        """Adds the row of a resource, a function or the provider."""
        row: Entry = {"type": name, "function": True} if member.is_function else {"type": name}
        if shape := self._shape(member.token, [member.inputs, member.outputs], fields, exceptions.renames(name)):
            row["fields"] = shape
        self.rows[member.token] = row

    def _shape(self, path: str, sides: list[Properties], fields: Fields, renames: dict[str, str]) -> str | None:
        """Adds a row of how an object differs from the default mapping, and returns its key."""
        properties = sorted({name for side in sides for name in side})
        paired = names.pair(properties, fields, renames)
        entries: dict[str, Entry] = {name: {"hidden": True} for name in fields}
        for name in properties:
            views = [side[name] for side in sides if name in side]
            entry = self._entry(f"{path}.{name}", views, fields[paired[name]]) if name in paired else None
            if entry is None:
                self.unmapped["properties"].append(f"{path}.{name}")
                continue
            self.mapped["properties"] += 1
            entries[paired[name]] = entry if name == names.camel(paired[name]) else {"name": name, **entry}
        differences = {name: entry for name, entry in entries.items() if entry}
        if not differences:
            return None
        key = "#" + hashlib.sha256(_compact(differences).encode()).hexdigest()[:8]
        if self.rows.setdefault(key, differences) != differences:
            raise ValueError(f"two shapes have the key {key}; lengthen it")
        return key

    def _entry(self, path: str, views: list[Property], target: Field) -> Entry | None:
        """How a property, seen as an input and as an output, differs from its field. None if they do not fit."""
        first = views[0]
        missing_lists = target.lists - first.lists
        objects = [sdk.properties(*view.target) for view in views if view.target]
        if missing_lists not in (0, 1) or any(view.lists != first.lists for view in views):
            return None
        if first.leaf != Leaf.ANY and bool(objects) != (target.fields is not None):
            return None
        entry: Entry = {}
        if missing_lists:
            entry["single"] = True
        if target.is_string and first.leaf not in (Leaf.STRING, Leaf.ANY):
            entry["holds"] = first.leaf.value
        if first.default is not None:
            entry["default"] = first.default
        if target.fields is not None and objects and (shape := self._shape(path, objects, target.fields, {})):
            entry["fields"] = shape
        return entry


def build(package: str, members: list[Member], schema: Schema, about: dict[str, str]) -> Table:
    """Maps every member that can be mapped."""
    table = Table(rows={"!about": {"format": FORMAT, **about}})
    resources, functions = Types(package, schema.resources), Types(package, schema.data_sources)
    for member in members:
        if member.token.startswith("pulumi:providers:"):
            table.add(member, "provider", schema.config)
            continue
        kind, types = ("functions", functions) if member.is_function else ("resources", resources)
        if name := types.find(member):
            table.mapped[kind] += 1
            table.add(member, name, types.types[name])
        else:
            table.unmapped[kind].append(member.token)
    return table


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True)
