"""Turns the SDK's type annotations into types."""

import ast
from collections.abc import Mapping
from typing import Any

from azure_catalogue.errors import CatalogueError
from azure_catalogue.sdk.model import Type
from azure_catalogue.syntax import last_name, type_arguments, unquote

_WRAPPERS = {"Optional", "Input", "Output", "InputType"}
_SCALARS = {
    "str": Type("string"),
    "int": Type("integer"),
    "float": Type("number"),
    "bool": Type("boolean"),
    "Any": Type("any"),
    "Asset": Type("any"),
    "Archive": Type("any"),
}

Enums = Mapping[str, Mapping[str, Any]]


def optional_depth(annotation: ast.expr) -> int:
    """How many `Optional` wrappers surround the type."""
    name = last_name(annotation)
    return (name == "Optional") + optional_depth(type_arguments(annotation)[0]) if name in _WRAPPERS else 0


def read_type(annotation: ast.expr, enums: Enums) -> Type:
    annotation = unquote(annotation)
    name, arguments = last_name(annotation), type_arguments(annotation)
    if not arguments:
        return _named(name, enums)
    if name in _WRAPPERS:
        return read_type(arguments[0], enums)
    if name == "Sequence":
        return Type("list", read_type(arguments[0], enums))
    if name == "Mapping":
        return Type("map", read_type(arguments[1], enums))
    if name == "Union":
        return _union([read_type(argument, enums) for argument in arguments])
    raise CatalogueError(f"unknown annotation in Pulumi's SDK: {ast.unparse(annotation)}")


def _named(name: str, enums: Enums) -> Type:
    if name in _SCALARS:
        return _SCALARS[name]
    if name not in enums:
        return Type("object", names=(name.removesuffix("Dict"),))
    if all(isinstance(value, str) for value in enums[name].values()):
        return Type("enum", names=(name,))
    return Type("number")


def _union(members: list[Type]) -> Type:
    kinds = {member.kind for member in members}
    if kinds == {"object"}:
        return Type("object", names=tuple(sorted({name for member in members for name in member.names})))
    if kinds == {"string", "enum"}:
        return next(member for member in members if member.kind == "enum")
    if kinds <= {"integer", "number"}:
        return members[0]
    return members[0] if len(set(members)) == 1 else Type("any")
