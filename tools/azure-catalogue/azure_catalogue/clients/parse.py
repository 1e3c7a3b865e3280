"""Reads one client package."""

import ast
import re
from collections.abc import Iterable

from azure_catalogue.clients.model import Client
from azure_catalogue.clients.models import parse_models
from azure_catalogue.clients.operations import parse_operations
from azure_catalogue.errors import CatalogueError
from azure_catalogue.packages import Release, cached
from azure_catalogue.syntax import enum_members


def load(spec: str) -> Client:
    """The client that `sources.toml` calls `spec`, such as `storage==22.2.0/v2024_01_01`."""
    parts = re.fullmatch(r"([\w-]+)==([\w.]+)((?:/\w+)*)", spec)
    if not parts:
        raise CatalogueError(f"sources.toml: `{spec}` is not of the form NAME==VERSION[/SUBPACKAGE]")
    name, version, subpackage = parts.groups()
    wanted = re.compile(rf"azure/mgmt/{name.replace('-', '/')}{subpackage}/((?:models|operations)/\w+\.py)")

    def parse() -> Client:
        sources = Release(f"azure-mgmt-{name}", version).sources(lambda path: bool(wanted.fullmatch(path)))
        return parse_client(spec, ((wanted.sub(r"\1", path), text) for path, text in sources))

    return cached("clients", f"azure-mgmt-{spec}", parse)


def parse_client(name: str, sources: Iterable[tuple[str, str]]) -> Client:
    """Parses files given by their path inside the package."""
    files = dict(sources)
    enums = {
        node.name: tuple(map(str, enum_members(node).values()))
        for path, text in files.items()
        if path.endswith("_enums.py")
        for node in ast.parse(text).body
        if isinstance(node, ast.ClassDef)
    }
    models = files.get("models/_models_py3.py") or files.get("models/_models.py")
    generated = (text for path, text in files.items() if path.startswith("operations/") and "_patch" not in path)
    operations = [operation for text in generated for operation in parse_operations(text, enums)]
    if not models or not operations:
        raise CatalogueError(f"sources.toml: `{name}` has no models or no request builders")
    return Client(name, operations, parse_models(ast.parse(models), enums))
