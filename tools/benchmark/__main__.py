"""The command line of scripts/benchmark."""

import argparse
import shutil
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import programs, report
from .meter import Failed
from .results import Results
from .scenarios import ROWS, Bench, can_run, say, scratch_folder
from .stacks import NAMES, OPENTOFU, PURLIN, TUNED, Tool, test_tool

# Seconds. Purlin is stopped only if it hangs.
OWN_LIMIT = 1800


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark",
        description="Measures purlin beside its peers, and prints the tables of docs/performance.md.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add(
        "--binary", type=Path, default=Path(__file__).parents[2] / "target/release/purlin", help="the purlin to measure"
    )
    add("--rows", nargs="*", choices=list(ROWS), default=list(ROWS), help="what to measure, in order")
    add("--peers", nargs="*", choices=NAMES[1:], default=NAMES[1:], help="the last two count only if they are on PATH")
    add("--sizes", nargs="+", type=positive, default=[1_000, 10_000], metavar="N", help="numbers of resources")
    add("--rounds", type=positive, default=3, metavar="N", help="samples to take of each command")
    add("--peer-limit", type=positive, default=1800, metavar="SECONDS", help="stop a peer's command after this long")
    add("--results", type=Path, metavar="FILE", help="keep each sample here, and take only those that it lacks")
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("the benchmark reads /proc, so it runs only on Linux")
    if options.rows and not options.binary.is_file():
        parser.error(f"there is no {options.binary}: run `cargo build --release`, or pass --binary")
    return options


def find_peers(names: Sequence[str], limit: float) -> Iterator[Tool]:
    for name in names:
        if name in (OPENTOFU, TUNED):
            yield Tool(name, test_tool("terraform/env/bin/tofu"), limit)
        elif not (found := shutil.which(name)):
            say(f"{name} is left out, as it is not on PATH.")
        elif can_run(tool := Tool(name, Path(found).absolute(), limit), programs.tree(1)):
            yield tool


def main() -> None:
    options = arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with scratch_folder() as scratch:
        results = Results(options.results or scratch / "results.jsonl")
        try:
            peers = list(find_peers(options.peers if options.rows else [], options.peer_limit))
            purlin = Tool(PURLIN, options.binary.absolute(), OWN_LIMIT)
            bench = Bench(purlin, peers, sorted(set(options.sizes)), options.rounds, results)
            for row in options.rows:
                ROWS[row](bench)
        finally:
            print(report.render(results))


try:
    main()
except (Failed, OSError) as failure:
    sys.exit(f"error: {failure}")
except KeyboardInterrupt:
    sys.exit("interrupted")
