"""The process that carries out a public function's job: `python -m lightning_app.worker IN OUT`."""

import os
import pickle
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.messages import gathered_cautions
from gramprobe.storage.atomic import whole_file
from lightning_app.jobs import run_job
from lightning_app.process import as_program, own_the_process


def main(order: Path, answer: Path) -> None:
    """Read the job that the calling process wrote, and write its result or its error."""
    own_the_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller passes it on, as a request to stop.
    is_further_rank = "GRAMPROBE_WORKER" in os.environ  # DDP runs this command again.
    os.environ["GRAMPROBE_WORKER"] = "1"
    job, settings, invocation = pickle.loads(order.read_bytes())
    outcome: Any
    with as_program(invocation), gathered_cautions() as cautions:
        try:
            outcome = run_job(job, settings)
        except (UserError, OSError, MemoryError) as error:
            outcome = UserError(str(error)) if isinstance(error, UserError) else error
        except KeyboardInterrupt:  # Training takes the signal itself, to save first.
            outcome = KeyboardInterrupt()
        except Exception:
            outcome = RuntimeError(f"gramprobe's {job} failed:\n{traceback.format_exc()}")
    if is_further_rank:
        sys.exit(str(outcome) if isinstance(outcome, Exception) else 0)
    with whole_file(answer) as scratch:
        scratch.write_bytes(pickle.dumps((outcome, cautions)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
