"""`gp.tune`."""

from dataclasses import dataclass
from pathlib import Path

from gramprobe.api.checks import as_string, require_counts
from gramprobe.api.jobs import carry_out
from gramprobe.api.public import public
from gramprobe.api.training import training_recipe
from gramprobe.recipes.pretraining import Shortcuts
from gramprobe.recipes.recipe import Config, Recipe
from gramprobe.results.result import Result


@dataclass(frozen=True)
class SearchOrder:
    """The job of `tune`."""

    out: Path
    recipe: Recipe
    space: str | None
    trials: int
    storage: str | None
    name: str
    encoding: str | None


@public
def tune(
    config: Config,
    *,
    out: str | Path = "runs/tune",
    treebank: str | Path | None = None,
    objective: str | None = None,
    space: str | Path | None = None,
    trials: int = 150,
    storage: str | None = None,
    name: str = "gramprobe",
    encoding: str | None = None,
) -> Result:
    """Search a recipe's settings with Optuna. The items are the trials, and the summary the best.

    The same call continues a search, and two at once share its work.

    Args:
        config: A shipped recipe such as `rh/sample`, a YAML file, a mapping of keys such as
            `{"trainer.max_steps": 100}`, or a list of those.
        out: The folder to write to.
        treebank: Short for the key `data.treebank`.
        objective: Short for the key `data.objective`: `masked` or `causal`.
        space: A YAML file of the keys to vary. With none, the shipped space for the model.
        trials: How many trials the search should have in all.
        storage: The URL of a database. With none, a file in `out`.
        name: The search's name in that database.
        encoding: That of the files which are not Unicode, where the guess is wrong.

    Example:
        >>> brief = {"data.model": model, "trainer.max_epochs": 1, "wandb.mode": "disabled"}
        >>> gp.tune(["probe/neurons", brief], trials=1, out="search").items["outcome"].tolist()
        ['complete']
    """
    require_counts(trials=trials)
    shortcuts = Shortcuts(treebank=treebank, encoding=encoding, objective=objective)
    recipe = training_recipe("fit", config, shortcuts)
    order = SearchOrder(
        Path(out).expanduser(), recipe, as_string(space), trials, storage, name, encoding
    )
    return carry_out("tune", order)
