"""Keep a run that blew up out of the verdict, even one that was stored as finished."""

import math

from callbacks.loss_check import require_no_worse
from gramprobe.errors import Diverged, UserError
from gramprobe.results.query import load_results
from lightning_app.study.design import Run
from lightning_app.study.gathering import loss_rows


def require_sound(run: Run) -> None:
    """Refuse a finished run whose logged loss ends above the untrained model's."""
    vocabulary = len(run.cli.datamodule.prepared.tokenizer)
    # The first logged loss is a mean, of steps that may have blown up already.
    untrained = load_results([run.folder]).value("pppl", task="held_out", step=0) or vocabulary
    try:
        require_no_worse(math.log(untrained), list(loss_rows(run))[-1]["value"], vocabulary)
    except Diverged as error:
        raise UserError(f"{run.folder}: {error}") from None
