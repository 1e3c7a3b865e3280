"""Reads a client's models.

Older packages describe a model in an `_attribute_map`, with dotted keys for what they flatten. Newer ones declare
`rest_field` attributes and keep the nesting. Both come out nested, as the JSON is.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from azure_catalogue.clients.model import Field, Shape
from azure_catalogue.syntax import assignment, keyword, last_name, type_arguments, unquote

Enums = Mapping[str, tuple[str, ...]]
Paths = dict[tuple[str, ...], Field]
"""The fields of a model, by their JSON paths."""

_SCALARS = {
    **dict.fromkeys(["str", "bytes", "bytearray", "base64", "duration", "timedelta", "date", "time"], Shape("string")),
    **dict.fromkeys(["datetime", "iso-8601", "rfc-1123"], Shape("date_time")),
    **dict.fromkeys(["int", "long", "unix-time"], Shape("integer")),
    **dict.fromkeys(["float", "decimal", "Decimal"], Shape("number")),
    **dict.fromkeys(["object", "Any", "JSON", "IO", "Iterator"], Shape("any")),
    "bool": Shape("boolean"),
}


def annotated_shape(annotation: ast.expr, enums: Enums) -> Shape:
    """The shape that a type annotation describes."""
    annotation = unquote(annotation)
    name, arguments = last_name(annotation), type_arguments(annotation)
    if name == "Literal":
        values = [argument.value for argument in arguments if isinstance(argument, ast.Constant)]
        return Shape("enum", values=tuple(map(str, values))) if values else Shape("string")
    if name in ("Optional", "Union"):
        shapes = [annotated_shape(argument, enums) for argument in arguments]
        return next((shape for shape in shapes if shape.kind == "enum"), shapes[0])
    if name in ("list", "List"):
        return Shape("list", annotated_shape(arguments[0], enums))
    if name in ("dict", "Dict"):
        return Shape("map", annotated_shape(arguments[1], enums))
    if name in enums:
        return Shape("enum", values=enums[name])
    return _SCALARS.get(name) or Shape("model", name=name)


def spelled_shape(spelling: str) -> Shape:
    """The shape that the older serializer spells as `[str]`, `{Sku}` and so on."""
    if spelling[0] in "[{":
        return Shape("list" if spelling[0] == "[" else "map", spelled_shape(spelling[1:-1]))
    return _SCALARS.get(spelling) or Shape("model", name=spelling)


def parse_models(tree: ast.Module, enums: Enums) -> dict[str, tuple[Field, ...]]:
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    paths = {name: _field_paths(node, classes, enums) for name, node in classes.items()}
    models: dict[str, tuple[Field, ...]] = {}

    def define(name: str, own: Paths, variants: list[Paths]) -> None:
        """A model with its own fields, and with those of its variants as optional ones."""
        family = {path: replace(it, required=False) for each in reversed(variants) for path, it in each.items()} | own
        for path in family:
            # Variants may hold different models under one key, and then the key holds a family of its own.
            held = dict.fromkeys(each[path].shape.name for each in variants if path in each)
            if len(held) > 1 and all(it in paths for it in held) and path not in own:
                inner = ".".join((name, *path))
                define(inner, {}, [paths[it] for model in held for it in (model, *_subtypes(model, classes))])
                family[path] = replace(family[path], shape=Shape("model", name=inner))
        models.update(_nest(name, family))

    for name in classes:
        define(name, paths[name], [paths[subtype] for subtype in _subtypes(name, classes)])
    return models


def _constants(node: ast.ClassDef) -> dict[str, Any]:
    pairs = filter(None, map(assignment, node.body))
    return {last_name(target): ast.literal_eval(it) for target, it in pairs if isinstance(it, ast.Dict | ast.List)}


def _subtypes(name: str, classes: Mapping[str, ast.ClassDef]) -> Iterator[str]:
    """The models that may stand where `name` is declared, told apart by a discriminator."""
    declared = {last_name(pair[0]) for pair in map(assignment, classes[name].body) if pair}
    if declared & {"_subtype_map", "__mapping__"}:
        for node in classes.values():
            if name in map(last_name, node.bases):
                yield node.name
                yield from _subtypes(node.name, classes)


def _field_paths(node: ast.ClassDef, classes: Mapping[str, ast.ClassDef], enums: Enums) -> Paths:
    constants = _constants(node)
    if "_attribute_map" in constants:
        return dict(_mapped_fields(node, constants, enums))
    fields = {}
    for base in filter(None, (classes.get(last_name(base)) for base in node.bases)):
        fields.update(_field_paths(base, classes, enums))
    return fields | {(field.key,): field for field in _rest_fields(node, enums)}


def _mapped_fields(
    node: ast.ClassDef, constants: Mapping[str, Any], enums: Enums
) -> Iterator[tuple[tuple[str, ...], Field]]:
    arguments = (it for method in node.body if isinstance(method, ast.FunctionDef) for it in method.args.kwonlyargs)
    hints = {it.arg: annotated_shape(it.annotation, enums) for it in arguments if it.annotation}
    for attribute, entry in constants["_attribute_map"].items():
        if not entry["key"]:
            continue  # The catch-all for keys that the model does not declare.
        path = tuple(part.replace("\\.", ".") for part in re.split(r"(?<!\\)\.", entry["key"]))
        rules = constants.get("_validation", {}).get(attribute, {})
        hint = hints.get(attribute)
        shape = hint if hint and hint.kind == "enum" and entry["type"] == "str" else spelled_shape(entry["type"])
        field = Field(path[-1], attribute, shape, rules.get("required", False))
        yield path, replace(field, access="read_only", required=False) if rules.get("readonly") else field


def _rest_fields(node: ast.ClassDef, enums: Enums) -> Iterator[Field]:
    flattens = "__flattened_items" in _constants(node)
    for statement in node.body:
        match statement:
            case ast.AnnAssign(target=ast.Name(id=attribute), annotation=annotation, value=ast.Call() as call):
                key = keyword(call, "name") or attribute
                required, flattened = last_name(annotation) != "Optional", flattens and key == "properties"
                field = Field(key, attribute, annotated_shape(annotation, enums), required, flattened=flattened)
                yield _with_visibility(field, keyword(call, "visibility"))


def _with_visibility(field: Field, visibility: list[str] | None) -> Field:
    if visibility == ["read"]:
        return replace(field, access="read_only", required=False)
    if visibility and "read" not in visibility:
        return replace(field, access="write_only")
    if visibility and "update" not in visibility:
        return replace(field, access="create_only")
    return field


def _nest(name: str, paths: Mapping[tuple[str, ...], Field]) -> Iterator[tuple[str, tuple[Field, ...]]]:
    """The model `name`, and one more model for each object that its dotted keys pass through."""
    fields = [field for path, field in paths.items() if len(path) == 1]
    groups: dict[str, Paths] = defaultdict(dict)
    for path, field in paths.items():
        if len(path) > 1:
            groups[path[0]][path[1:]] = field
    for key, members in groups.items():
        required = any(member.required for member in members.values())
        fields.append(Field(key, key, Shape("model", name=f"{name}.{key}"), required, flattened=True))
        yield from _nest(f"{name}.{key}", members)
    yield name, tuple(fields)
