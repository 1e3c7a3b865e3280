"""What one module of Pulumi's SDK declares."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Type:
    """A property's type. `names` holds an enum's name, or the classes that an object may be one of."""

    kind: Literal["string", "integer", "number", "boolean", "any", "enum", "list", "map", "object"]
    item: "Type | None" = None
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Property:
    name: str
    type: Type
    required: bool = False
    description: str = ""
    default: Any = None
    constants: tuple[str, ...] = ()
    """The values that the SDK forces, as it does for a discriminator."""
    sub_resources: bool = False


@dataclass(frozen=True)
class Member:
    """A resource or a function."""

    kind: Literal["resource", "function"]
    name: str
    file: str
    api_version: str | None
    description: str
    inputs: tuple[Property, ...]
    outputs: tuple[Property, ...]


@dataclass(frozen=True)
class VersionedMember:
    """A file of a versioned module such as `storage/v20230101`."""

    module: str
    file: str
    inputs: frozenset[str]


@dataclass
class Module:
    members: dict[str, Member] = field(default_factory=dict)
    classes: dict[str, tuple[Property, ...]] = field(default_factory=dict)
    enums: dict[str, dict[str, Any]] = field(default_factory=dict)
    versioned: list[VersionedMember] = field(default_factory=list)
