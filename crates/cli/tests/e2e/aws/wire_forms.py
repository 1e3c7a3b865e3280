"""One FargateService for each way in which an SDK can send `taskDefinitionArgs`, registered by hand."""

import asyncio
import pathlib

import pulumi
import pulumi_aws as aws
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime import rpc, settings
from pulumi.runtime.proto.resource_pb2 import RegisterResourceRequest

cluster = aws.ecs.Cluster("main")
logs = aws.cloudwatch.LogGroup("logs")
stack = pulumi.runtime.get_root_resource()


def output(value, *sources):
    content = {} if value is None else {"value": value}
    return {rpc._special_sig_key: rpc._special_output_value_sig, "dependencies": list(sources), **content}


async def register():
    parent, source = await stack.urn.future(), await logs.urn.future()
    group, arn = await logs.name.future(), await cluster.arn.future()

    def arguments(log_group):
        logging = {"logDriver": "awslogs", "options": {"awslogs-group": log_group}}
        return {"containers": {"web": {"name": "web", "image": "nginx", "logConfiguration": logging}}}

    forms = {
        "plain": (arguments(group or rpc.UNKNOWN), []),
        "listed": (arguments(group or rpc.UNKNOWN), [source]),
        "leaf": (arguments(output(group, source)), []),
        "whole": (output(group and arguments(group), source), []),
    }
    if pathlib.Path("wrong").exists():
        forms = {"wrong": (output({**arguments("x"), "container": {}, "cpu": "256"}, source), [])}

    def send(name, form, sources):
        inputs = Struct()
        inputs.update({"cluster": arn or rpc.UNKNOWN, "assignPublicIp": True, "taskDefinitionArgs": form})
        listed = {"taskDefinitionArgs": RegisterResourceRequest.PropertyDependencies(urns=sources)}
        kind = {"type": "awsx:ecs:FargateService", "remote": True, "acceptSecrets": True, "acceptResources": True}
        request = RegisterResourceRequest(name=name, parent=parent, object=inputs, propertyDependencies=listed, **kind)
        settings.get_monitor().RegisterResource(request)

    await asyncio.gather(*(asyncio.to_thread(send, name, *form) for name, form in forms.items()))
    return True


pulumi.export("registered", pulumi.Output.from_input(register()))
