"""Writes the bridge's tables, or checks that they are current, and prints how much of each SDK they map.

Run `scripts/tools/terraform.sh` and `scripts/tools/python-aws.sh`, then `python3 -m tools.bridge`.
"""

import argparse
import json
import os
import sys
from pathlib import Path

from . import sdk, table, terraform

PROVIDER_VERSIONS = {"aws": "6.46.0", "random": "3.9.0", "tls": "4.3.0"}
TABLES = Path(__file__).resolve().parents[2] / "crates/providers/terraform/tables"


def tools() -> Path:
    """Where `scripts/tools` installs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    return Path(os.environ.get("PURLIN_TEST_TOOLS", cache / "purlin-test-tools"))


def main() -> int:
    """Returns the exit status."""
    parser = argparse.ArgumentParser(prog="python3 -m tools.bridge", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a table is out of date")
    parser.add_argument("--unmapped", action="store_true", help="list what is not mapped")
    options = parser.parse_args()

    schemas = terraform.load(tools() / "terraform/env/bin/tofu", tools() / "terraform/mirror", PROVIDER_VERSIONS)
    stale = []
    for package, provider_version in PROVIDER_VERSIONS.items():
        source = next((tools() / "python-aws/lib").glob(f"*/site-packages/pulumi_{package}"))
        sdk_version = json.loads((source / "pulumi-plugin.json").read_text())["version"]
        about = {"sdk": sdk_version, "provider": provider_version}
        built = table.build(package, sdk.members(source), schemas[package], about)

        print(f"pulumi_{package} {sdk_version} on terraform-provider-{package} {provider_version}")
        for kind, unmapped in built.unmapped.items():
            mapped = built.mapped[kind]
            print(f"  {kind}: {mapped} of {mapped + len(unmapped)} ({built.share(kind):.2%})")
            for name in unmapped if options.unmapped else []:
                print(f"    {name}")

        path = TABLES / f"{package}.tsv"
        if not options.check:
            path.write_text(built.text())
        elif path.read_text() != built.text():
            stale.append(path.name)
    if stale:
        print(f"out of date: {', '.join(stale)}", file=sys.stderr)
    return 1 if stale else 0


sys.exit(main())
