"""Asks OpenTofu for the schemas of the providers in a mirror, and keeps what the mapping needs."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Field:
    """An attribute or a nested block: `lists` deep in lists and sets, then a scalar or an object with `fields`."""

    lists: int
    is_string: bool = False
    fields: "Fields | None" = None


Fields = dict[str, Field]


@dataclass(frozen=True)
class Schema:
    """One provider's configuration, resource types and data sources."""

    config: Fields
    resources: dict[str, Fields]
    data_sources: dict[str, Fields]


def load(tofu: Path, mirror: Path, versions: dict[str, str]) -> dict[str, Schema]:
    """The schema of each named provider."""
    required = {
        name: {"source": f"registry.terraform.io/hashicorp/{name}", "version": version}
        for name, version in versions.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf.json").write_text(json.dumps({"terraform": {"required_providers": required}}))
        Path(folder, "tofurc").touch()
        environment = {"TF_CLI_CONFIG_FILE": f"{folder}/tofurc"}
        for arguments in (["init", f"-plugin-dir={mirror}"], ["providers", "schema", "-json"]):
            run = subprocess.run([tofu, *arguments], cwd=folder, env=environment, check=True, stdout=subprocess.PIPE)
    schemas = json.loads(run.stdout)["provider_schemas"]
    return {source.rpartition("/")[2]: _schema(schema) for source, schema in schemas.items()}


def _schema(schema: dict[str, Any]) -> Schema:
    def blocks(key: str) -> dict[str, Fields]:
        return {name: _block(each["block"]) for name, each in schema.get(key, {}).items()}

    return Schema(_block(schema["provider"]["block"]), blocks("resource_schemas"), blocks("data_source_schemas"))


def _block(block: dict[str, Any]) -> Fields:
    fields = {name: _type(attribute["type"]) for name, attribute in block.get("attributes", {}).items()}
    for name, nested in block.get("block_types", {}).items():
        fields[name] = Field(int(nested["nesting_mode"] in ("list", "set")), fields=_block(nested["block"]))
    return fields


def _type(constraint: str | list[Any]) -> Field:
    if isinstance(constraint, str):
        return Field(0, is_string=constraint == "string")
    kind, inner = constraint[:2]
    if kind == "object":
        return Field(0, fields={name: _type(each) for name, each in inner.items()})
    element = _type(inner)
    return Field(element.lists + (kind != "map"), element.is_string, element.fields)
