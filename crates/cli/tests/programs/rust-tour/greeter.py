"""A general plugin, as `terraform-provider` is: its parameter decides which package it serves."""

import base64
import json
import sys

from pulumi.provider.experimental import provider, server
from pulumi.provider.experimental.property_value import PropertyValue


class Greeter(provider.Provider):
    async def parameterize(self, request):
        given = request.parameters
        self.word = given.args[0] if isinstance(given, provider.ParametersArgs) else given.value.decode()
        return provider.ParameterizeResponse(self.word, "2.0.0")

    async def get_schema(self, request):
        name, text = request.subpackage_name, {"type": "string"}
        greet = {"inputs": {"properties": {"who": text}}, "outputs": {"properties": {"text": text}}}
        base = {"name": "greeter", "version": "1.0.0"}
        schema = {
            "name": name,
            "version": request.subpackage_version,
            "parameterization": {"baseProvider": base, "parameter": base64.b64encode(name.encode()).decode()},
            "functions": {f"{name}:index:greet": greet},
        }
        return provider.GetSchemaResponse(json.dumps(schema))

    async def invoke(self, request):
        return provider.InvokeResponse({"text": PropertyValue(f"{self.word} {request.args['who'].value}")})


server.main(sys.argv[1:], "1.0.0", Greeter())
