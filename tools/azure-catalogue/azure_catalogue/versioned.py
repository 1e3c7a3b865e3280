"""Covers 2.x's versioned tokens, such as `azure-native:storage/v20230101:StorageAccount`.

Describing each of the hundreds of versioned modules would multiply the data. A versioned token keeps its own API
version and borrows the shape of a plain token instead; an input that this shape lacks is refused by name.
"""

import re
from collections.abc import Sequence

from azure_catalogue.placement import spelling
from azure_catalogue.sdk.model import Member, VersionedMember
from azure_catalogue.sdk_view import Namespace


def api_version(module: str) -> str:
    """`2023-01-01-preview` for `v20230101preview`."""
    return re.sub(r"v(\d{4})(\d\d)(\d\d)([a-z]*)", r"\1-\2-\3-\4", module).rstrip("-")


def cover(namespace: Namespace, lenders: Sequence[Namespace]) -> None:
    """Fills in `namespace.versioned`. `lenders` are the same namespace in each SDK that may lend a shape."""
    by_file = [(it, {member.file: member for member in it.module.members.values()}) for it in lenders]
    for versioned in sorted(namespace.module.versioned, key=lambda it: (it.module, it.file)):
        offered = [(it, files[versioned.file]) for it, files in by_file if versioned.file in files]
        usable = [(it, member) for it, member in offered if _same_url(versioned, it, member)]
        if usable:
            lender, member = max(usable, key=lambda pair: _fit(versioned, pair[1]))
            token = f"azure-native:{namespace.name}/{versioned.module}:{member.name}"
            described = {"api_version": api_version(versioned.module), "shape": lender.sdk.major}
            namespace.versioned[member.kind][token] = described


def _same_url(versioned: VersionedMember, lender: Namespace, member: Member) -> bool:
    """Whether the versioned type has an input for each placeholder. One name can mean two types over the years."""
    if member.name not in lender.members:
        return False
    inputs = lender.members[member.name]["inputs"]["properties"]
    in_path = {spelling(it["name"]) for it in inputs if isinstance(it["place"], dict) and "path" in it["place"]}
    return in_path <= set(map(spelling, versioned.inputs))


def _fit(versioned: VersionedMember, member: Member) -> tuple[int, bool, int]:
    """Prefers the shape with the most of the token's inputs, then the oldest that is not older than the token."""
    shared = {spelling(it.name) for it in member.inputs} & set(map(spelling, versioned.inputs))
    day = int((member.api_version or "")[:10].replace("-", ""))
    recent_enough = day >= int(versioned.module[1:9])
    return len(shared), recent_enough, -day if recent_enough else day
