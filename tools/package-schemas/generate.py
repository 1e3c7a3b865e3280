"""Writes the schema that Rust bindings for a built-in package are made from, by reading Pulumi's Python SDK.

source scripts/environment.sh && bash scripts/tools/kubernetes.sh
for package in awsx eks kubernetes; do
    "$PURLIN_TEST_TOOLS/python-kubernetes/bin/python" tools/package-schemas/generate.py $package \
        > crates/codegen/schemas/$package.json
done
"""

import argparse
import collections.abc
import enum
import importlib
import importlib.metadata
import inspect
import json
import re
import typing
from pathlib import Path
from typing import Any

import pulumi
from pulumi import _types

Json = dict[str, Any]

# The components that purlin serves, and the resources of `kubernetes` that are not objects of the API.
LISTED = {
    "awsx": {
        "ec2": ["DefaultVpc", "Vpc"],
        "ecr": ["Image", "Repository"],
        "ecs": ["FargateService", "FargateTaskDefinition"],
        "lb": ["ApplicationLoadBalancer"],
    },
    "eks": {"": ["Addon", "Cluster", "ManagedNodeGroup", "NodeGroupSecurityGroup", "NodeGroupV2", "VpcCniAddon"]},
    "kubernetes": {
        "helm.v3": ["Release"],
        "helm.v4": ["Chart"],
        "kustomize.v2": ["Directory"],
        "yaml.v2": ["ConfigFile", "ConfigGroup"],
    },
}
ANY = {"$ref": "pulumi.json#/Any"}
LEAVES: dict[Any, Json] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    pulumi.Asset: {"$ref": "pulumi.json#/Asset"},
    pulumi.Archive: {"$ref": "pulumi.json#/Archive"},
}
# The SDK calls more of an object's outputs required, but the API server leaves out what is empty.
ALWAYS_RETURNED = ("apiVersion", "kind", "metadata")


def summary(thing: object) -> Json:
    sentence = re.split(r"(?<=\.)\s|\n", inspect.getdoc(thing) or "", maxsplit=1)[0]
    return {"description": sentence} if sentence and not sentence.startswith((":param", "Create a ")) else {}


def is_output(hint: Any) -> bool:
    return hint is pulumi.Output or typing.get_origin(hint) is pulumi.Output


def is_resource(hint: Any) -> bool:
    return inspect.isclass(hint) and issubclass(hint, pulumi.Resource)


def folder(cls: type) -> str:
    """`apps.v1` for a class of `pulumi_kubernetes.apps.v1.outputs`."""
    return ".".join(cls.__module__.split(".")[1:-1])


def api_objects() -> list[Any]:
    """The kinds of Kubernetes' stable API versions, without their lists and patches."""
    root = importlib.import_module("pulumi_kubernetes")
    found = []
    for file in sorted(Path(root.__path__[0]).glob("*/v*/[A-Z]*.py")):
        group, version, kind = file.with_suffix("").parts[-3:]
        is_stable = version[1:].isdigit() and group not in ("helm", "kustomize", "meta", "yaml")
        if is_stable and not kind.endswith(("List", "Patch")):
            found.append(getattr(importlib.import_module(f"{root.__name__}.{group}.{version}.{kind}"), kind))
    return found


class Package:
    def __init__(self, name: str) -> None:
        self.name = name
        self.sdk = importlib.import_module(f"pulumi_{name}")
        self.types: dict[str, Json] = {}
        self.resources: list[Any] = [
            getattr(importlib.import_module(f"{self.sdk.__name__}.{module}".rstrip(".")), it)
            for module, names in LISTED[name].items()
            for it in names
        ]
        self.resources += api_objects() if name == "kubernetes" else []
        self.modules = {folder(it): it.pulumi_type.split(":")[1] for it in self.resources}

    def token(self, cls: type) -> str:
        """Types that are borrowed from the AWS package become our own, so that bindings need not match their names."""
        module, name = folder(cls), cls.__name__.removesuffix("Args")
        if module in self.modules:
            return f"{self.name}:{self.modules[module]}:{name}"
        if cls.__module__.startswith("pulumi_kubernetes.") and module:
            return f"{self.name}:{module.replace('.', '/') if self.name == 'kubernetes' else 'index'}:{name}"
        return f"{self.name}:index:{'' if module == self.name else module.title()}{name}"

    def reference(self, cls: Any) -> Json:
        if issubclass(cls, pulumi.ProviderResource):
            return {"$ref": "#/provider"}
        package = cls.pulumi_type.split(":")[0]
        pointer = f"#/resources/{cls.pulumi_type.replace('/', '%2F')}"
        # A program that uses `eks` should not have to compile the bindings of `kubernetes`.
        return {"$ref": {self.name: pointer, "aws": f"/aws/schema.json{pointer}"}.get(package, ANY["$ref"])}

    def describe(self, hint: Any) -> Json:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if hint in LEAVES:
            return LEAVES[hint]
        if origin is typing.Literal:
            return {"type": "string", "const": arguments[0]}
        if origin in (collections.abc.Sequence, list):
            return {"type": "array", "items": self.describe(arguments[0])}
        if origin in (collections.abc.Mapping, dict):
            return {"type": "object", "additionalProperties": self.describe(arguments[1])}
        if origin in (collections.abc.Awaitable, pulumi.Output):
            return self.describe(arguments[0])
        if origin is typing.Union:
            return self.union([it for it in arguments if it is not type(None) and not is_output(it)])
        if not inspect.isclass(hint) or hint is Any:
            return ANY
        if is_resource(hint):
            return self.reference(hint)
        if self.token(hint) not in self.types:
            self.define(hint, self.types.setdefault(self.token(hint), {}))
        return {"$ref": f"#/types/{self.token(hint)}"}

    def union(self, hints: list[Any]) -> Json:
        """An input is a union of a type and its future. Where a resource or its data will do, it is the resource."""
        forms = {json.dumps(self.describe(it)) for it in [it for it in hints if is_resource(it)] or hints}
        return json.loads(forms.pop()) if len(forms) == 1 else {"oneOf": [json.loads(it) for it in sorted(forms)]}

    def define(self, cls: type, into: Json) -> None:
        if issubclass(cls, enum.Enum):
            into |= {"type": "string", "enum": [{"name": it.name, "value": it.value} for it in cls]}
        else:
            into |= {"type": "object", **summary(cls), **self.members(cls)}

    def members(self, cls: type) -> Json:
        properties, required = {}, []
        scope = vars(self.sdk) | vars(importlib.import_module(cls.__module__))
        for _, name, getter in _types._py_properties(cls):
            hint = typing.get_type_hints(getter.fget, scope, {"Output": pulumi.Output, "T": Any})["return"]
            hint = typing.get_args(hint)[0] if is_output(hint) else hint
            properties[name] = self.describe(hint) | summary(getter)
            if type(None) not in typing.get_args(hint):
                required.append(name)
        return {"properties": properties, "required": required}

    def inputs(self, cls: type) -> Json:
        names = vars(importlib.import_module(cls.__module__))
        members = self.members(names.get(f"{cls.__name__}Args") or names[f"{cls.__name__}InitArgs"])
        for name in re.findall(r'__dict__\["(\w+)"\] = .* else pulumi.Output.secret', inspect.getsource(cls)):
            members["properties"][re.sub(r"_(.)", lambda it: it[1].upper(), name)]["secret"] = True
        kind = {"isComponent": True} if issubclass(cls, pulumi.ComponentResource) else {}
        return kind | {"inputProperties": members["properties"], "requiredInputs": members["required"]}

    def outputs(self, cls: type) -> Json:
        members = self.members(cls)
        for names in re.findall(r"additional_secret_outputs=(\[.*\])", inspect.getsource(cls)):
            for name in json.loads(names):
                members["properties"][name]["secret"] = True
        if issubclass(cls, pulumi.CustomResource):
            members["required"] = [name for name in members["required"] if name in ALWAYS_RETURNED]
        return members

    def schema(self) -> str:
        # Inputs come first: a type that is both passed and returned requires only what a program must give.
        resources = {it.pulumi_type: self.inputs(it) for it in self.resources}
        for it in self.resources:
            resources[it.pulumi_type] |= self.outputs(it)
        provider = self.inputs(self.sdk.Provider)
        head = compact({"name": self.name, "version": importlib.metadata.version(self.sdk.__name__)})[:-1]
        return (
            f'{head},\n"provider":{compact(provider)},\n'
            f'"resources":{{\n{lines(resources)}}},\n"types":{{\n{lines(self.types)}}}}}'
        )


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def lines(entries: dict[str, Json]) -> str:
    return ",\n".join(f"{compact(key)}:{compact(entries[key])}" for key in sorted(entries))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Prints the schema of a built-in package.")
    parser.add_argument("package", choices=LISTED)
    print(Package(parser.parse_args().package).schema())
