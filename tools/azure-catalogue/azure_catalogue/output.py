"""Writes the crate's `data` folder."""

import gzip
import json
from collections.abc import Mapping
from pathlib import Path

from azure_catalogue.graph import Json


def render(files: Mapping[str, Json], coverage: str) -> dict[str, bytes]:
    """The uncompressed content of each file, given the data by `folder/name`."""
    rendered = {f"{name}.json.gz": json.dumps(data, separators=(",", ":")).encode() for name, data in files.items()}
    entries = (
        f'    ("{folder}", "{name}", include_bytes!("{folder}/{name}.json.gz")),\n'
        for folder, name in sorted(path.split("/") for path in files)
    )
    rendered["files.rs"] = f"// Written by tools/azure-catalogue.\n&[\n{''.join(entries)}]\n".encode()
    rendered["coverage.md"] = coverage.encode()
    return rendered


def stale(folder: Path, rendered: Mapping[str, bytes]) -> list[str]:
    """The files that differ. Contents are compared unpacked, because versions of zlib pack differently."""
    present = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    contents = {
        name: gzip.decompress(it.read_bytes()) if it.suffix == ".gz" else it.read_bytes()
        for name, it in present.items()
    }
    return sorted(name for name in {*contents, *rendered} if contents.get(name) != rendered.get(name))


def write(folder: Path, rendered: Mapping[str, bytes]) -> None:
    for name in stale(folder, rendered):
        path = folder / name
        if name in rendered:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress(rendered[name], mtime=0) if path.suffix == ".gz" else rendered[name])
        else:
            path.unlink()
