"""Reads one module of the SDK, such as `storage`."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from azure_catalogue.packages import Release, cached
from azure_catalogue.sdk.annotations import Enums, optional_depth, read_type
from azure_catalogue.sdk.model import Member, Module, Property, VersionedMember
from azure_catalogue.syntax import assignment, enum_members, keyword, last_name

_API_VERSION = re.compile(r"^(?:Uses Azure REST API version|API Version:) (\d{4}-\d\d-\d\d(?:-[a-z]+)?)", re.MULTILINE)
_TOKEN = re.compile(r"(?:__init__\(\s*|invoke\()'azure-native:\w+:(\w+)'")
_VERSIONED_INPUT = re.compile(r"""__props__\.__dict__\["(\w+)"\] = (?!None)|__args__\['(\w+)'\]""")
_PARAMETER = re.compile(r"^:param .*? (\w+): (.*)$", re.MULTILINE)
_SUB_RESOURCE_NOTE = "These are also available as standalone resources"
_LONGEST_DESCRIPTION = 240


def load(version: str, namespace: str) -> Module:
    """The module `namespace` of one SDK release; empty if the release has none."""
    prefix = f"pulumi_azure_native/{namespace}/"

    def wanted(path: str) -> bool:
        shared_by_version = re.search(r"/v\d\w+/(_\w+|outputs)\.py$", path)
        return path.startswith(prefix) and not shared_by_version

    def parse() -> Module:
        sources = Release("pulumi-azure-native", version).sources(wanted)
        return parse_module((path.removeprefix(prefix), text) for path, text in sources)

    return cached("sdk", f"pulumi-azure-native-{version}/{namespace}", parse)


def parse_module(sources: Iterable[tuple[str, str]]) -> Module:
    """Parses files given by their path inside the module."""
    module = Module()
    files = {}
    for path, text in sources:
        folder, _, file = path.rpartition("/")
        if folder:
            inputs = frozenset(first or second for first, second in _VERSIONED_INPUT.findall(text))
            module.versioned.append(VersionedMember(folder, file, inputs))
        else:
            files[file] = text
    module.enums = {node.name: enum_members(node) for node in _classes(ast.parse(files.get("_enums.py", "")))}
    for file, text in sorted(files.items()):
        if file in ("_inputs.py", "outputs.py"):
            typed = (node for node in _classes(ast.parse(text)) if node.decorator_list)
            module.classes.update((node.name, _properties(node, module.enums)) for node in typed)
        elif token := _TOKEN.search(text):
            read = _resource if token[1][0].isupper() else _function
            module.members[token[1]] = read(token[1], file, ast.parse(text), module.enums)
    return module


def summary(text: str) -> str:
    """The first sentence of a description, or nothing if that is long."""
    sentence = re.split(r"(?<!e\.g\.)(?<!i\.e\.)(?<=\.)\s|\n|<br", text.strip(), maxsplit=1)[0].strip()
    return sentence if len(sentence) <= _LONGEST_DESCRIPTION and not _API_VERSION.match(sentence) else ""


def _classes(tree: ast.Module) -> Iterator[ast.ClassDef]:
    return (node for node in tree.body if isinstance(node, ast.ClassDef))


def _methods(node: ast.ClassDef | ast.Module) -> Iterator[ast.FunctionDef]:
    return (child for child in node.body if isinstance(child, ast.FunctionDef))


def _api_version(docstring: str) -> str | None:
    found = _API_VERSION.search(docstring)
    return found[1] if found else None


def _resource(name: str, file: str, tree: ast.Module, enums: Enums) -> Member:
    arguments = next(node for node in _classes(tree) if "input_type" in map(last_name, node.decorator_list))
    resource = next(node for node in _classes(tree) if "CustomResource" in map(last_name, node.bases))
    docstring = ast.get_docstring(next(_methods(resource))) or ""
    inputs, outputs = _properties(arguments, enums), _properties(resource, enums)
    return Member("resource", name, file, _api_version(docstring), summary(docstring), inputs, outputs)


def _function(name: str, file: str, tree: ast.Module, enums: Enums) -> Member:
    plain, *lifted = _methods(tree)
    docstring = ast.get_docstring(plain) or ""
    descriptions = dict(_PARAMETER.findall(docstring))
    # Only the form that takes outputs tells optional arguments apart: it wraps them in `Optional` twice.
    annotations = {argument.arg: argument.annotation for argument in (lifted or [plain])[0].args.args}
    inputs = []
    for pair in map(assignment, plain.body):
        match pair:
            case (ast.Subscript(slice=ast.Constant(value=str(key))), ast.Name(id=argument)):
                if annotation := annotations[argument]:
                    required, description = optional_depth(annotation) < 2, summary(descriptions.get(argument, ""))
                    inputs.append(Property(key, read_type(annotation, enums), required, description))
    result = next(_classes(tree), None)
    outputs = _properties(result, enums) if result else ()
    return Member("function", name, file, _api_version(docstring), summary(docstring), tuple(inputs), outputs)


def _properties(node: ast.ClassDef, enums: Enums) -> tuple[Property, ...]:
    properties = {}
    for method in _methods(node):
        getter = next((it for it in method.decorator_list if last_name(it) == "getter"), None)
        if getter and method.returns:
            name = keyword(getter, "name") if isinstance(getter, ast.Call) else method.name
            docstring = ast.get_docstring(method, clean=False) or ""
            properties[method.name] = Property(
                name,
                read_type(method.returns, enums),
                required=optional_depth(method.returns) == 0,
                description=summary(docstring),
                sub_resources=_SUB_RESOURCE_NOTE in docstring,
            )
    for name, changes in _injected_values(node):
        properties[name] = replace(properties[name], **changes)
    return tuple(properties.values())


def _injected_values(node: ast.ClassDef) -> Iterator[tuple[str, dict[str, Any]]]:
    """The defaults and constants that a class's constructor fills in, as changes to its properties."""
    constructor = next((method for method in _methods(node) if method.name == "__init__"), None)
    for statement in constructor.body if constructor else []:
        match statement:
            case ast.If(body=[ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant() | ast.UnaryOp() as value)]):
                yield name, {"default": ast.literal_eval(value)}
            case ast.Expr(ast.Call(args=[_, ast.Constant(value=str(name)), ast.Constant(value=str(constant))])):
                yield name, {"constants": (constant,)}
