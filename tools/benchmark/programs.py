"""The workloads, as each tool's files."""

import base64
import json
from dataclasses import dataclass

Files = dict[str, str]

FAN_OUT = 10
# State holds a keeper three times: in the inputs, in the outputs and in the provider's own record.
PADDING_FOR_20_KB = 6_300
# The variable that names the file in which a program leaves its own CPU time.
CPU_FILE = "BENCHMARK_CPU_FILE"


@dataclass(frozen=True)
class Workload:
    """One graph of `size` resources, as a Pulumi project and, if the peers run it too, as HCL."""

    size: int
    project: Files
    provider: str = "random"
    hcl: str = ""


def _parent(index: int) -> int:
    return (index - 1) // FAN_OUT


def tree(size: int, padding: int = 0) -> Workload:
    """`random_id`s that each hold their parent's `hex`, and `padding` more bytes, in `keepers`."""
    yaml = ["name: bench", "runtime: yaml"]
    if padding:
        yaml += ["variables:", f"  padding: {'x' * padding}"]
    yaml.append("resources:")
    hcl = []
    for index in range(size):
        keepers = [f"parent: ${{r{_parent(index)}.hex}}"] * bool(index) + ["padding: ${padding}"] * bool(padding)
        yaml += [f"  r{index}:", "    type: random:RandomId", "    properties:", "      byteLength: 8"]
        yaml += ["      keepers:"] * bool(keepers) + [f"        {keeper}" for keeper in keepers]
        hcl += [f'resource "random_id" "r{index}" {{', "  byte_length = 8"]
        hcl += [f"  keepers = {{ parent = random_id.r{_parent(index)}.hex }}"] * bool(index) + ["}"]
    return Workload(size, {"Pulumi.yaml": "\n".join(yaml) + "\n"}, hcl="\n".join(hcl) + "\n")


def tree_state(size: int, provider: str) -> str:
    """The state that a Terraform apply of `tree` leaves, for a peer whose own apply was stopped."""

    def entry(index: int) -> object:
        number = index.to_bytes(8, "big")
        ancestors, above = [], index
        while above:
            above = _parent(above)
            ancestors.append(f"random_id.r{above}")
        short = base64.urlsafe_b64encode(number).decode().rstrip("=")
        attributes = {
            "b64_std": base64.b64encode(number).decode(),
            "b64_url": short,
            "byte_length": 8,
            "dec": str(index),
            "hex": number.hex(),
            "id": short,
            "keepers": {"parent": f"{_parent(index):016x}"} if index else None,
            "prefix": None,
        }
        instance = {"schema_version": 0, "attributes": attributes, "dependencies": sorted(ancestors)}
        address = {"mode": "managed", "type": "random_id", "name": f"r{index}"}
        return {**address, "provider": f'provider["{provider}"]', "instances": [instance]}

    header = {"version": 4, "terraform_version": "1.0.0", "serial": 1, "lineage": "benchmark", "outputs": {}}
    return json.dumps({**header, "resources": [entry(index) for index in range(size)]}, indent=2)


def log_group() -> Workload:
    """One AWS resource."""
    yaml = """\
name: bench
runtime: yaml
resources:
  logs:
    type: aws:cloudwatch:LogGroup
    properties:
      namePrefix: bench
"""
    return Workload(1, {"Pulumi.yaml": yaml}, "aws", 'resource "aws_cloudwatch_log_group" "logs" {\n}\n')


def python_tree(size: int) -> Workload:
    """`tree`, declared in one loop."""
    program = f"""\
import atexit, os, time

import pulumi_random as random

atexit.register(lambda: open(os.environ["{CPU_FILE}"], "a").write(f"{{time.process_time()}}\\n"))
ids: list[random.RandomId] = []
for index in range({size}):
    keepers = {{"parent": ids[(index - 1) // {FAN_OUT}].hex}} if index else None
    ids.append(random.RandomId(f"r{{index}}", byte_length=8, keepers=keepers))
"""
    project = "name: bench\nruntime:\n  name: python\n  options:\n    virtualenv: venv\n"
    return Workload(size, {"Pulumi.yaml": project, "__main__.py": program})


def typescript_tree(size: int) -> Workload:
    """`tree`, declared in one loop."""
    program = f"""\
import * as fs from "fs";
import * as random from "@pulumi/random";

process.on("exit", () => {{
    const used = process.cpuUsage();
    fs.appendFileSync(process.env.{CPU_FILE}!, `${{(used.user + used.system) / 1e6}}\\n`);
}});
const ids: random.RandomId[] = [];
for (let index = 0; index < {size}; index++) {{
    const keepers = index ? {{ parent: ids[Math.floor((index - 1) / {FAN_OUT})].hex }} : undefined;
    ids.push(new random.RandomId(`r${{index}}`, {{ byteLength: 8, keepers }}));
}}
"""
    package = '{"name": "bench", "main": "index.ts"}\n'
    return Workload(
        size, {"Pulumi.yaml": "name: bench\nruntime: nodejs\n", "package.json": package, "index.ts": program}
    )
