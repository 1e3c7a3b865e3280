"""Serves moto on the listening socket that is standard input, and prints a line when it is ready."""

# mypy: disable-error-code="import-not-found"

import io
import ipaddress
import logging
import os
import socket
import sys
import threading
from collections.abc import Iterable
from typing import Any

import eks_extras
import eks_planes
import moto_gaps
from moto.core.config import default_user_config
from moto.moto_server import werkzeug_app
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

# moto sometimes calls itself, so a request that cannot get its turn goes ahead without one.
TURN_SECONDS = 60


def is_loopback(host: object) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(str(host)).is_loopback
    except ValueError:
        return False


def stay_on_loopback(event: str, arguments: tuple[Any, ...]) -> None:
    """Stops moto from delivering to real addresses, as it would for an SNS subscription or an HTTP integration."""
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else arguments[1]
    else:
        return
    if not is_loopback(host):
        raise PermissionError(f"the sandbox does not connect to {host}")


class Front:
    """moto as an endpoint and as an HTTP proxy: whatever host a request names, moto answers it."""

    def __init__(self) -> None:
        self.moto = werkzeug_app.DomainDispatcherApplication(werkzeug_app.create_backend_app)
        # moto's models are not safe to use from two threads.
        self.turn = threading.Lock()

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        request = Request(environ)
        if request.method == "CONNECT":
            return list(Response("the sandbox opens no tunnels\n", 403)(environ, start_response))
        environ["wsgi.input"] = io.BytesIO(request.get_data())
        # A long poll waits for another request, so it must not keep that one out.
        is_long_poll = request.headers.get("X-Amz-Target") == "AmazonSQS.ReceiveMessage"
        has_turn = not is_long_poll and self.turn.acquire(timeout=TURN_SECONDS)
        try:
            application = eks_extras.answer(request) or self.moto
            return list(application(environ, start_response))
        finally:
            if has_turn:
                self.turn.release()


class Handler(getattr(werkzeug_app, "MotoRequestHandler", WSGIRequestHandler)):  # type: ignore[misc]
    """Sends a reply's headers and body together. Go's SDK can lose a body that comes later, and repeats the request."""

    wbufsize = 1 << 16

    def make_environ(self) -> Any:
        self.wfile.flush()  # a client may be waiting for `100 Continue`
        return super().make_environ()


def main() -> None:
    with socket.socket(fileno=os.dup(0)) as listener:
        host, port = listener.getsockname()
        listener.listen(1024)
    os.environ.update(MOTO_PORT=str(port), MOTO_IAM_LOAD_MANAGED_POLICIES="true", AWS_EC2_METADATA_DISABLED="true")
    for service in ("batch", "lambda"):
        default_user_config[service]["use_docker"] = False
    # A request's line can hold a secret.
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    sys.addaudithook(stay_on_loopback)
    moto_gaps.fill()
    eks_planes.link(socket.socket(fileno=os.dup(1)))

    server = make_server(host, port, Front(), threaded=True, request_handler=Handler, fd=0)
    print("ready", flush=True)
    os.dup2(2, 1)
    server.serve_forever()


main()
