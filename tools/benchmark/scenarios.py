"""What is run for each group of rows. Within a round the tools take turns."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import programs, servers
from .meter import Failed
from .programs import Workload
from .results import Case, Results, Sample
from .stacks import PULUMI, PURLIN, Operation, Tool, test_tool

LIFECYCLE: Sequence[Operation] = ("up", "preview", "destroy")
S3_DELAY = 0.02
# Previews of one resource are so short that one sample says little.
SHORT_SAMPLES_PER_ROUND = 5


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="purlin-benchmark-") as folder:
        yield Path(folder).resolve()


def can_run(tool: Tool, workload: Workload, env: dict[str, str] | None = None) -> bool:
    """Whether a tool that was found on PATH has all that it needs, without a download."""
    with scratch_folder() as scratch:
        try:
            tool.stack(workload, scratch, env).measure("up")
        except Failed as failure:
            say(f"{tool.name} is left out, as it cannot deploy `{workload.provider}` offline. {failure}")
            return False
    return True


@dataclass(frozen=True)
class Bench:
    purlin: Tool
    peers: Sequence[Tool]
    sizes: Sequence[int]
    rounds: int
    results: Results

    def tree(self) -> None:
        for size in self.sizes:
            for count in self._counts():
                for tool in (self.purlin, *self.peers):
                    self._lifecycle(tool, size, count)

    def single(self) -> None:
        self._previews("single", programs.tree(1), self.peers, self.rounds * SHORT_SAMPLES_PER_ROUND, {})

    def aws(self) -> None:
        workload = programs.log_group()
        with scratch_folder() as scratch, servers.moto(scratch) as address:
            env = servers.aws_variables(address)
            peers = [peer for peer in self.peers if peer.name != PULUMI or can_run(peer, workload, env)]
            self._previews("aws", workload, peers, self.rounds, env)

    def s3(self) -> None:
        workload = programs.tree(self.sizes[0], programs.PADDING_FOR_20_KB)
        local, remote = (Case(name, workload.size, "up", PURLIN) for name in ("large", "large-s3"))
        with scratch_folder() as root, servers.moto(root) as address, servers.relay(address, S3_DELAY) as relay:
            for count in self._counts():
                if self.results.lacks(local, count):
                    stack = self.purlin.stack(workload, root / f"local-{count}")
                    self._keep(Sample(local, stack.measure("up")))
                if self.results.lacks(remote, count):
                    bucket = f"state-{count}"
                    servers.make_bucket(address, bucket)
                    env = servers.aws_variables(relay.address)
                    env["PULUMI_BACKEND_URL"] = f"s3://{bucket}?endpoint=http://{relay.address}"
                    stack = self.purlin.stack(workload, root / bucket, env)
                    relay.body_sizes.clear()
                    usage = stack.measure("up")
                    state = servers.object_size(address, f"{bucket}/.pulumi/stacks/bench/bench.json")
                    self._keep(Sample(remote, usage, uploaded=sum(relay.body_sizes), state=state))

    def python(self) -> None:
        self._language("python", programs.python_tree, test_tool("python-aws"), "venv")

    def typescript(self) -> None:
        self._language("typescript", programs.typescript_tree, test_tool("node-random/node_modules"), "node_modules")

    def _counts(self) -> range:
        return range(1, self.rounds + 1)

    def _keep(self, sample: Sample) -> None:
        self.results.add(sample)
        say(str(sample))

    def _lifecycle(self, tool: Tool, size: int, count: int) -> None:
        cases = [Case("tree", size, operation, tool.name) for operation in LIFECYCLE]
        up = cases[0]
        if not any(self.results.lacks(case, count) for case in cases):
            return
        with scratch_folder() as scratch:
            stack = tool.stack(programs.tree(size), scratch)
            for case in cases:
                is_wanted = self.results.lacks(case, count)
                if is_wanted or (case == up and not self.results.was_stopped(up)):
                    sample = Sample(case, stack.measure(case.operation))
                    if is_wanted or sample.usage.stopped:
                        self._keep(sample)
                if case == up and self.results.was_stopped(up) and not stack.complete():
                    return

    def _previews(
        self, name: str, workload: Workload, peers: Sequence[Tool], samples: int, env: dict[str, str]
    ) -> None:
        cases = {tool: Case(name, workload.size, "preview", tool.name) for tool in (self.purlin, *peers)}
        with scratch_folder() as root:
            wanted = [tool for tool, case in cases.items() if self.results.lacks(case, samples)]
            stacks = {cases[tool]: tool.stack(workload, root / tool.name, env) for tool in wanted}
            for stack in stacks.values():
                if stack.measure("up").stopped:
                    raise Failed(f"{stack.tool.name} did not deploy one resource in {stack.tool.limit} s")
            for count in range(1, samples + 1):
                for case, stack in stacks.items():
                    if self.results.lacks(case, count):
                        self._keep(Sample(case, stack.measure("preview")))

    def _language(self, name: str, program: Callable[[int], Workload], sdk: Path, link: str) -> None:
        """Beyond the first size the question is only whether it succeeds, so one round is enough."""
        for size, count in [(self.sizes[0], count) for count in self._counts()] + [(n, 1) for n in self.sizes[1:]]:
            case = Case(name, size, "up", PURLIN)
            if not self.results.lacks(case, count):
                continue
            with scratch_folder() as scratch:
                times = scratch / "cpu"
                times.touch()
                stack = self.purlin.stack(program(size), scratch, {programs.CPU_FILE: str(times)})
                (stack.folder / link).symlink_to(sdk)
                usage = stack.measure("up")
                self._keep(Sample(case, usage, program_cpu=sum(map(float, times.read_text().split()))))


# Cheapest first, so that a run which is cut off has the most rows.
ROWS: dict[str, Callable[[Bench], None]] = {
    "single": Bench.single,
    "s3": Bench.s3,
    "aws": Bench.aws,
    "python": Bench.python,
    "typescript": Bench.typescript,
    "tree": Bench.tree,
}
