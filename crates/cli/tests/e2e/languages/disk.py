"""A dynamic provider of files in the folder `disk`."""

from pathlib import Path

import pulumi
from pulumi import dynamic


class Files(dynamic.ResourceProvider):
    def configure(self, request):
        self.suffix = request.config.get("suffix") or ""

    def check(self, olds, news):
        failures = [dynamic.CheckFailure("path", "must not be hidden")] if news["path"].startswith(".") else []
        return dynamic.CheckResult(news, failures)

    def diff(self, id, olds, news):
        changed = [name for name in ("path", "text") if olds[name] != news[name]]
        return dynamic.DiffResult(changes=bool(changed), replaces=[name for name in changed if name == "path"])

    def create(self, inputs):
        return dynamic.CreateResult(inputs["path"], self.update(inputs["path"], {}, inputs).outs)

    def read(self, id, state):
        file = Path("disk", id)
        return dynamic.ReadResult(id if file.exists() else "", {**state, "text": file.exists() and file.read_text()})

    def update(self, id, olds, news):
        if news["text"] == "too much":
            raise OSError("the disk is full")
        Path("disk").mkdir(exist_ok=True)
        Path("disk", id).write_text(news["text"] + self.suffix)
        return dynamic.UpdateResult({**news, "size": len(news["text"])})

    def delete(self, id, state):
        Path("disk", id).unlink()


class File(dynamic.Resource):
    def __init__(self, name, text="", path=None, **options):
        inputs = {"path": path or name, "text": text, "size": None}
        super().__init__(Files(), name, inputs, pulumi.ResourceOptions(**options))
