"""Start the program many times from one process that has done its imports. Linux only.

Importing torch, Lightning and transformers takes longer than a small run's training. The starter,
`lightning_app.fork_server`, imports them once, computes nothing, and forks for each command. It
serves all the launches of this process, and ends with it.
"""

import atexit
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from time import sleep
from typing import Any

from gramprobe.shipped import CONFIGS

CAN_FORK = sys.platform == "linux"  # macOS's own libraries don't survive a fork.
_SERVER = (sys.executable, "-P", "-m", "lightning_app.fork_server")
_CLOSING_SECONDS = 3
# The libraries read these once. A notebook that changes one gets another starter.
_READ_ON_IMPORT = (
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT", "TRANSFORMERS_OFFLINE"),
    *("HOME", "XDG_CACHE_HOME", "LD_LIBRARY_PATH", "LD_PRELOAD", "ATEN_CPU_CAPABILITY"),
)


def child_environment() -> dict[str, str]:
    """Give this process's environment, in which nothing on `PYTHONPATH` hides our packages."""
    environment = dict(os.environ)
    if paths := environment.get("PYTHONPATH"):
        environment["PYTHONPATH"] = os.pathsep.join([str(CONFIGS.parent), paths])
    return environment


def start_early() -> None:
    """Have the starter do its imports while this process does its own. It returns at once."""
    if CAN_FORK:
        _shared().begin()


def fork(arguments: Sequence[str], environment: Mapping[str, str], log: Path) -> "Forked":
    """Start the program in this environment, with both its streams added to the log."""
    return _shared().start(arguments, environment, log)


def forked_seconds() -> float:
    """Give the processor time of the starter and its ended children, without waiting for its imports."""
    return _shared().seconds() if CAN_FORK else 0.0


def _shared() -> "_Starter":
    """Give the starter whose imports are those that a new process would make."""
    return _starter_for(os.getpid(), *map(os.environ.get, _READ_ON_IMPORT))


@cache
def _starter_for(*_: object) -> "_Starter":
    """Make one starter for each key, and close it at exit."""
    atexit.register((starter := _Starter()).close)
    return starter


class _Starter:
    """The process that forks, and the line to it. Its children end with it."""

    def __init__(self) -> None:
        """Begin with no process."""
        self._process: subprocess.Popen[bytes] | None = None
        self._numbers, self._turn, self._has_answered = count(), threading.RLock(), False

    def begin(self) -> None:
        """Start the process, unless it is running."""
        with self._turn:
            if self._process and self._process.poll() is None:
                return
            self.close()
            self._said = tempfile.TemporaryFile()  # noqa: SIM115  It lives as long as the process.
            ours, theirs = socket.socketpair()
            with ours, theirs:
                self._line, self._has_answered = ours.makefile("rwb"), False
                self._process = subprocess.Popen(
                    [*_SERVER, str(theirs.fileno())],
                    env=child_environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=self._said,
                    stderr=self._said,
                    pass_fds=[theirs.fileno()],
                )

    def start(
        self, arguments: Sequence[str], environment: Mapping[str, str], log: Path
    ) -> "Forked":
        """Have the starter fork. If it has died, the log gets its last words."""
        self.begin()
        self._ask(None)  # Ctrl-C during its imports must not leave it an order to carry out later.
        order = {"arguments": list(arguments), "environment": dict(environment)}
        pid = self._ask(order | {"log": str(log.absolute()), "folder": str(Path.cwd())})
        if pid is None:
            self._said.seek(0)
            with log.open("ab") as file:
                file.write(self._said.read())
        return Forked(pid, self)

    def status_of(self, pid: int) -> int | None:
        """Give a child's exit status as `Popen` would, or None while it runs."""
        return self._ask(pid, otherwise=128 + signal.SIGTERM)

    def seconds(self) -> float:
        """Give its processor time with that of its ended children, or 0 before its first answer."""
        return float(self._ask("seconds", otherwise=0)) if self._has_answered else 0.0

    def close(self) -> None:
        """End the starter. Past its imports, it has a moment to remove their temporary files."""
        if self._process:
            with suppress(ConnectionError):
                self._line.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_CLOSING_SECONDS * self._has_answered)
            self._process.kill()
            self._process.wait()
            self._said.close()
            self._has_answered = False

    def _ask(self, request: Any, otherwise: Any = None) -> Any:
        """Give the starter's answer, or `otherwise` if the starter has died."""
        with self._turn, suppress(ConnectionError):
            asked = next(self._numbers)
            self._line.write(json.dumps([asked, request]).encode() + b"\n")
            self._line.flush()
            for number, answer in map(json.loads, self._line):
                if number == asked:  # Ctrl-C may have left an earlier answer unread.
                    self._has_answered = True
                    return answer
        return otherwise


class Forked:
    """A child of the starter, which is watched and stopped as a `Popen` is."""

    def __init__(self, pid: int | None, starter: _Starter) -> None:
        """Keep the child's id, which is None if the starter died before it could fork."""
        self.pid, self._starter = pid, starter
        self.returncode: int | None = None if pid else 1

    def poll(self) -> int | None:
        """Give the exit status, or None while the child runs."""
        if self.pid and self.returncode is None:
            self.returncode = self._starter.status_of(self.pid)
        return self.returncode

    def wait(self) -> int:
        """Wait for the child's end, and give its exit status."""
        while (status := self.poll()) is None:
            sleep(0.02)
        return status

    def send_signal(self, number: int) -> None:
        """Signal the child, unless it has ended."""
        if self.pid and self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self) -> None:
        """Ask the child to save and stop."""
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        """End the child at once."""
        self.send_signal(signal.SIGKILL)
