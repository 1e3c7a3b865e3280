"""Counts what the catalogue covers."""

from collections.abc import Iterator, Sequence
from typing import Any

from azure_catalogue.graph import Json
from azure_catalogue.sdk_view import Namespace

_COLUMNS = ("Resources", "Functions", "Inputs placed", "Outputs placed", "Versioned tokens")

Share = tuple[int, int]


def report(namespaces: Sequence[Namespace]) -> str:
    """A Markdown page with a table for each SDK, and the inputs that have no place."""
    lines = [
        "# Coverage of the Azure catalogue",
        "",
        "`tools/azure-catalogue` writes this page. Each cell is covered/published. Inputs and outputs are counted at",
        "any depth in the covered resources and functions, once for each distinct object.",
    ]
    for sdk in dict.fromkeys(it.sdk for it in reversed(namespaces)):
        own = [it for it in namespaces if it.sdk == sdk]
        rows = {it.name: _shares(it) for it in own}
        rows["**Total**"] = [(sum(a for a, _ in it), sum(b for _, b in it)) for it in zip(*rows.values(), strict=True)]
        lines += ["", f"## SDK {sdk.version}", "", f"| Namespace | {' | '.join(_COLUMNS)} |", "|---" * 6 + "|"]
        lines += [f"| {name} | {' | '.join(f'{a}/{b}' if b else '' for a, b in row)} |" for name, row in rows.items()]
        lines += ["", "Inputs with no place, which are refused by name:", ""]
        lines += [f"- {it.name}: {', '.join(names)}" for it in own if (names := _unmapped(it))]
    return "\n".join(lines) + "\n"


def _shares(namespace: Namespace) -> list[Share]:
    published = [member.kind for member in namespace.module.members.values()]
    shares = [(len(namespace.of_kind(kind)), published.count(kind)) for kind in ("resource", "function")]
    for side in ("inputs", "outputs"):
        # The provider fills in `azureApiVersion`; ARM has no such field.
        places = [it["place"] for _, it in _properties(namespace, side) if it["name"] != "azureApiVersion"]
        shares.append((len(places) - places.count("unmapped"), len(places)))
    return [*shares, (sum(map(len, namespace.versioned.values())), len(namespace.module.versioned))]


def _unmapped(namespace: Namespace) -> list[str]:
    found = {f"`{owner}.{it['name']}`" for owner, it in _properties(namespace, "inputs") if it["place"] == "unmapped"}
    return sorted(found)


def _properties(namespace: Namespace, side: str) -> Iterator[tuple[str, Json]]:
    """Each property with its owner's name, less those below an unmapped one."""
    pending = [(name, member[side]) for name, member in namespace.members.items()]
    seen = set()
    while pending:
        owner, described = pending.pop()
        for prop in described["properties"]:
            yield owner, prop
            index = _object_index(prop["type"])
            if index is not None and index not in seen and prop["place"] != "unmapped":
                seen.add(index)
                pending.append((namespace.objects[index]["name"], namespace.objects[index]))


def _object_index(type_: Any) -> int | None:
    while isinstance(type_, dict) and "object" not in type_:
        type_ = type_.get("list") or type_.get("map")
    return type_["object"] if isinstance(type_, dict) else None
