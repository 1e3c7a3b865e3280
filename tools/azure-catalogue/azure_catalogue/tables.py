"""The checked-in tables. Each remembers which entries were used, so that a stale one fails the run."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Table(Generic[T]):
    def __init__(self, title: str, entries: Mapping[str, T]) -> None:
        self._title = title
        self._entries = entries
        self._used: set[str] = set()

    def get(self, *keys: str) -> T | None:
        """The entry of the first key that has one."""
        for key in keys:
            if key in self._entries:
                self._used.add(key)
                return self._entries[key]
        return None

    def unused(self) -> Iterator[str]:
        return (f"{self._title}: `{key}` matches nothing" for key in self._entries if key not in self._used)


@dataclass(frozen=True)
class SdkRelease:
    version: str
    namespaces: tuple[str, ...]

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


class Tables:
    """Everything under `tables/`. Keys start with the namespace, as in `storage:StorageAccount`."""

    def __init__(self, folder: Path) -> None:
        sources = _read(folder / "sources.toml")
        self.clients: dict[str, list[str]] = sources["namespaces"]
        self.sdks = [SdkRelease(sdk["version"], tuple(sdk.get("only", self.clients))) for sdk in sources["sdks"]]

        operations = {path.stem: _read(path) for path in sorted((folder / "operations").glob("*.toml"))}
        routes = {f"{ns}:{name}": it for ns, file in operations.items() for name, it in file["routes"].items()}
        excluded = {
            f"{ns}:{name}": group["reason"]
            for ns, file in operations.items()
            for group in file.get("excluded", [])
            for name in group["names"]
        }
        self.routes = Table[str]("operations", routes)
        self.excluded = Table[str]("operations [[excluded]]", excluded)

        lifecycle, fields = _read(folder / "lifecycle.toml"), _read(folder / "fields.toml")
        self.names = Table[dict[str, Any]]("names.toml", _read(folder / "names.toml"))
        self.replace_on_change = _each(lifecycle, "lifecycle.toml", "replace_on_change")
        self.changes_in_place = _each(lifecycle, "lifecycle.toml", "changes_in_place")
        self.no_default_location = _set(lifecycle, "lifecycle.toml", "no_default_location")
        self.always_exists = _set(lifecycle, "lifecycle.toml", "always_exists")
        self.resets = Table[dict[str, Any]]("lifecycle.toml [resets]", lifecycle["resets"])
        self.secret = _set(fields, "fields.toml", "secret")
        self.never_returned = _set(fields, "fields.toml", "never_returned")
        self.read_elsewhere = _set(fields, "fields.toml", "read_elsewhere")
        self.places = Table[str]("fields.toml [places]", fields["places"])

    def unused(self) -> list[str]:
        return [problem for table in vars(self).values() if isinstance(table, Table) for problem in table.unused()]


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text())


def _set(file: Mapping[str, Any], title: str, key: str) -> Table[bool]:
    return Table(f"{title} {key}", dict.fromkeys(file[key], True))


def _each(file: Mapping[str, Any], title: str, key: str) -> Table[bool]:
    """A table of lists, as the set of each `name.item`."""
    return Table(f"{title} [{key}]", {f"{name}.{item}": True for name, items in file[key].items() for item in items})
