"""Drives whatever `pulumi` is on PATH through Python's Automation API."""

import contextlib
import os
import sys

import pulumi
from pulumi import automation as auto


@contextlib.contextmanager
def raises(kind):
    try:
        yield
    except kind:
        return
    raise AssertionError(f"expected {kind.__name__}")


def program():
    config = pulumi.Config()
    for name in config.require_object("parts"):
        pulumi.ComponentResource("test:index:Part", name).register_outputs({})
    pulumi.log.warn("mind the gap")
    pulumi.export("greeting", config.require("greeting"))
    pulumi.export("token", config.require_secret("token"))


def inline():
    stack = auto.create_or_select_stack("dev", project_name="inline", program=program)
    stack.set_config("greeting", auto.ConfigValue("hello"))
    stack.set_all_config({"parts": auto.ConfigValue('["a", "b"]'), "token": auto.ConfigValue("canary-1", secret=True)})
    assert stack.get_config("greeting").value == "hello"
    assert stack.get_all_config()["inline:token"].secret

    assert stack.preview().change_summary == {"create": 3}

    events, lines = [], []
    result = stack.up(on_event=events.append, on_output=lines.append, message="first")
    assert (result.outputs["greeting"].value, result.outputs["greeting"].secret) == ("hello", False)
    assert (result.outputs["token"].value, result.outputs["token"].secret) == ("canary-1", True)
    assert (result.summary.kind, result.summary.result, result.summary.message) == ("update", "succeeded", "first")
    assert result.summary.resource_changes == {"create": 3}
    assert [event.sequence for event in events] == list(range(len(events)))
    assert events[0].prelude_event.config["inline:token"] == "[secret]"
    started = [event.resource_pre_event.metadata for event in events if event.resource_pre_event]
    assert [(step.op, step.type) for step in started][1:] == [(auto.OpType.CREATE, "test:index:Part")] * 2
    assert len([event for event in events if event.res_outputs_event]) == 3
    assert any("mind the gap" in event.diagnostic_event.message for event in events if event.diagnostic_event)
    assert "3 created" in "\n".join(lines) and "canary-1" not in "\n".join(lines) + repr(events)

    stack.set_config("parts", auto.ConfigValue('["a"]'))
    with raises(auto.CommandError):
        stack.preview(expect_no_changes=True)
    assert stack.refresh().summary.result == "succeeded"

    exported = stack.export_stack()
    assert len(exported.deployment["resources"]) == 3
    stack.import_stack(exported)

    assert stack.preview_destroy().change_summary == {"delete": 3}
    assert stack.destroy().summary.resource_changes == {"delete": 3}
    assert [update.kind for update in stack.history(show_secrets=False)] == ["destroy", "refresh", "update"]

    stack.set_tag("team", "platform")
    assert stack.list_tags()["team"] == "platform"
    assert stack.workspace.who_am_i().user
    assert [(summary.name, summary.current) for summary in stack.workspace.list_stacks()] == [("dev", True)]
    stack.workspace.remove_stack("dev")
    assert stack.workspace.list_stacks() == []


def errors():
    def fail():
        raise ValueError("no good")

    def update_again():
        with raises(auto.ConcurrentUpdateError):
            stack.refresh()
        pulumi.export("refused", True)

    with raises(auto.StackNotFoundError):
        auto.select_stack("dev", project_name="errors", program=fail)
    stack = auto.create_stack("dev", project_name="errors", program=fail)
    with raises(auto.StackAlreadyExistsError):
        auto.Stack.create("dev", stack.workspace)
    with raises(auto.InlineSourceRuntimeError):
        stack.up()
    assert stack.up(program=update_again).outputs["refused"].value is True


def adopt():
    def declare():
        group = pulumi.CustomResource(kind, "main", {"location": "westus"})
        pulumi.export("id", group.id)

    kind = "azure-native:resources:ResourceGroup"
    first, second = (auto.select_stack(name, project_name="demo", program=declare) for name in ["first", "second"])
    resource = {"type": kind, "name": "main", "id": first.up().outputs["id"].value}
    with raises(auto.CommandError):
        second.import_resources(resources=[resource])
    summary = second.import_resources(resources=[resource], generate_code=False).summary
    assert (summary.kind, summary.resource_changes["import"]) == ("resource-import", 1)


def local():
    stack = auto.create_stack("dev", work_dir=os.getcwd())
    assert stack.up().outputs["answer"].value == 42
    with open("__main__.py", "a") as source:
        source.write("raise ValueError('no good')\n")
    with raises(auto.RuntimeError):
        stack.preview()


{"inline": inline, "errors": errors, "adopt": adopt, "local": local}[sys.argv[1]]()
