"""Operations of several clients, gathered by URL."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from azure_catalogue.clients.model import Client, Operation

_IN_GROUP = re.compile(r"^/subscriptions/\{\}/resourcegroups/\{\}/providers/", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Offer:
    """An operation as one client has it."""

    client: Client
    operation: Operation


def placeholders(path: str) -> list[str]:
    return _PLACEHOLDER.findall(path)


def raw_placeholders(path: str) -> list[str]:
    """The placeholders that stand for several segments: a leading scope, or the path of a parent."""
    return [name for name in placeholders(path) if path.startswith(f"/{{{name}}}") or name == "parentResourcePath"]


def settled_path(operation: Operation) -> str:
    """The operation's path, with each placeholder that has only one legal value filled in."""
    path = operation.path
    for parameter in operation.path_parameters:
        if len(parameter.values) == 1:
            path = path.replace(f"{{{parameter.key}}}", parameter.values[0])
    return path


def route_of(operation: Operation) -> str:
    """How the tables spell an operation's URL: with bare placeholders, and relative to a resource group."""
    return _IN_GROUP.sub("", _PLACEHOLDER.sub("{}", settled_path(operation)).rstrip("/"))


class Routes:
    """Looks up operations by method and route, in any case."""

    def __init__(self, clients: Iterable[Client]) -> None:
        self._offers: dict[tuple[str, str], list[Offer]] = defaultdict(list)
        for client in clients:
            for operation in client.operations:
                self._offers[operation.method, route_of(operation).lower()].append(Offer(client, operation))

    def all(self) -> Iterable[list[Offer]]:
        return self._offers.values()

    def find(self, method: str, route: str, api_version: str) -> list[Offer]:
        """Every client's offer of one operation, those nearest to `api_version` first."""
        offers = self._offers.get((method, route.lower()), [])
        return sorted(offers, key=lambda offer: _distance(offer.operation.api_version, api_version))


def _distance(offered: str, wanted: str) -> tuple[bool, int]:
    if not offered:
        return True, date.max.toordinal()
    return offered != wanted, abs((date.fromisoformat(offered[:10]) - date.fromisoformat(wanted[:10])).days)
