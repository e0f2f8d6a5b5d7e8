"""The starter's own side: import the libraries once, and become the program in each fork.

`multiprocessing`'s fork server would run the user's own script again in each child, and skip the
libraries' work at exit.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import socket
import sys
import tempfile
import warnings
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from gramprobe.collector import uncollected
from gramprobe.lifetime import PARENT
from gramprobe.shipped import CONFIGS
from lightning_app.process import set_quiet_variables

_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
_IMPORTED = (
    *("lightning_app.training.command", "lightning_app.training.run"),
    # Each run would import these later on.
    *("pandas", "scipy.stats", "torch._dynamo", "wandb"),
    *(f"transformers.models.{kind}.modeling_{kind}" for kind in ("bert", "gpt2", "qwen3")),
)


def main(descriptor: int) -> None:
    """Be the starter, and in each child become the program that was ordered."""
    # Ctrl-C and a scheduler signal every process, and the children need this one while they save.
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    inherited, starter = set(os.environ), os.getpid()
    set_quiet_variables()
    with uncollected():
        _import_for_training()
        gc.freeze()  # Or each child's collector would copy every page.
    if (order := _serve(socket.socket(fileno=descriptor))) is None:
        return
    os.chdir(order["folder"])
    from_imports = {name: value for name, value in os.environ.items() if name not in inherited}
    _take_environment(from_imports | order["environment"] | {PARENT: str(starter)})
    with Path(order["log"]).open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    _be_the_program(order["arguments"])


def _import_for_training() -> None:
    """Import the training command, and every class that a shipped recipe can name."""
    for name in _IMPORTED:
        import_module(name)
    for package in map(import_module, ("datamodules", "modules", "callbacks")):
        for name in package.__all__:
            with suppress(ImportError):  # It stops only the run that needs the class.
                getattr(package, name)
    # The parser and the readers fill their caches on first use, which takes longer than a short run.
    variables = dict(os.environ)
    import_module(_IMPORTED[0]).parse("fit", ["--config", str(CONFIGS / "size" / "laptop.yaml")])
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]


def _serve(connection: socket.socket) -> dict[str, Any] | None:
    """Answer requests until the other side has gone. In a new child, return its order instead.

    An order is answered with the new child's id, an id with its exit status, and `seconds` with the
    processor time so far.
    """
    statuses: dict[int, int | None] = {}
    with suppress(ConnectionError), connection, connection.makefile("rwb") as line:
        for number, request in map(json.loads, line):
            answer: Any = None
            if isinstance(request, dict):
                if not (answer := _fork()):
                    return request
                statuses[answer] = None
            elif request == "seconds":
                answer = sum(os.times()[:4])
            elif request is not None:
                answer = statuses.get(request, 128 + signal.SIGTERM)  # An earlier starter's child.
                if answer is None and (found := os.waitpid(request, os.WNOHANG))[0]:
                    answer = statuses[request] = os.waitstatus_to_exitcode(found[1])
            line.write(json.dumps([number, answer]).encode() + b"\n")
            line.flush()
    return None


def _fork() -> int:
    """Fork, without Python's warning about the idle threads that libraries start on import."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return os.fork()


def _take_environment(environment: Mapping[str, str]) -> None:
    """Replace the variables, and do what Python and the libraries would have done with them."""
    before = dict(os.environ)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    rest = [path for path in sys.path if path not in _python_path(before)]
    sys.path[:] = [*_python_path(environment), *rest]
    threads = environment.get("OMP_NUM_THREADS", "")
    if threads.isdecimal() and int(threads) and threads != before.get("OMP_NUM_THREADS"):
        import torch
        from threadpoolctl import threadpool_limits

        threadpool_limits(int(threads))
        torch.set_num_threads(int(threads))


def _python_path(environment: Mapping[str, str]) -> list[str]:
    """List the folders that an environment puts first on `sys.path`."""
    given = environment.get("PYTHONPATH")
    return [str(Path(path).absolute()) for path in given.split(os.pathsep)] if given else []


def _be_the_program(arguments: list[str]) -> None:
    """Run the command, and at exit do only what has been registered since the fork.

    What was registered before belongs to the starter: it removes temporary folders, such as W&B's,
    that the other children still need.
    """
    status = 1

    @atexit.register  # The last to be registered is the first to run.
    def leave() -> None:
        """End the process with the command's status."""
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)

    sys.argv[1:] = arguments
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        runpy.run_module("lightning_app", run_name="__main__", alter_sys=True)
        status = 0
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else int(end.code is not None)
        raise


if __name__ == "__main__":
    main(int(sys.argv[1]))
