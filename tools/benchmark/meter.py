"""Runs one command, and says what it and the processes under it used. Linux only.

The measuring is done by a process of its own, which adopts the command's orphans, so that a provider that was killed
and never waited for still counts.
"""

import ctypes
import json
import os
import resource
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
POLL_SECONDS = 0.01
# Finding the processes under a command means reading a file for each of their threads.
POLLS_PER_CENSUS = 10


class Failed(Exception):
    """A command did not do what it was measured for."""


@dataclass(frozen=True)
class Usage:
    """Seconds and bytes. `own` is the command's process alone, and `others` is all that it started."""

    wall: float
    own_cpu: float
    others_cpu: float
    own_memory: int
    others_memory: int
    # It was killed at its time limit, so each figure is a lower bound.
    stopped: bool


def measure(command: Sequence[str], folder: Path, env: Mapping[str, str], limit: float) -> Usage:
    """Runs `command`, which must succeed unless it is stopped after `limit` seconds."""
    log = folder.parent / "output.log"
    meter = [sys.executable, "-I", "-S", __file__, str(limit), str(log), *command]
    with subprocess.Popen(meter, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        try:
            figures, _ = process.communicate()
        finally:
            process.terminate()
    if process.returncode != 0:
        last_lines = log.read_text(errors="replace").splitlines()[-15:]
        raise Failed("\n".join([f"`{' '.join(command)}` failed:", *last_lines]))
    return Usage(**json.loads(figures))


def _peak_memory(pid: int) -> int:
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return 0


def _cpu_time(pid: int) -> float:
    """All threads and no children, to the nanosecond. The id is the one that `clock_getcpuclockid` gives."""
    return time.clock_gettime((~pid << 3) | 2)


def _descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            with suppress(OSError):
                for child in map(int, listing.read_text().split()):
                    yield child
                    yield from _descendants(child)


def _end_descendants() -> None:
    with suppress(ChildProcessError):
        while True:
            for pid in list(_descendants(os.getpid())):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            os.wait()


def _watch(command: Sequence[str], log: Path, limit: float) -> Usage | None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with log.open("wb") as output:
        began = time.monotonic()
        process = subprocess.Popen(command, stdout=output, stderr=output)
    ended = os.pidfd_open(process.pid)
    own_memory = others_memory = polls = 0
    stopped = False
    while not stopped and not select.select([ended], [], [], POLL_SECONDS)[0]:
        own_memory = max(own_memory, _peak_memory(process.pid))
        polls += 1
        if polls % POLLS_PER_CENSUS == 2:
            others_memory = max(others_memory, sum(map(_peak_memory, _descendants(process.pid))))
        stopped = time.monotonic() - began > limit
    wall, own_cpu = time.monotonic() - began, _cpu_time(process.pid)
    if not stopped and process.wait() != 0:
        return None
    _end_descendants()
    whole = resource.getrusage(resource.RUSAGE_CHILDREN)
    others_cpu = max(0.0, whole.ru_utime + whole.ru_stime - own_cpu)
    return Usage(wall, own_cpu, others_cpu, own_memory, others_memory, stopped)


if __name__ == "__main__":
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(1))
    try:
        usage = _watch(sys.argv[3:], Path(sys.argv[2]), float(sys.argv[1]))
    finally:
        _end_descendants()
    if usage is None:
        sys.exit(1)
    print(json.dumps(asdict(usage)))
