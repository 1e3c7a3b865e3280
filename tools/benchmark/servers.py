"""A simulated AWS on loopback, and a relay that makes it slower and counts what is sent to it."""

import http.client
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .meter import Failed
from .stacks import test_tool

AUTHORIZATION = "AWS4-HMAC-SHA256 Credential=benchmark/20200101/us-east-1/s3/aws4_request"


@contextmanager
def moto(scratch: Path) -> Iterator[str]:
    """Gives its address."""
    log = scratch / "moto.log"
    with log.open("wb") as output:
        command = [str(test_tool("moto/bin/moto_server")), "-H", "127.0.0.1", "-p", "0"]
        server = subprocess.Popen(command, env={}, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        while not (announced := re.search(r"Running on http://(\S+)\n", log.read_text())):
            if server.poll() is not None:
                raise Failed(f"moto did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield announced[1]
    finally:
        server.kill()
        server.wait()


def aws_variables(address: str) -> dict[str, str]:
    return {
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_ACCESS_KEY_ID": "benchmark",
        "AWS_SECRET_ACCESS_KEY": "benchmark",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def make_bucket(address: str, name: str) -> None:
    _ask(address, "PUT", name)


def object_size(address: str, path: str) -> int:
    return int(_ask(address, "HEAD", path).headers["Content-Length"])


def _ask(address: str, method: str, path: str) -> http.client.HTTPResponse:
    with closing(http.client.HTTPConnection(address)) as connection:
        # moto checks no signature, but refuses a private object to a request that has none.
        connection.request(method, f"/{path}", headers={"Authorization": AUTHORIZATION})
        reply = connection.getresponse()
    if reply.status != 200:
        raise Failed(f"moto answered {reply.status} to {method} /{path}")
    return reply


class Relay(ThreadingHTTPServer):
    """Passes each request on to `upstream`, `delay` seconds late."""

    def __init__(self, upstream: str, delay: float) -> None:
        super().__init__(("127.0.0.1", 0), _Forward)
        self.upstream, self.delay, self.address = upstream, delay, f"127.0.0.1:{self.server_port}"
        self.body_sizes: list[int] = []


@contextmanager
def relay(upstream: str, delay: float) -> Iterator[Relay]:
    with Relay(upstream, delay) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Forward(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Relay

    def forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.body_sizes.append(len(body))
        time.sleep(self.server.delay)
        with closing(http.client.HTTPConnection(self.server.upstream)) as connection:
            connection.request(self.command, self.path, body, dict(self.headers))
            reply = connection.getresponse()
            content = reply.read()
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in ("connection", "transfer-encoding"):
                self.send_header(name, value)
        if reply.getheader("Content-Length") is None:
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward
