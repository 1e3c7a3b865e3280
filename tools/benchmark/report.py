"""Medians as the Markdown tables of docs/performance.md."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from .results import Case, Results, Sample
from .scenarios import LIFECYCLE
from .stacks import NAMES, OPENTOFU, PURLIN, Operation

Figure = Callable[[Sample], float]

SPEED_UPS: dict[Operation, float] = {"up": 4, "preview": 5, "destroy": 8}
# `up` and `destroy` preview first.
PASSES: dict[Operation, int] = {"up": 2, "preview": 1, "destroy": 2}
WORKLOADS = {
    "tree": "Tree",
    "single": "One `random_id`",
    "aws": "One AWS resource",
    "large": "Large, local",
    "large-s3": "Large, S3",
    "python": "Python",
    "typescript": "TypeScript",
}


@dataclass(frozen=True)
class Row:
    """One figure against its target."""

    what: str
    value: float
    bound: Literal["at least", "at most"]
    target: float
    unit: str
    # The value comes from these, of which any may have been stopped.
    cases: Sequence[Case]


def wall(sample: Sample) -> float:
    return sample.usage.wall


def own_cpu(sample: Sample) -> float:
    return sample.usage.own_cpu


def own_memory(sample: Sample) -> float:
    return sample.usage.own_memory


def render(results: Results) -> str:
    return "\n\n".join([_targets(results), _measurements(results)])


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _seconds(value: float) -> str:
    return f"{value * 1000:.0f} ms" if value < 1 else f"{_number(value)} s"


def _label(case: Case) -> str:
    return f"{WORKLOADS[case.workload]}{f', {case.size:,}' if case.size > 1 else ''}: `{case.operation}`"


def _in_order(results: Results) -> list[Case]:
    def place(case: Case) -> tuple[int, ...]:
        return list(WORKLOADS).index(case.workload), case.size, LIFECYCLE.index(case.operation), NAMES.index(case.tool)

    return sorted(results.samples, key=place)


def _targets(results: Results) -> str:
    def cells(row: Row) -> list[str]:
        target = f"{row.bound} {row.target:.3g}{row.unit}"
        stopped = [case.tool for case in row.cases if results.was_stopped(case)]
        if PURLIN in stopped:
            return [row.what, "stopped", target, "**no**"]
        is_reached = row.value >= row.target if row.bound == "at least" else row.value <= row.target
        # A peer that was stopped would only have come out worse.
        sign = ("> " if row.bound == "at least" else "< ") if stopped else ""
        verdict = "yes" if is_reached else "not known" if stopped else "**no**"
        return [row.what, f"{sign}{_number(row.value)}{row.unit}", target, verdict]

    return _table(["Figure", "Measured", "Target", "Reached"], map(cells, _rows(results)))


def _rows(results: Results) -> Iterator[Row]:
    ours = [case for case in _in_order(results) if case.tool == PURLIN]
    trees = [case for case in ours if case.workload == "tree"]
    pairs = [(case, case._replace(tool=OPENTOFU)) for case in ours if case._replace(tool=OPENTOFU) in results.samples]

    def ratio(above: Case, below: Case, figure: Figure) -> float:
        return results.median(above, figure) / results.median(below, figure)

    def worst(what: str, rows: Iterable[Row]) -> Iterator[Row]:
        rows = sorted(rows, key=lambda row: row.value)
        cases = [case for row in rows for case in row.cases]
        yield from (replace(row, what=f"{what}, highest of the three commands", cases=cases) for row in rows[-1:])

    for case, peer in pairs:
        target = {"single": 4, "aws": 2}.get(case.workload, SPEED_UPS[case.operation])
        yield Row(f"{_label(case)}, speed-up", ratio(peer, case, wall), "at least", target, "x", [case, peer])
    for case in trees:
        cost = 1000 * results.median(case, own_cpu) / case.size / PASSES[case.operation]
        yield Row(f"{_label(case)}, own CPU per resource and pass", cost, "at most", 0.3, " ms", [case])

    sizes = sorted({case.size for case in trees})
    for size in sizes:
        of_size = [pair for pair in pairs if pair[0] in trees and pair[0].size == size]
        shares = (Row("", 100 * ratio(*pair, own_memory), "at most", 50, "%", pair) for pair in of_size)
        yield from worst(f"Tree, {size:,}: own peak memory against OpenTofu's", shares)
    for size in sizes[1:]:
        both = [(case, case._replace(size=sizes[0])) for case in trees if case.size == size]
        both = [pair for pair in both if pair[1] in trees]
        for noun, figure in (("time", wall), ("own memory", own_memory)):
            growth = (Row("", ratio(*pair, figure) * sizes[0] / size, "at most", 1.2, "x", pair) for pair in both)
            yield from worst(f"Tree, {size:,}: {noun} per resource against {sizes[0]:,}", growth)

    for case in ours:
        if case.workload == "large-s3":
            sent = results.median(case, lambda sample: sample.uploaded / sample.state)
            yield Row(f"{_label(case)}, bytes uploaded against the final state", sent, "at most", 4, "x", [case])
            local = case._replace(workload="large")
            allowed = 1.5 * results.median(local, wall) + 2
            what = f"{_label(case)}, time against 1.5 times the local backend's plus 2 s"
            yield Row(what, results.median(case, wall), "at most", allowed, " s", [case, local])
        elif case.workload in ("python", "typescript"):
            share = results.median(case, lambda sample: 100 * own_cpu(sample) / (sample.program_cpu or float("nan")))
            yield Row(f"{_label(case)}, own CPU against the program's", share, "at most", 10, "%", [case])


def _measurements(results: Results) -> str:
    def cells(case: Case) -> list[str]:
        sign = "> " if results.was_stopped(case) else ""
        times = [wall, own_cpu, lambda sample: sample.usage.others_cpu - sample.program_cpu]
        sizes = [own_memory, lambda sample: sample.usage.others_memory]
        program = results.median(case, lambda sample: sample.program_cpu)
        ours = case._replace(tool=PURLIN)
        is_compared = case != ours and ours in results.samples
        return [
            "" if is_compared else _label(case),
            case.tool,
            f"{sign}{_number(results.median(case, wall) / results.median(ours, wall))}x" if is_compared else "",
            *(sign + _seconds(results.median(case, figure)) for figure in times),
            _seconds(program) if program else "",
            *(f"{sign}{results.median(case, figure) / 2**20:,.0f} MiB" for figure in sizes),
            str(len(results.samples[case])),
        ]

    header = [
        "Run",
        "Tool",
        "Against purlin",
        "Time",
        "Own CPU",
        "Providers' CPU",
        "Program's CPU",
        "Own memory",
        "Others' memory",
        "Samples",
    ]
    return _table(header, map(cells, _in_order(results)))
