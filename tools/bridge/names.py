"""The rules by which Pulumi's names follow from Terraform's."""

from collections.abc import Iterable

from .terraform import Fields

IRREGULAR_PLURALS = {"child": "children", "index": "indices", "criterion": "criteria", "datum": "data"}


def camel(name: str) -> str:
    """The name that the bridge gives a field when its table says nothing."""
    first, *rest = name.split("_")
    return first + "".join(word[:1].upper() + word[1:] for word in rest)


def squash(name: str) -> str:
    """A name without the case and the underscores in which the two sides differ."""
    return name.replace("_", "").lower()


def plurals(word: str) -> list[str]:
    """The forms that Pulumi's inflector can give a list's name."""
    forms = [word + "s", word + "es"]
    for ending, plural in {"y": "ies", "is": "es", "um": "a", "f": "ves", **IRREGULAR_PLURALS}.items():
        if word.endswith(ending):
            forms.append(word.removesuffix(ending) + plural)
    return forms


def pair(properties: Iterable[str], fields: Fields, renames: dict[str, str]) -> dict[str, str]:
    """The Terraform name of each property that has exactly one: by a listed rename, by its name, or by its plural."""
    names = list(properties)
    paired = {name: renames[name] for name in names if renames.get(name) in fields}
    exact = {squash(name): name for name in fields if name not in paired.values()}
    paired |= {name: exact[squash(name)] for name in names if name not in paired and squash(name) in exact}
    free = [name for name, field in fields.items() if field.lists and name not in paired.values()]
    for name in names:
        singulars = [each for each in free if name not in paired and squash(name) in plurals(squash(each))]
        if len(singulars) == 1:
            paired[name] = singulars[0]
    return paired
