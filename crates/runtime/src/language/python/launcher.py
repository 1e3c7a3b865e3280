"""Runs a Pulumi program for purlin.

Settings arrive as JSON on standard input. A failure leaves as one marked line of JSON on standard error.
"""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import importlib
import inspect
import json
import logging
import os
import runpy
import sys
import sysconfig
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

FAILURE_MARK = "\x1epurlin-failure:"
FAILED = 32
INTERRUPTED = 130

SIGNATURE_KEY = "4dabf18193072939515e22adb298388d"
OUTPUT_SIGNATURE = "d0e6a833031e9bbcd3f4e8bde6ca49a4"
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"

# While more outputs than this are open, the program looks at them only this often.
CROWD = 100
CROWD_SECONDS = 0.05

LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep


def library_of(filename: str) -> str | None:
    """The installed package that a file belongs to."""
    parts = filename.split(os.sep)
    return next((parts[i + 1] for i, part in enumerate(parts[:-1]) if part in LIBRARY_FOLDERS), None)


def is_own(filename: str) -> bool:
    return not (filename.startswith(("<", STANDARD_LIBRARY)) or library_of(filename))


def is_worth_showing(filename: str) -> bool:
    library = library_of(filename)
    return is_own(filename) or (library is not None and not library.startswith(("pulumi", "grpc")))


def trimmed_traceback(error: BaseException) -> str:
    """The traceback without the frames of the SDKs and the event loop, or nothing if none of the user's is left."""
    root = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = root
    has_own_frames = False
    while link is not None:
        link.stack[:] = [frame for frame in link.stack if is_worth_showing(frame.filename)]
        has_own_frames |= any(is_own(frame.filename) for frame in link.stack)
        link = link.__cause__ or link.__context__
    return "".join(root.format()).rstrip() if has_own_frames or isinstance(error, SyntaxError) else ""


def position_of(error: BaseException) -> dict[str, Any]:
    if isinstance(error, SyntaxError) and error.filename and is_own(error.filename):
        return {"file": os.path.abspath(error.filename), "line": error.lineno, "column": error.offset or None}
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_own(frame.filename)]
    return {"file": os.path.abspath(frames[-1].filename), "line": frames[-1].lineno} if frames else {}


def describe(error: BaseException, settings: dict[str, Any]) -> dict[str, Any]:
    kinds = {kind.__name__ for kind in type(error).__mro__}
    first, _, rest = str(error).strip().partition("\n")
    if "ConfigMissingError" in kinds:
        key = getattr(error, "key", "")
        flag = " --secret" if getattr(error, "secret", False) else ""
        name = key[len(settings["project"]) + 1 :] if key.startswith(settings["project"] + ":") else key
        return {
            "message": f"missing required configuration variable `{key}`",
            "help": f"set it with `purlin config set{flag} {name} VALUE`",
        }
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        package = error.name.replace("_", "-")
        listed = f"`{package}`" if package.startswith("pulumi") else "the package that provides it"
        return {
            "message": f"the Python module `{error.name}` is not installed for `{sys.executable}`",
            "help": f"add {listed} to {settings['manifest']}",
        }
    if "RunError" in kinds:
        return {"message": first or "the program failed", "detail": rest}
    summary = f"{type(error).__name__}: {first}" if first else type(error).__name__
    return {
        "message": f"the program failed with an unhandled exception: {summary}",
        "detail": "".join(traceback.format_exception(None, error, error.__traceback__))
        if settings["debug"]
        else trimmed_traceback(error) or rest,
    }


def leave(code: int, failure: dict[str, Any] | None = None) -> NoReturn:
    """Exits without waiting for the threads that still wait for purlin."""
    if failure is not None:
        with open(2, "w", encoding="ascii", closefd=False) as stderr:
            print(FAILURE_MARK + json.dumps(failure), file=stderr)
    atexit._run_exitfuncs()
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
    os._exit(code)


def contains_unknown(value: Any) -> bool:
    """Whether a protobuf value holds an unknown, in either of the forms that SDKs write."""
    if hasattr(value, "keys"):
        is_output = SIGNATURE_KEY in value and value[SIGNATURE_KEY] == OUTPUT_SIGNATURE
        return (is_output and "value" not in value) or any(map(contains_unknown, value.values()))
    if hasattr(value, "items"):
        return any(map(contains_unknown, value.items()))
    return bool(value == UNKNOWN)


def is_crowded(outputs: list[asyncio.Future[Any]]) -> bool:
    """Whether many outputs are still to come, and none has failed."""
    ended = [output for output in outputs if output.done()]
    return len(outputs) - len(ended) > CROWD and not any(output.cancelled() or output.exception() for output in ended)


def wait_out_crowds(stack: Any) -> None:
    """The SDK's last wait goes through every open output each time that one ends, which takes quadratic time."""
    wait_for_rpcs = stack.wait_for_rpcs

    async def wait(await_all_outstanding_tasks: bool = True) -> None:
        if await_all_outstanding_tasks:
            await wait_for_rpcs(False)
            while is_crowded(list(stack.SETTINGS.outputs)):
                await asyncio.sleep(CROWD_SECONDS)
        await wait_for_rpcs(await_all_outstanding_tasks)

    stack.wait_for_rpcs = wait


def configure(settings: dict[str, Any]) -> Any:
    """Loads the SDK, points it at purlin, and returns its `runtime` module."""
    runtime = importlib.import_module("pulumi.runtime")
    wanted = {
        "monitor": settings["address"],
        "engine": settings["address"],
        "organization": settings["organization"],
        "project": settings["project"],
        "stack": settings["stack"],
        "parallel": settings["parallel"],
        "dry_run": settings["preview"],
        "root_directory": settings["root"],
    }
    known = inspect.signature(runtime.Settings.__init__).parameters
    runtime.configure(runtime.Settings(**{name: value for name, value in wanted.items() if name in known}))
    runtime.set_all_config(settings["config"], settings["secretKeys"])

    # Some releases miss an unknown that is written as an output value, and so call a function before its
    # arguments exist. No answer from the engine can undo that.
    if hasattr(runtime.rpc, "struct_contains_unknowns"):
        runtime.rpc.struct_contains_unknowns = contains_unknown
    if hasattr(getattr(runtime.stack, "SETTINGS", None), "outputs"):
        wait_out_crowds(runtime.stack)
    if not settings["debug"]:
        # Each debug message is a blocking call to purlin, and the SDK sends several for every resource.
        sys.modules["pulumi.log"].__dict__["debug"] = lambda *_arguments, **_options: None
    return runtime


def run(settings: dict[str, Any], raised: list[BaseException]) -> None:
    runtime = configure(settings)

    def program() -> None:
        try:
            runpy.run_path(entry, run_name="__main__")
        except SystemExit as request:
            if request.code not in (0, None):
                raised.append(request)
                raise
        except BaseException as error:
            # The SDK goes on to wait for its calls, and may then raise one of their errors in place of this one.
            raised.append(error)
            raise

    entry = os.path.abspath(settings["entry"])
    if os.path.isdir(entry) and not os.path.isfile(os.path.join(entry, "__main__.py")):
        failure = {
            "message": f"there is no __main__.py in `{entry}`",
            "help": "add one, or name the program's file with `main` in Pulumi.yaml",
        }
        leave(FAILED, failure)
    sys.argv = [settings["entry"]]
    sys.path.insert(0, os.getcwd())
    # A failed run leaves futures that nobody awaits, and asyncio would list every one.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    # Each call to purlin holds a thread until its step is done.
    loop.set_default_executor(ThreadPoolExecutor(max_workers=4 * settings["parallel"]))
    loop.run_until_complete(runtime.run_in_stack(program))


def main() -> None:
    settings = json.load(sys.stdin.buffer)
    raised: list[BaseException] = []
    try:
        run(settings, raised)
    except KeyboardInterrupt:
        leave(INTERRUPTED)
    except BaseException as last:
        error = raised[0] if raised else last
        if isinstance(error, SystemExit):
            reason = error.code if isinstance(error.code, str) else f"the program exited with code {error.code or 0}"
            leave(FAILED, {"message": reason, **position_of(error)})
        leave(FAILED, {**describe(error, settings), **position_of(error)})


main()
