"""Small helpers over Python's syntax trees."""

import ast
from typing import Any


def last_name(node: ast.expr) -> str:
    """The final identifier of `a`, `a.b`, `a.b(...)` or `a.b[...]`, or the empty string."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return last_name(inner)
    return ""


def unquote(annotation: ast.expr) -> ast.expr:
    """The annotation that a forward reference such as `"outputs.Sku"` stands for."""
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        return ast.parse(annotation.value, mode="eval").body
    return annotation


def type_arguments(annotation: ast.expr) -> list[ast.expr]:
    """`[A, B]` for `X[A, B]`."""
    if not isinstance(annotation, ast.Subscript):
        return []
    return list(annotation.slice.elts) if isinstance(annotation.slice, ast.Tuple) else [annotation.slice]


def keyword(call: ast.Call, name: str) -> Any:
    """The literal value of a keyword argument, or None."""
    return next((ast.literal_eval(word.value) for word in call.keywords if word.arg == name), None)


def assignment(statement: ast.stmt) -> tuple[ast.expr, ast.expr] | None:
    """The target and the value of a simple assignment, annotated or not."""
    match statement:
        case ast.Assign(targets=[target], value=value):
            return target, value
        case ast.AnnAssign(target=annotated, value=ast.expr() as value):
            return annotated, value
    return None


def enum_members(node: ast.ClassDef) -> dict[str, Any]:
    """The constants of an enum class, by name."""
    pairs = filter(None, map(assignment, node.body))
    return {last_name(target): ast.literal_eval(value) for target, value in pairs}
