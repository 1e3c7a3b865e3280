"""Writes the schema that Rust bindings for the built-in `awsx` are made from, by reading Pulumi's Python SDK.

source scripts/environment.sh && bash scripts/tools/python-aws.sh
"$PURLIN_TEST_TOOLS/python-aws/bin/python" tools/awsx-schema/generate.py > crates/codegen/schemas/awsx.json
"""

import collections.abc
import enum
import importlib
import importlib.metadata
import inspect
import json
import re
import typing
from typing import Any

import pulumi
from pulumi import _types

Json = dict[str, Any]

# The components that purlin serves.
COMPONENTS = {
    "ec2": ["DefaultVpc", "Vpc"],
    "ecr": ["Image", "Repository"],
    "ecs": ["FargateService", "FargateTaskDefinition"],
    "lb": ["ApplicationLoadBalancer"],
}
SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}

types: dict[str, Json] = {}


def summary(thing: object) -> Json:
    sentence = re.split(r"(?<=\.)\s|\n", inspect.getdoc(thing) or "", maxsplit=1)[0]
    return {"description": sentence} if sentence and not sentence.startswith((":param", "Create a ")) else {}


def token(cls: type) -> str:
    """Types that awsx borrows from the AWS package become its own, so that bindings need not match their names."""
    package, module = cls.__module__.split(".")[:2]
    name = cls.__name__.removesuffix("Args")
    if package == "pulumi_awsx" or module in COMPONENTS:
        return f"awsx:{'index' if module == 'awsx' else module}:{name}"
    return f"awsx:index:{module.title()}{name}"


def describe(hint: Any) -> Json:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint in SCALARS:
        return {"type": SCALARS[hint]}
    if origin in (collections.abc.Sequence, list):
        return {"type": "array", "items": describe(arguments[0])}
    if origin in (collections.abc.Mapping, dict):
        return {"type": "object", "additionalProperties": describe(arguments[1])}
    if origin in (collections.abc.Awaitable, pulumi.Output):
        return describe(arguments[0])
    if origin is typing.Union:
        # An input is a union of a type, its future and its output.
        forms = {json.dumps(describe(it)) for it in arguments if it is not type(None) and not is_output(it)}
        return json.loads(forms.pop()) if len(forms) == 1 else {"oneOf": [json.loads(it) for it in sorted(forms)]}
    if not inspect.isclass(hint) or hint is Any:
        return {"$ref": "pulumi.json#/Any"}
    if issubclass(hint, pulumi.Resource):
        return {"$ref": f"/aws/schema.json#/resources/{hint.pulumi_type.replace('/', '%2F')}"}  # type: ignore[attr-defined]
    if token(hint) not in types:
        define(hint, types.setdefault(token(hint), {}))
    return {"$ref": f"#/types/{token(hint)}"}


def is_output(hint: Any) -> bool:
    return hint is pulumi.Output or typing.get_origin(hint) is pulumi.Output


def define(cls: type, into: Json) -> None:
    if issubclass(cls, enum.Enum):
        into |= {"type": "string", "enum": [{"name": it.name, "value": it.value} for it in cls]}
    else:
        into |= {"type": "object", **summary(cls), **members(cls)}


def members(cls: type) -> Json:
    properties, required = {}, []
    for _, name, getter in _types._py_properties(cls):
        scope = vars(importlib.import_module(cls.__module__))
        hint = typing.get_type_hints(getter.fget, scope, {"Output": pulumi.Output, "T": Any})["return"]
        hint = typing.get_args(hint)[0] if is_output(hint) else hint
        properties[name] = describe(hint) | summary(getter)
        if type(None) not in typing.get_args(hint):
            required.append(name)
    return {"properties": properties, "required": required}


def component(module: str, name: str) -> Json:
    package = importlib.import_module(f"pulumi_awsx.{module}")
    inputs = members(getattr(package, f"{name}Args"))
    described = {"isComponent": True, "inputProperties": inputs["properties"], "requiredInputs": inputs["required"]}
    return described | members(getattr(package, name))


def main() -> None:
    resources = {f"awsx:{it}:{name}": component(it, name) for it, names in COMPONENTS.items() for name in names}

    def lines(entries: dict[str, Json]) -> str:
        return ",\n".join(
            f"{json.dumps(key)}:{json.dumps(entries[key], separators=(',', ':'))}" for key in sorted(entries)
        )

    version = importlib.metadata.version("pulumi_awsx")
    print(
        f'{{"name":"awsx","version":"{version}",\n"resources":{{\n{lines(resources)}}},\n"types":{{\n{lines(types)}}}}}'
    )


if __name__ == "__main__":
    main()
