"""Makes the SDK view: one file for each namespace of each SDK."""

from dataclasses import dataclass, field
from typing import Any

from azure_catalogue.errors import CatalogueError
from azure_catalogue.graph import Json
from azure_catalogue.mapping import Mapper
from azure_catalogue.members import Describer
from azure_catalogue.routes import Routes
from azure_catalogue.sdk.model import Member, Module
from azure_catalogue.suggest import suggest
from azure_catalogue.tables import SdkRelease, Tables


@dataclass
class Namespace:
    """One file of the SDK view, with what it was made from."""

    name: str
    sdk: SdkRelease
    module: Module
    members: dict[str, Json] = field(default_factory=dict)
    """The resources and functions that are covered, by name."""
    excluded: dict[str, str] = field(default_factory=dict)
    objects: list[Json] = field(default_factory=list)
    enums: list[Json] = field(default_factory=list)
    versioned: dict[str, dict[str, Json]] = field(default_factory=lambda: {"resource": {}, "function": {}})
    problems: list[str] = field(default_factory=list)

    def of_kind(self, kind: str) -> list[Json]:
        return [it for name, it in sorted(self.members.items()) if self.module.members[name].kind == kind]

    def to_json(self) -> Json:
        return {
            "sdk_version": self.sdk.version,
            "resources": self.of_kind("resource"),
            "functions": self.of_kind("function"),
            "objects": self.objects,
            "enums": self.enums,
            "excluded": {f"azure-native:{self.name}:{name}": why for name, why in sorted(self.excluded.items())},
            "versioned_resources": self.versioned["resource"],
            "versioned_functions": self.versioned["function"],
        }


def build(name: str, sdk: SdkRelease, module: Module, routes: Routes, tables: Tables) -> Namespace:
    namespace = Namespace(name, sdk, module)
    # Descriptions are for generated bindings, which exist for the newest SDK alone.
    mapper = Mapper(name, module, tables, describe=sdk == tables.sdks[-1])
    describer = Describer(name, routes, mapper, tables)
    for member in sorted(module.members.values(), key=lambda it: it.name):
        try:
            _add(namespace, member, describer)
        except CatalogueError as error:
            namespace.problems.append(f"operations/{name}.toml: {member.name} of SDK {sdk.major}: {error}")
    members, objects = mapper.objects.finish(namespace.members)
    namespace.members, namespace.objects = _without_notes(members), _without_notes(objects)
    namespace.enums = mapper.enums
    namespace.problems += mapper.problems
    return namespace


def _add(namespace: Namespace, member: Member, describer: Describer) -> None:
    tables = describer.tables

    def keys(name: str) -> tuple[str, str]:
        return f"{namespace.name}:{name}@{namespace.sdk.major}", f"{namespace.name}:{name}"

    # The SDK makes `getX` from the GET of resource `X`, so it needs no line of its own.
    resource = member.name.removeprefix("get")
    follows = (
        resource != member.name and resource in namespace.module.members and not tables.routes.get(*keys(member.name))
    )
    subject = resource if follows else member.name
    if reason := tables.excluded.get(*keys(member.name), *keys(subject)):
        namespace.excluded[member.name] = reason
    elif (route := tables.routes.get(*keys(subject))) is None:
        if not follows:
            raise CatalogueError(f"it is neither routed nor excluded. Check these:{suggest(member, describer.routes)}")
    elif member.kind == "resource":
        namespace.members[member.name] = describer.resource(member, route)
    else:
        method, _, route = (f"GET {route}" if follows else route).partition(" ")
        namespace.members[member.name] = describer.function(member, method, route)


def _without_notes(value: Any) -> Any:
    """`value` without the marks that only the generator reads."""
    if isinstance(value, dict):
        return {key: _without_notes(item) for key, item in value.items() if key != "create_only"}
    return [_without_notes(item) for item in value] if isinstance(value, list) else value
