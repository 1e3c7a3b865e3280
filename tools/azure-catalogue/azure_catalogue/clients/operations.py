"""Reads a client's operations: a request builder gives the URL, and the methods that use it give the rest."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from azure_catalogue.clients.model import Operation, Parameter, Shape
from azure_catalogue.clients.models import Enums, annotated_shape, spelled_shape
from azure_catalogue.syntax import assignment, keyword, last_name, type_arguments, unquote

_BUILDER_CALL = re.compile(r"\b(build_\w+_request)\(")
_STATUSES = re.compile(r"response\.status_code not in \[([\d,\s]+)\]")
_API_VERSION = re.compile(r'"api-version",\s*"([^"]+)"')
_OLDER_BODY = re.compile(r'_serialize\.body\(\s*\w+,\s*"([^"]+)"')
_NEWER_BODY = re.compile(r"json\.dumps\(\s*(\w+)")


def parse_operations(text: str, enums: Enums) -> Iterator[Operation]:
    tree, lines = ast.parse(text), text.split("\n")

    def source(node: ast.FunctionDef) -> str:
        return "\n".join(lines[node.lineno - 1 : node.end_lineno])

    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name.startswith("build_"))
    builders = {node.name: _builder(node, source(node), enums) for node in functions}
    for group in (node for node in tree.body if isinstance(node, ast.ClassDef)):
        # The last definition of a name follows its overloads.
        methods = {node.name: node for node in group.body if isinstance(node, ast.FunctionDef)}
        for method in methods.values():
            body = source(method)
            if called := _BUILDER_CALL.search(body):
                yield _complete(builders[called[1]], group.name, method, methods, body, enums)


def _builder(node: ast.FunctionDef, source: str, enums: Enums) -> Operation:
    arguments = [*node.args.args, *node.args.kwonlyargs]
    hints = {it.arg: it.annotation for it in arguments if it.annotation}
    hints |= {last_name(it.target): it.annotation for it in node.body if isinstance(it, ast.AnnAssign)}

    def parameter(key: str, call: ast.expr) -> Parameter:
        serialized = next(it for it in ast.walk(call) if isinstance(it, ast.Call))
        attribute = ast.literal_eval(serialized.args[0])
        values = annotated_shape(hints[attribute], enums).values if attribute in hints else ()
        limits = (keyword(serialized, name) for name in ("min_length", "max_length", "pattern"))
        return Parameter(key, attribute, values, *limits)

    method, path, in_path, in_query = "", "", [], []
    for statement in (it for top in node.body for it in (top.body if isinstance(top, ast.If) else [top])):
        match assignment(statement) or statement:
            case (ast.Name(id="_url"), ast.Constant(str(url)) | ast.Call(args=[_, ast.Constant(str(url))])):
                path = url
            case (ast.Name(id="path_format_arguments"), ast.Dict(keys=keys, values=calls)):
                in_path = [parameter(ast.literal_eval(key), it) for key, it in zip(keys, calls, strict=True) if key]
            case (ast.Subscript(value=ast.Name(id="_params"), slice=ast.Constant(str(key))), call):
                in_query.append(parameter(key, call))
            case ast.Return(ast.Call() as request):
                method = keyword(request, "method")
    api_version = _API_VERSION.search(source)
    return Operation(method, path, api_version[1] if api_version else "", tuple(in_path), tuple(in_query))


def _complete(
    built: Operation,
    group: str,
    method: ast.FunctionDef,
    methods: Mapping[str, ast.FunctionDef],
    body: str,
    enums: Enums,
) -> Operation:
    public = method
    if initial := re.fullmatch(r"_(\w+)_initial", method.name):
        public = methods.get(f"begin_{initial[1]}", method)
    statuses = _STATUSES.search(body)
    response, paged = _response(public.returns, enums)
    return replace(
        built,
        statuses=tuple(sorted(map(int, re.findall(r"\d+", statuses[1])))) if statuses else (),
        long_running=public is not method,
        paged=paged,
        request=_request(method, body, enums),
        response=response,
        name=f"{group.removesuffix('Operations')}.{public.name.removeprefix('begin_')}",
    )


def _request(method: ast.FunctionDef, body: str, enums: Enums) -> Shape | None:
    if older := _OLDER_BODY.search(body):
        return spelled_shape(older[1])
    newer = _NEWER_BODY.search(body)
    annotation = next((it.annotation for it in method.args.args if newer and it.arg == newer[1]), None)
    return annotated_shape(annotation, enums) if annotation else None


def _response(annotation: ast.expr | None, enums: Enums) -> tuple[Shape | None, bool]:
    """The shape of the result, or of one item if the result is paged; and whether it is."""
    if annotation is None or (isinstance(annotation, ast.Constant) and annotation.value is None):
        return None, False
    annotation = unquote(annotation)
    name, arguments = last_name(annotation), type_arguments(annotation)
    if name == "LROPoller":
        return _response(arguments[0], enums)
    if name in ("Iterable", "ItemPaged"):
        return annotated_shape(arguments[0], enums), True
    # An existence check returns a boolean that is made from the status.
    return (None if name == "bool" else annotated_shape(annotation, enums)), False
