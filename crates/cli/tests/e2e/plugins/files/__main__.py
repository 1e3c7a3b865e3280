"""A provider of files in the folder `disk`, on Pulumi's provider SDK. It takes no secrets, and can be parameterized."""

import json
import os
import sys
from pathlib import Path

import grpc
from pulumi.provider.experimental import provider, server
from pulumi.provider.experimental.property_value import PropertyValue
from pulumi.runtime.proto import provider_pb2, status_pb2


class Files(provider.Provider):
    prefix = ""

    async def parameterize(self, request):
        self.prefix = request.parameters.value.decode()
        return provider.ParameterizeResponse(request.parameters.name, request.parameters.version)

    async def get_schema(self, request):
        string = {"type": "string"}
        file = {"inputProperties": {"text": string}, "properties": {"text": string, "path": string}}
        return provider.GetSchemaResponse(json.dumps({"name": "files", "resources": {"files:index:File": file}}))

    async def configure(self, request):
        self.prefix += request.variables.get("files:config:prefix", "")
        return provider.ConfigureResponse(supports_preview=True)

    async def check(self, request):
        path = request.old_inputs.get("path") or PropertyValue(f"{self.prefix}{request.name}")
        return provider.CheckResponse({**request.new_inputs, "path": path})

    async def create(self, request):
        return provider.CreateResponse(
            request.properties["path"].value, self.write(request.properties, request.preview)
        )

    async def update(self, request):
        return provider.UpdateResponse(self.write(request.news, request.preview))

    def write(self, inputs, preview):
        if not preview:
            Path("disk").mkdir(exist_ok=True)
            Path("disk", inputs["path"].value).write_text(inputs["text"].value)
            if inputs["text"].value == "crash":
                os._exit(3)
        return inputs

    async def read(self, request):
        state = {
            "path": PropertyValue(request.resource_id),
            "text": PropertyValue(Path("disk", request.resource_id).read_text()),
        }
        return provider.ReadResponse(request.resource_id, state, state)

    async def delete(self, request):
        Path("disk", request.resource_id).unlink()

    async def invoke(self, request):
        return provider.InvokeResponse({"text": PropertyValue(request.args["text"].value.upper())})


async def read_or_report_unhealthy(servicer, request, context, read=server.ProviderServicer.Read):
    """The SDK has no way to return an object together with an error."""
    answer = await read(servicer, request, context)
    if answer.properties["text"] != "unhealthy":
        return answer
    status = status_pb2.Status(code=grpc.StatusCode.UNKNOWN.value[0], message="the file is unhealthy")
    found = provider_pb2.ErrorResourceInitFailed(id=answer.id, properties=answer.properties, inputs=answer.inputs)
    status.details.add().Pack(found)
    await context.abort(
        grpc.StatusCode.UNKNOWN, status.message, (("grpc-status-details-bin", status.SerializeToString()),)
    )


server.ProviderServicer.Read = read_or_report_unhealthy
server.main(sys.argv[1:], "1.2.3", Files())
