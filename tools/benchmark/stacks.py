"""The tools under test, each as a stack in a scratch folder with an environment of its own."""

import json
import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from . import programs
from .meter import Failed, Usage, measure
from .programs import Files, Workload

Operation = Literal["up", "preview", "destroy"]

PURLIN, OPENTOFU, TUNED, TERRAFORM, PULUMI = NAMES = ("purlin", "opentofu", "opentofu-tuned", "terraform", "pulumi")

# What purlin sets for the providers that it starts.
LOGGERS = [
    "SDK",
    "SDK_PROTO",
    "SDK_FRAMEWORK",
    "SDK_HELPER_SCHEMA",
    "SDK_MUX",
    "AWS_BASE",
    "PROVIDER_AWS",
    "PROVIDER_RANDOM",
]
PROVIDER_SETTINGS = {"GOGC": "400", **{f"TF_LOG_{logger}": "off" for logger in LOGGERS}}


def test_tool(path: str) -> Path:
    """Something that scripts/tools installs."""
    return Path(os.environ["PURLIN_TEST_TOOLS"], path)


@dataclass(frozen=True)
class Tool:
    name: str
    binary: Path
    # The seconds after which a command is stopped.
    limit: float

    def stack(self, workload: Workload, scratch: Path, env: Mapping[str, str] | None = None) -> "Stack":
        kind = PulumiStack if self.name in (PURLIN, PULUMI) else TerraformStack
        return kind(self, workload, scratch, env or {})


class Stack(ABC):
    """It is empty at first. It sees none of the user's settings or credentials."""

    COMMANDS: Mapping[Operation, Sequence[str]]

    def __init__(self, tool: Tool, workload: Workload, scratch: Path, env: Mapping[str, str]) -> None:
        self.tool, self.workload, self.scratch, self.folder = tool, workload, scratch, scratch / "project"
        self.folder.mkdir(parents=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "USER": "bench", "LANG": "C.UTF-8", **env}
        self._initialise()

    def measure(self, operation: Operation) -> Usage:
        """Runs the operation, and makes sure that it did all its work. A preview must find nothing to change."""
        usage = measure([str(self.tool.binary), *self.COMMANDS[operation]], self.folder, self.env, self.tool.limit)
        if not usage.stopped and operation != "preview":
            found, wanted = self._resources(), self.workload.size if operation == "up" else 0
            if found != wanted:
                raise Failed(f"{self.tool.name} has {found} resources after `{operation}`, and not {wanted}")
        return usage

    def complete(self) -> bool:
        """Writes the state that a stopped `up` of the tree would have left, if that can be done."""
        return False

    @abstractmethod
    def _initialise(self) -> None: ...

    @abstractmethod
    def _resources(self) -> int: ...

    def _write(self, files: Files) -> None:
        for name, text in files.items():
            (self.folder / name).write_text(text)

    def _run(self, *words: str) -> str:
        command = [str(self.tool.binary), *words]
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise Failed(f"`{' '.join(command)}` failed:\n{done.stderr}")
        return done.stdout


class PulumiStack(Stack):
    """Purlin's or Pulumi's."""

    COMMANDS = {"up": ["up", "--yes"], "preview": ["preview", "--expect-no-changes"], "destroy": ["destroy", "--yes"]}

    def _initialise(self) -> None:
        home = self.scratch / ".pulumi"
        home.mkdir()
        installed = Path(os.environ.get("PULUMI_HOME", Path.home() / ".pulumi"), "plugins")
        if self.tool.name == PULUMI and installed.is_dir():
            (home / "plugins").symlink_to(installed.absolute())
        self.env = {
            "PULUMI_BACKEND_URL": self.scratch.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": "benchmark",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            # Pulumi takes its default from the user database, and not from HOME.
            "PULUMI_HOME": str(home),
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PURLIN_PROVIDER_MIRROR": str(test_tool("terraform/mirror")),
            **self.env,
        }
        self._write(self.workload.project)
        self._run("stack", "init", "bench")

    def _resources(self) -> int:
        resources = json.loads(self._run("stack", "export"))["deployment"].get("resources", [])
        return sum(not resource["type"].startswith("pulumi:") for resource in resources)


class TerraformStack(Stack):
    """OpenTofu's or Terraform's, on the provider binary that purlin uses."""

    COMMANDS = {
        "up": ["apply", "-auto-approve"],
        "preview": ["plan", "-refresh=false", "-detailed-exitcode"],
        "destroy": ["destroy", "-auto-approve", "-refresh=false"],
    }

    def complete(self) -> bool:
        self._write({"terraform.tfstate": programs.tree_state(self.workload.size, self._provider())})
        return True

    def _provider(self) -> str:
        mirror = test_tool("terraform/mirror")
        return str(min(mirror.glob(f"*/hashicorp/{self.workload.provider}")).relative_to(mirror))

    def _initialise(self) -> None:
        settings = self.scratch / "cli.tfrc"
        mirror = json.dumps(str(test_tool("terraform/mirror").resolve()))
        settings.write_text(f"provider_installation {{\n  filesystem_mirror {{\n    path = {mirror}\n  }}\n}}\n")
        self.env |= {"TF_CLI_CONFIG_FILE": str(settings), "CHECKPOINT_DISABLE": "1", "TF_INPUT": "0"}
        if self.tool.name == TUNED:
            self.env |= PROVIDER_SETTINGS
        required = {"terraform": {"required_providers": {self.workload.provider: {"source": self._provider()}}}}
        self._write({"providers.tf.json": json.dumps(required), "main.tf": self.workload.hcl})
        self._run("init")

    def _resources(self) -> int:
        return len(json.loads((self.folder / "terraform.tfstate").read_text())["resources"])
