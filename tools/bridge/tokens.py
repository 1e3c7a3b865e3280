"""Finds the Terraform type behind each token."""

from collections.abc import Iterator

from . import exceptions, names
from .sdk import Member
from .terraform import Fields

# Nearly every type has these, so they say nothing of which type it is.
COMMON = {"id", "region", "timeouts"}
REQUIRED_AGREEMENT = 0.8


class Types:
    """The resource types, or the data sources, of one provider."""

    def __init__(self, package: str, types: dict[str, Fields]) -> None:
        self.types = types
        self.by_squashed_name = {names.squash(name.removeprefix(package)): name for name in types}

    def find(self, member: Member) -> str | None:
        """The first candidate whose fields are the member's properties. A name alone is never trusted."""
        return next(
            (each for each in self._candidates(member) if self.agreement(member, each) >= REQUIRED_AGREEMENT), None
        )

    def agreement(self, member: Member, name: str) -> float:
        """The share of both sides' top-level names that pair up."""
        fields = {key: field for key, field in self.types[name].items() if key not in COMMON}
        properties = (member.inputs.keys() | member.outputs.keys()) - COMMON
        paired = names.pair(properties, fields, exceptions.renames(name))
        total = len(properties) + len(fields)
        return 2 * len(paired) / total if total else 1.0

    def _candidates(self, member: Member) -> Iterator[str]:
        _, location, name = member.token.split(":")
        module = location.partition("/")[0]
        if listed := exceptions.TYPES.get(f"{module}.{name}"):
            yield from [listed] if listed in self.types else []
            return
        name = name.removeprefix("get" if member.is_function else "Random")
        name = names.squash(name.removesuffix("V2") if module == "s3" else name)
        for prefix in (module, *exceptions.MODULE_PREFIXES.get(module, ()), ""):
            if found := self.by_squashed_name.get(names.squash(prefix) + name):
                yield found
