"""Regenerates the data of the `purlin-azure-catalogue` crate."""

import argparse
import gc
import sys
from pathlib import Path

from azure_catalogue import arm_view, coverage, output, sdk_view, versioned
from azure_catalogue.clients import parse as client_parser
from azure_catalogue.errors import CatalogueError
from azure_catalogue.routes import Routes
from azure_catalogue.sdk import parse as sdk_parser
from azure_catalogue.tables import Tables

_TOOL = Path(__file__).parent.parent
_DATA = _TOOL.parent.parent / "crates" / "azure-catalogue" / "data"


def generate(tables: Tables) -> dict[str, bytes]:
    clients = {spec: client_parser.load(spec) for specs in tables.clients.values() for spec in specs}
    routes = {name: Routes(clients[spec] for spec in specs) for name, specs in tables.clients.items()}
    namespaces = [
        sdk_view.build(name, sdk, sdk_parser.load(sdk.version, name), routes[name], tables)
        for sdk in tables.sdks
        for name in sdk.namespaces
    ]
    for namespace in namespaces:
        lenders = [it for it in namespaces if it.name == namespace.name and it.sdk.major >= namespace.sdk.major]
        versioned.cover(namespace, lenders)
    providers = arm_view.build(clients.values(), tables)
    if problems := [problem for it in namespaces for problem in it.problems] + tables.unused():
        raise CatalogueError("\n".join(dict.fromkeys(problems)))
    files = {f"v{it.sdk.major}/{it.name}": it.to_json() for it in namespaces if it.members}
    files |= {f"arm/{name}": data for name, data in providers.items()}
    return output.render(files, coverage.report([it for it in namespaces if it.members]))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m azure_catalogue", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the committed data is stale")
    arguments = parser.parse_args()
    gc.disable()  # Syntax trees have no cycles, and scanning them would take most of the run.
    try:
        rendered = generate(Tables(_TOOL / "tables"))
    except CatalogueError as error:
        print(error, file=sys.stderr)
        return 1
    if not arguments.check:
        output.write(_DATA, rendered)
        print("".join(line for line in rendered["coverage.md"].decode().splitlines(True) if line[:2] in ("##", "| ")))
    elif stale := output.stale(_DATA, rendered):
        print(f"stale: {', '.join(stale)}\nRun `{parser.prog}` in {_TOOL}.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
