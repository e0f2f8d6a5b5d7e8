"""Sides that take turns, each in a process of its own, so that each has its own peak memory.

A side is a function of (inputs, turn). It calls `turn.ready` with outputs to compare, and then
`turn.done` after each round of work. Both wait until the side's next turn. A side named
`COMMIT:module.function` is that commit's own, and runs in its tree.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from time import perf_counter

RELEASE = "c48d9da"
ROOT = Path(__file__).parents[1]


def megabytes(max_rss):
    return max_rss / (2**20 if sys.platform == "darwin" else 2**10)


def peak_mb():
    """Of this process or its largest child. Linux starts `ru_maxrss` at the parent's peak."""
    own, children = (
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    if (status := Path("/proc/self/status")).exists():
        own = int(status.read_text().partition("VmHWM:")[2].split()[0])
    return megabytes(max(own, children))


def core_seconds():
    """Of this process and its finished children."""
    return sum(os.times()[:4])


@cache
def _exported(commit):
    folder = tempfile.TemporaryDirectory()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder.name], input=archive, check=True)
    return folder


def tree_of(commit):
    """Export a commit from git's history, into a folder that lasts as long as this process."""
    return Path(_exported(commit).name)


class Turn:
    def __init__(self, clock):
        self._clock = clock
        self._answers = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # What the libraries print must not mix with the answers.
        self.number = -1

    def ready(self, outputs):
        self._answer({"outputs": outputs})

    def done(self, scale=1.0, **facts):
        """`scale` is how many times the work just done the whole job is."""
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.synchronize()
            facts["gpu_mb"] = torch.cuda.max_memory_reserved() / 2**20
        seconds = (self._clock() - self._started) * scale
        self._answer({"seconds": seconds, "peak_mb": peak_mb(), **facts})

    @contextmanager
    def paused(self):
        began = self._clock()
        yield
        self._started += self._clock() - began

    def _answer(self, answer):
        print(json.dumps(answer), file=self._answers, flush=True)
        if not sys.stdin.readline():
            os._exit(0)
        self.number += 1
        self._started = self._clock()


class Side:
    def __init__(self, function, inputs, libraries, log, environment):
        self.name, self._log = function, log
        commit, _, function = function.rpartition(":")
        paths = [libraries, tree_of(commit) if commit else ROOT, os.environ.get("PYTHONPATH")]
        search_path = os.pathsep.join(map(str, filter(None, paths)))
        self._process = subprocess.Popen(
            # Without -P, the current folder's packages would hide those of the commit.
            [sys.executable, "-P", "-m", "benchmarks.turns", function, inputs],
            env={**os.environ, **environment, "PYTHONPATH": search_path},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )

    def answer(self):
        if not (line := self._process.stdout.readline()):
            raise SystemExit(f"{self.name} failed. See {self._log.name}.")
        return json.loads(line)

    def take_turn(self):
        print(file=self._process.stdin, flush=True)
        return self.answer()

    def close(self):
        self._process.stdin.close()
        self._process.wait()


if __name__ == "__main__":
    module, _, function = sys.argv[1].rpartition(".")
    if function.startswith("ours"):
        import_module("lightning_app.process").keep_freed_memory()  # As the program does.
    inputs = json.loads(Path(sys.argv[2]).read_text("utf-8"))
    turn = Turn(core_seconds if inputs.get("core_time") else perf_counter)
    getattr(import_module(f"benchmarks.sides.{module}"), function)(inputs, turn)
