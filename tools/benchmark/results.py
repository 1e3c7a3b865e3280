"""Measurements, each saved as a line of JSON the moment that it is made."""

import json
import statistics
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from .meter import Failed, Usage
from .stacks import Operation

FORMAT = 1


class Case(NamedTuple):
    workload: str
    size: int
    operation: Operation
    tool: str

    def __str__(self) -> str:
        return f"{self.workload} of {self.size:,}, {self.operation}, {self.tool}"


@dataclass(frozen=True)
class Sample:
    case: Case
    usage: Usage
    # For a program in a language: its share of `usage.others_cpu`.
    program_cpu: float = 0
    # For state in a bucket: the bytes of all requests, and of the checkpoint.
    uploaded: int = 0
    state: int = 0

    def __str__(self) -> str:
        usage = self.usage
        figures = [
            f"{'stopped after ' * usage.stopped}{usage.wall:.3f} s",
            f"own CPU {usage.own_cpu:.3f} s",
            f"others' CPU {usage.others_cpu:.3f} s",
            f"own memory {usage.own_memory / 2**20:.0f} MiB",
            *[f"program's CPU {self.program_cpu:.3f} s"] * bool(self.program_cpu),
            *[f"{self.uploaded:,} bytes uploaded for a state of {self.state:,}"] * bool(self.state),
        ]
        return f"{self.case}: {', '.join(figures)}"


class Results:
    """The samples of this run, after those that the file has already."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.samples: dict[Case, list[Sample]] = {}
        for number, line in enumerate(file.read_text().splitlines() if file.exists() else [], 1):
            try:
                sample = _parse(line)
            except (ValueError, TypeError, KeyError, AttributeError) as error:
                raise Failed(f"line {number} of {file} is not a measurement in format {FORMAT}") from error
            self.samples.setdefault(sample.case, []).append(sample)

    def add(self, sample: Sample) -> None:
        self.samples.setdefault(sample.case, []).append(sample)
        with self._file.open("a") as file:
            print(json.dumps({"format": FORMAT, **asdict(sample)}), file=file)

    def lacks(self, case: Case, count: int) -> bool:
        """A command that reached its time limit is not tried again."""
        return len(self.samples.get(case, [])) < count and not self.was_stopped(case)

    def was_stopped(self, case: Case) -> bool:
        return any(sample.usage.stopped for sample in self.samples.get(case, []))

    def median(self, case: Case, figure: Callable[[Sample], float]) -> float:
        return statistics.median(map(figure, self.samples[case]))


def _parse(line: str) -> Sample:
    fields = json.loads(line)
    if fields.pop("format") != FORMAT:
        raise ValueError("another format")
    return Sample(Case(*fields.pop("case")), Usage(**fields.pop("usage")), **fields)
