"""Fetches pinned packages and keeps what was parsed from them, both outside the checkout."""

import functools
import hashlib
import os
import pickle
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

T = TypeVar("T")

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "purlin-azure-catalogue"


@dataclass(frozen=True)
class Release:
    """One published version of a distribution."""

    name: str
    version: str

    def sources(self, wanted: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
        """The import path and text of each Python file that is `wanted`."""
        archive = self._archive()
        if archive.suffix == ".whl":
            wheel = _open_wheel(archive)
            for path in sorted(wheel.namelist()):
                if path.endswith(".py") and wanted(path):
                    yield path, wheel.read(path).decode()
            return
        with tarfile.open(archive) as tar:
            for member in tar:
                path = member.name.partition("/")[2]
                if path.endswith(".py") and wanted(path) and (file := tar.extractfile(member)):
                    yield path, file.read().decode()

    def _archive(self) -> Path:
        folder = CACHE / "wheels"
        stem = f"{self.name.replace('-', '_')}-{self.version}"
        patterns = (f"{stem}-*.whl", f"{stem}.tar.gz")
        if not any(any(folder.glob(pattern)) for pattern in patterns):
            download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", str(folder)]
            subprocess.run([*download, f"{self.name}=={self.version}"], check=True)
        return next(path for pattern in patterns for path in folder.glob(pattern))


@functools.cache
def _open_wheel(path: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def cached(parser: str, key: str, parse: Callable[[], T]) -> T:
    """The result of `parse`, kept until the source of the sub-package `parser` changes."""
    path = CACHE / "parsed" / f"{parser}-{_fingerprint(parser)}" / f"{key.replace('/', '.')}.pickle"
    if path.exists():
        return cast(T, pickle.loads(path.read_bytes()))
    print(f"parsing {key}", file=sys.stderr)
    value = parse()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(pickle.dumps(value))
    partial.replace(path)
    return value


@functools.cache
def _fingerprint(parser: str) -> str:
    here = Path(__file__).parent
    files = [here / "syntax.py", *sorted((here / parser).glob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
