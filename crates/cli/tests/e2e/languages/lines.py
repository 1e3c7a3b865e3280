"""A language plugin whose programs are a file of stack outputs, one on each line."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pulumi
from pulumi.runtime.proto import language_pb2, language_pb2_grpc


class Lines(language_pb2_grpc.LanguageRuntimeServicer):
    def InstallDependencies(self, request, context):
        yield language_pb2.InstallDependenciesResponse(stdout=b"nothing to fetch\n")

    def Run(self, request, context):
        def program():
            for line in Path(request.info.program_directory, "exports.txt").read_text().splitlines():
                pulumi.export(*line.split(request.info.options["separator"]))

        async def run():
            pulumi.runtime.reset_options(request.project, request.stack, monitor_address=request.monitor_address)
            await pulumi.runtime.run_in_stack(program)

        asyncio.run(run())
        return language_pb2.RunResponse()


server = grpc.server(ThreadPoolExecutor())
language_pb2_grpc.add_LanguageRuntimeServicer_to_server(Lines(), server)
print(server.add_insecure_port("127.0.0.1:0"), flush=True)
server.start()
server.wait_for_termination()
