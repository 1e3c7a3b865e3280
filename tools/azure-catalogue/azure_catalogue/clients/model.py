"""What one of Microsoft's client packages declares."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Shape:
    """The shape of a JSON value. `name` is a model's, `values` are an enum's."""

    kind: Literal["string", "date_time", "integer", "number", "boolean", "any", "enum", "list", "map", "model"]
    item: "Shape | None" = None
    name: str = ""
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Field:
    """One JSON key. `attribute` is its name in Python, which follows the same renames as Pulumi's name."""

    key: str
    attribute: str
    shape: Shape
    required: bool = False
    access: Literal["read_write", "read_only", "write_only", "create_only"] = "read_write"
    flattened: bool = False
    """Clients show this object's fields as if they were its owner's."""


@dataclass(frozen=True)
class Parameter:
    """A path or query parameter."""

    key: str
    attribute: str
    values: tuple[str, ...] = ()
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    api_version: str
    path_parameters: tuple[Parameter, ...]
    query_parameters: tuple[Parameter, ...]
    statuses: tuple[int, ...] = ()
    long_running: bool = False
    paged: bool = False
    request: Shape | None = None
    response: Shape | None = None
    name: str = ""


@dataclass(eq=False)
class Client:
    """One package of operations and models, such as `azure.mgmt.storage.v2024_01_01`."""

    name: str
    operations: list[Operation] = field(default_factory=list)
    models: dict[str, tuple[Field, ...]] = field(default_factory=dict)
    """The fields of each model, with those of its base and of its subtypes."""
