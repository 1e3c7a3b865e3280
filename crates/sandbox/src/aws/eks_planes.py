"""Gives each EKS cluster the address of a real control plane, which purlin's process provides."""

# mypy: disable-error-code="import-not-found"

import json
import socket
import threading
from typing import Any

from moto.eks import models as eks


def link(purlin: socket.socket) -> None:
    """Reports each cluster's coming and going as a line of JSON, which purlin answers with another."""
    replies, turn = purlin.makefile("r"), threading.Lock()
    initialise, delete = eks.Cluster.__init__, eks.EKSBackend.delete_cluster

    def report(**event: str) -> dict[str, str]:
        with turn:
            purlin.sendall(json.dumps(event).encode() + b"\n")
            reply: dict[str, str] = json.loads(replies.readline())
        if "error" in reply:
            raise OSError(reply["error"])
        return reply

    def created(cluster: Any, *arguments: Any, **named: Any) -> None:
        initialise(cluster, *arguments, **named)
        entrance = report(event="created", arn=cluster.arn, name=cluster.name)
        cluster.endpoint, cluster.certificate_authority = entrance["server"], {"data": entrance["authority"]}

    def deleted(backend: Any, name: str) -> Any:
        cluster = delete(backend, name)
        report(event="deleted", arn=cluster.arn)
        return cluster

    eks.Cluster.__init__, eks.EKSBackend.delete_cluster = created, deleted
