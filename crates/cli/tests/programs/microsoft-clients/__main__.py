"""Deploys each case, and fails unless its outputs have the expected values."""

import importlib

import pulumi
from cases import CASES, read


def check(case, path, output):
    def compare(value):
        found = read({path.partition(".")[0]: value}, path)
        assert found == case.reads[path], f"{case.type}: {path} is {found!r}"
        return True

    return output.apply(compare)


made, checks = [], []
for case in CASES:
    module, name = case.type.split(".")
    resource_type = getattr(importlib.import_module(f"pulumi_azure_native.{module}"), name)
    resource = resource_type(name, **case.url, **case.body, opts=pulumi.ResourceOptions(depends_on=made[-1:]))
    made.append(resource)
    checks += [check(case, path, getattr(resource, path.partition(".")[0])) for path in case.reads]

pulumi.export("checked", pulumi.Output.unsecret(pulumi.Output.all(*checks).apply(sum)))
