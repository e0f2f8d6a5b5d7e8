"""One cell of the grid: train a probe on some sources, then test and attack it."""

import io
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gramprobe.models.checkpoint_files import best_path, checkpoints_in, read_checkpoint
from gramprobe.recipes.recipe import Recipe
from gramprobe.results.files import Row, read_results
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import read_json
from gramprobe.syntax.tree_scores import MEASURES
from lightning_app.stages import stage
from lightning_app.training.building import build
from lightning_app.training.run import execute

_CHOSEN = "chosen.json"
_SCORES_ONLY = {"trainer.callbacks": [{"class_path": "callbacks.TreeScores"}]}


@dataclass(frozen=True)
class Ablation:
    """One cell of the grid. `layer` is set for the cells of a sweep; all cells have `shared`."""

    sources: str
    layer: int | None
    out: Path
    shared: Recipe

    @property
    def name(self) -> str:
        return self.sources if self.layer is None else f"{self.sources}-layer-{self.layer}"

    @property
    def folder(self) -> Path:
        return self.out / "runs" / self.name

    @property
    def recipe(self) -> Recipe:
        """The recipe that trains this cell's probe."""
        own = {"data.sources": self.sources, "data.layer": self.layer}
        alone = {"trainer.devices": 1, "trainer.enable_progress_bar": False}
        return self.shared.given(own | alone).named(self.name, self.folder)

    @property
    def is_done(self) -> bool:
        return (self.folder / "test" / _CHOSEN).exists()

    def _chosen(self) -> dict[str, str]:
        return dict(read_json(self.folder / "test" / _CHOSEN))

    def _choose(self) -> dict[str, str]:
        """For each measure, the checkpoint to test: one name for measures that share an epoch."""
        saved = checkpoints_in(self.folder)
        by_step: dict[int, str] = {}
        chosen = {}
        for measure in MEASURES:
            best = best_path(self.folder, measure)
            path = best if best.exists() else saved[max(saved)]  # Too short for a validation.
            chosen[measure] = by_step.setdefault(read_checkpoint(path)["global_step"], path.stem)
        return chosen

    def carry_out(self) -> None:
        """Train the probe, and test and attack its best checkpoints."""
        with redirect_stderr(io.StringIO()), stage(self.out, self.name):
            execute(fit := build("fit", self.recipe))
            chosen = self._choose()
            for name in dict.fromkeys(chosen.values()):
                # The paper attacks the epoch with the best integrity, and no other.
                attacked = name == chosen["integrity"] and self.layer is None
                checkpoint = self.folder / "checkpoints" / f"{name}.ckpt"
                recipe = self.recipe.changed({"ckpt_path": checkpoint, "wandb.mode": "disabled"})
                test = build("test", recipe if attacked else recipe.changed(_SCORES_ONLY))
                test.datamodule = fit.datamodule  # Its trees and features are read already.
                execute(test)
            write_json(self.folder / "test" / _CHOSEN, chosen)

    def rows(self) -> list[Row]:
        """Each measure at its own best epoch, and then the attacks beside their unattacked scores."""
        chosen = self._chosen()
        tested = {
            n: read_results(self.folder / "test" / n / "results.csv") for n in set(chosen.values())
        }
        place: dict[str, Any] = (
            {} if self.layer is None else {"task": "layers", "layer": self.layer}
        )
        rows = [
            {**row, **place}
            for measure, name in chosen.items()
            for row in tested[name]
            if (row["task"], row["metric"]) == ("test", measure)
        ]
        if self.layer is None:
            attacks = tested[chosen["integrity"]]
            rows += [
                {**r, "task": "test/unattacked"} if r["task"] == "test" else r for r in attacks
            ]
        return rows

    def outcomes(self, measure: str) -> np.ndarray:
        file = self.folder / "test" / self._chosen()[measure] / "sentences.csv"
        return np.loadtxt(file, delimiter=",", skiprows=1, ndmin=2)
