"""Numbers the nodes of a graph of types, which may have cycles, and merges those that are alike."""

import json
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Link:
    """Stands for a node inside JSON that is not finished yet."""

    index: int


class Graph:
    def __init__(self) -> None:
        self._links: dict[Hashable, Link] = {}
        self._nodes: list[Json] = []

    def link(self, key: Hashable, build: Callable[[], Json]) -> Link:
        """The node for `key`, built on first use. `build` may ask for the same key again."""
        if key not in self._links:
            self._links[key] = Link(len(self._nodes))
            self._nodes.append({})
            self._nodes[self._links[key].index] = build()
        return self._links[key]

    def node(self, link: Link) -> Json:
        return self._nodes[link.index]

    def finish(self, roots: Any) -> tuple[Any, list[Json]]:
        """`roots` and the distinct nodes, with every link turned into an index among those nodes."""
        classes = [0] * len(self._nodes)
        while True:
            seen: dict[str, int] = {}
            refined = [seen.setdefault(_encode(node, classes), len(seen)) for node in self._nodes]
            if refined == classes:
                return json.loads(_encode(roots, classes)), [json.loads(text) for text in seen]
            classes = refined


def _encode(value: Any, classes: list[int]) -> str:
    return json.dumps(value, default=lambda link: classes[link.index])


def compact(**members: Any) -> Json:
    """An object without the members that the Rust side takes as its defaults."""
    return {key: value for key, value in members.items() if value}
