"""Reads wire names and shapes from the source of a generated Pulumi Python SDK, without importing it."""

import ast
import enum
import functools
import re
from dataclasses import dataclass, field
from pathlib import Path

DOCSTRING = re.compile(r'""".*?"""', re.DOTALL)
DEFINITION = re.compile(r"^(?:class|def) (\w+)", re.MULTILINE)
GETTER = re.compile(
    r'@pulumi\.getter(?:\(name="(\w+)"\))?\n(?: +@_utilities\.deprecated\(\)\n)? +def (\w+)\(self\) -> (.+):$',
    re.MULTILINE,
)
CONSTANT_DEFAULT = re.compile(r"if (\w+) is None:\n +\1 = '([^']*)'$", re.MULTILINE)
RESOURCE = re.compile(r'@pulumi\.type_token\("([^"]+)"\)\nclass (\w+)')
FUNCTION = re.compile(r"pulumi\.runtime\.invoke\('([^']+)', __args__, opts=opts(?:, typ=(\w+))?")
ARGUMENT = re.compile(r"__args__\['(\w+)'\] = (\w+)")
TRANSPARENT = {"Optional", "Input", "Output", "InputType"}


class Leaf(enum.Enum):
    """What a property holds once lists and maps are peeled off."""

    STRING = "string"
    NUMBER = "number"
    BOOL = "bool"
    ASSET = "asset"
    ARCHIVE = "archive"
    DOCUMENT = "document"  # a string, or an object that stands for its JSON
    OBJECT = "object"
    ANY = "any"


SCALARS = {"str": Leaf.STRING, "int": Leaf.NUMBER, "float": Leaf.NUMBER, "bool": Leaf.BOOL, "Archive": Leaf.ARCHIVE}


@dataclass(frozen=True)
class Property:
    """One property of a class: `lists` deep in lists, then a leaf, which may be the class at `target`."""

    leaf: Leaf
    lists: int = 0
    target: tuple[Path, str] | None = None
    default: str | None = None


Properties = dict[str, Property]


@dataclass
class Member:
    """A resource, a function or the provider."""

    token: str
    is_function: bool
    inputs: Properties = field(default_factory=dict)
    outputs: Properties = field(default_factory=dict)


@functools.cache
def definitions(path: Path) -> dict[str, str]:
    """The text of each top-level class and function of a file, less its docstrings."""
    if not path.exists():
        return {}
    source = DOCSTRING.sub("", path.read_text(encoding="utf-8"))
    starts = list(DEFINITION.finditer(source))
    ends = [match.start() for match in starts[1:]] + [len(source)]
    return {match[1]: source[match.start() : end] for match, end in zip(starts, ends, strict=True)}


@functools.cache
def properties(path: Path, name: str) -> Properties:
    """The properties of a class, by wire name."""
    body = definitions(path)[name].partition("\n    class ")[0]  # less the result classes of its methods
    defaults = dict(CONSTANT_DEFAULT.findall(body))
    found = {}
    for wire_name, python_name, annotation in GETTER.findall(body):
        shape = _shape(ast.parse(annotation, mode="eval").body, path.parent)
        found[wire_name or python_name] = Property(shape.leaf, shape.lists, shape.target, defaults.get(python_name))
    return found


def members(package: Path) -> list[Member]:
    """Every resource and function of the SDK, and its provider."""
    found = []
    for path in sorted(package.rglob("*.py")):
        if path.name.startswith("_") or path.name == "outputs.py":
            continue
        source = path.read_text(encoding="utf-8")
        if resource := RESOURCE.search(source):
            found.append(_resource(path, *resource.groups()))
        elif function := FUNCTION.search(source):
            found.append(_function(path, *function.groups()))
    return found


def _resource(path: Path, token: str, name: str) -> Member:
    arguments = next(each for each in (f"{name}InitArgs", f"{name}Args", f"{name}Arrgs") if each in definitions(path))
    return Member(token, False, properties(path, arguments), properties(path, name))


def _function(path: Path, token: str, result: str | None) -> Member:
    body = next(text for text in definitions(path).values() if FUNCTION.search(text))
    signature = ast.parse(body).body[0]
    assert isinstance(signature, ast.FunctionDef)
    annotations = {argument.arg: argument.annotation for argument in signature.args.args if argument.annotation}
    inputs = {wire: _shape(annotations[python], path.parent) for wire, python in ARGUMENT.findall(body)}
    return Member(token, True, inputs, properties(path, result) if result else {})


def _shape(node: ast.expr, module: Path) -> Property:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return _class(node.value, module)
    if not isinstance(node, ast.Subscript):
        return Property(SCALARS.get(_last_name(node), Leaf.ANY))
    generic = _last_name(node.value)
    arguments = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if generic in TRANSPARENT or generic == "Mapping":
        return _shape(arguments[-1], module)
    if generic == "Sequence":
        element = _shape(arguments[0], module)
        return Property(element.leaf, element.lists + 1, element.target)
    if generic != "Union":
        raise ValueError(f"cannot read the annotation {ast.unparse(node)} in {module}")
    if _last_name(arguments[0]) == "Asset":
        return Property(Leaf.ASSET)
    first, second = _shape(arguments[0], module), _shape(arguments[1], module)
    return Property(Leaf.DOCUMENT) if (first.leaf, second.leaf) == (Leaf.STRING, Leaf.OBJECT) else first


def _class(reference: str, module: Path) -> Property:
    *qualifiers, name = reference.split(".")
    if qualifiers and qualifiers[0].startswith("_"):
        module = module.parent / qualifiers[0].removeprefix("_")
    path = module / ("outputs.py" if "outputs" in qualifiers else "_inputs.py")
    if name in definitions(path):
        return Property(Leaf.OBJECT, target=(path, name))
    return Property(Leaf.STRING)  # an enumeration, or a resource that stands for its id


def _last_name(node: ast.expr) -> str:
    return ast.unparse(node).rpartition(".")[2]
