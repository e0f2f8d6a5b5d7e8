"""A search that resumes, and that several processes can share."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock
from optuna.trial import TrialState
from sqlalchemy.exc import SQLAlchemyError

from gramprobe.api.tune import SearchOrder
from gramprobe.errors import Diverged, UserError
from gramprobe.messages import announce
from gramprobe.results.files import write_results, write_table
from gramprobe.results.items import write_items
from gramprobe.results.result import Result
from gramprobe.storage.atomic import write_text
from gramprobe.storage.formats import FORMATS, check_format
from gramprobe.storage.hashing import text_number, value_hash
from gramprobe.storage.manifest import require_same
from lightning_app.training.building import build
from lightning_app.training.stored_reading import as_begun
from lightning_app.tuning.space import Space, load_space
from lightning_app.tuning.storage import folder_storage
from lightning_app.tuning.trial import run_trial


def search(order: SearchOrder) -> Result:
    """Run until the study has its number of ended trials, whichever processes ran them."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    out, trials, cli = order.out, order.trials, build("fit", order.recipe)
    cli.placement.require_able(cli.device)
    space = load_space(order.space, cli, order.encoding)
    identity = cli.identity()
    study, stored = _open(out, order.storage, order.name, space)
    if (recipe := as_begun(order.recipe, stored)) != order.recipe:
        identity = build("fit", recipe).identity()
    identity = {key: identity.get(key) for key in ("settings", "inputs", "seeds")}
    identity["settings"] |= {"space": value_hash(asdict(space))}
    with FileLock(out / ".lock"):
        _claim(study, out, identity)

    def objective(trial: optuna.Trial) -> float:
        """Run one trial, with a sampler seeded for it."""
        # One seed would repeat the first trials after a resume, and in every process.
        seed = text_number(f"{cli.options.seed_everything} {trial.number}") % 2**32
        study.sampler = optuna.samplers.TPESampler(seed=seed)
        return run_trial(trial, space, recipe, out)

    while (ended := sum(_outcome(trial) in _ENDED for trial in study.get_trials(False))) < trials:
        announce(f"Trial {ended + 1} of {trials}")
        study.optimize(objective, n_trials=1, catch=(Diverged,), gc_after_trial=True)
        _write(study, space, out)
    return _write(study, space, out)


_ENDED = ("complete", "pruned", "diverged")


def _outcome(trial: Any) -> str:
    """Say how a trial ended. An interrupted one is `fail` or `running`, and another replaces it."""
    return "diverged" if trial.user_attrs.get("diverged") else str(trial.state.name.lower())


def _open(out: Path, storage: str | None, name: str, space: Space) -> tuple[Any, dict[str, Any]]:
    """Open the stored search or begin one, and give it with the identity of its ended trials."""
    out.mkdir(parents=True, exist_ok=True)
    # Two processes that create the tables at once would collide.
    with FileLock(out / ".lock"):
        try:
            study = optuna.create_study(
                storage=storage or folder_storage(out),
                study_name=name,
                direction=space.direction,
                pruner=optuna.pruners.MedianPruner(n_startup_trials=5, n_warmup_steps=2),
                load_if_exists=True,
            )
        except (SQLAlchemyError, ImportError) as error:
            raise UserError(f"Cannot open the search's database: {error}") from None
    return study, _stored_identity(study, out)


def _stored_identity(study: Any, out: Path) -> dict[str, Any]:
    """Give what the search was run on. One with no ended trial is bound to nothing."""
    stored = study.user_attrs.get("gramprobe")
    if not (stored and any(_outcome(trial) in _ENDED for trial in study.trials)):
        return {}
    check_format("search", stored["format"], out)
    return dict(stored)


def _claim(study: Any, out: Path, identity: dict[str, Any]) -> None:
    """Record a new search's identity, and refuse a search of another recipe or space."""
    if stored := _stored_identity(study, out):
        require_same(out, stored, identity)
    else:
        study.set_user_attr("gramprobe", {"format": FORMATS["search"], **identity})


def _write(study: Any, space: Space, out: Path) -> Result:
    """Write the trials, and the best one's config."""
    place, columns = {"model": "search", "task": space.metric}, ("item", "outcome", "score")
    with FileLock(out / ".lock"):  # Read under it too, so that the last to write has every trial.
        trials, best, rows = study.get_trials(False), None, []
        cells = [[t.number, _outcome(t), t.value, *map(t.params.get, space.keys)] for t in trials]
        items = [place | dict(zip((*columns, *space.keys), own, strict=True)) for own in cells]
        write_table(out / "trials.csv", ["trial", "outcome", space.metric, *space.keys], cells)
        write_items(out, items)
        if complete := sum(trial.state == TrialState.COMPLETE for trial in trials):
            trial = study.best_trial
            write_text(out / "best.yaml", trial.user_attrs["config"])
            best = {"trial": trial.number, "value": trial.value, "keys": trial.params}
            best["config"] = str(out / "best.yaml")
            rows = [{**place, "metric": "best", "value": trial.value, "n": complete}]
            write_results(out / "results.csv", rows)
    details = {"metric": space.metric, "trials": dict(Counter(map(_outcome, trials))), "best": best}
    return Result(rows, items, details, folder=out.resolve())
