"""One JSON value on the wire, as several clients describe it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from azure_catalogue.clients.model import Client, Field, Shape
from azure_catalogue.routes import Offer
from azure_catalogue.tables import Table, Tables


@dataclass(frozen=True)
class View:
    """One client's shape for a value."""

    client: Client
    shape: Shape

    def fields(self) -> Iterator["Slot"]:
        return (Slot(self.client, self.shape.name, field) for field in self.client.models.get(self.shape.name, ()))

    def at(self, path: tuple[str, ...]) -> "Slot | None":
        """The field below this object at `path`, which is not empty."""
        slot = next((it for it in self.fields() if it.field.key == path[0]), None)
        return slot.view.at(path[1:]) if slot and path[1:] else slot


@dataclass(frozen=True)
class Slot:
    """One client's description of a key."""

    client: Client
    model: str
    field: Field

    @property
    def view(self) -> View:
        return View(self.client, self.field.shape)

    def table_keys(self) -> tuple[str, str]:
        """The two ways in which `fields.toml` may name this key: in one model, or in any."""
        return f"{self.model}.{self.field.key}", self.field.key


Value = tuple[View, ...]
"""Every client's view of one value, the most trusted first."""


def requests(offers: Iterable[Offer]) -> Value:
    return tuple(View(it.client, it.operation.request) for it in offers if it.operation.request)


def responses(offers: Iterable[Offer]) -> Value:
    return tuple(View(it.client, it.operation.response) for it in offers if it.operation.response)


def items(value: Value) -> Value:
    """The items of a list or a map."""
    return tuple(View(view.client, view.shape.item) for view in value if view.shape.item)


def is_listed(slots: list[Slot], table: Table[bool]) -> bool:
    return table.get(*(key for slot in slots for key in slot.table_keys())) is not None


def is_secret(slots: list[Slot], tables: Tables) -> bool:
    return is_listed([it for it in slots if it.field.shape.kind not in ("boolean", "enum", "model")], tables.secret)


def is_never_returned(slots: list[Slot], tables: Tables) -> bool:
    return is_listed(slots, tables.never_returned) or any(slot.field.access == "write_only" for slot in slots)
