"""Prepare the ablations, have them run, and gather their results."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gramprobe.messages import announce
from gramprobe.models.devices import working_on
from gramprobe.results.about import about_row, write_about
from gramprobe.results.files import Row
from gramprobe.results.finished import finish
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.manifest import MANIFEST, read_manifest, require_same, sole_writer
from gramprobe.syntax.sources import Sources
from gramprobe.workers import available_cores
from lightning_app.rh.ablation import Ablation
from lightning_app.rh.controls import margin_rows, right_branching_tables
from lightning_app.rh.workers import carry_out
from lightning_app.slots import slots_for
from lightning_app.stages import stage
from lightning_app.training.building import build
from lightning_app.training.identity import completed, run_settings, sibling_group

if TYPE_CHECKING:
    from lightning_app.training.cli import RunCLI

_MOST_CPU_JOBS = 8


def run_grid(ablations: Sequence[Ablation], devices: int | None, notes: list[str]) -> None:
    """Run the cells, and write their results with those that the folder had finished before."""
    out, first = ablations[0].out, build("fit", ablations[0].recipe)
    slots_for(first, devices, 1, 1)  # An unfit card is refused before the slow part.
    trees = first.datamodule.collection
    read_manifest(out, "rh")  # And so is a wrong folder.
    with sole_writer(out), working_on(first.device):
        stored = read_manifest(out, "rh") or {}
        with stage(out, "features"):
            inputs, data_notes = _prepare(ablations, trees)
        shared_recipe = ablations[0].shared.changed({"data.sources": "rh"})
        settings = run_settings(build("fit", shared_recipe).resolved)
        manifest: dict[str, Any] = {"kind": "rh", "format": FORMATS["rh"], "settings": settings}
        manifest |= {
            "inputs": stored.get("inputs", {}) | inputs,
            "seeds": {"probes": [first.model.seed]},
        }
        if trained := next(out.glob("runs/*/checkpoints/*.ckpt"), None):
            require_same(out, completed(stored, trained.parents[1]), manifest)
        cells = dict.fromkeys(map(tuple, stored.get("cells", [])))
        cells |= {(ablation.sources, ablation.layer): None for ablation in ablations}
        manifest |= {
            "cells": list(cells),
            "notes": list(dict.fromkeys([*stored.get("notes", []), *data_notes])),
        }
        write_json(out / MANIFEST, manifest)

        done, tested_now = _finish_cells(ablations, list(cells), first, devices)

        shared = {"decoder": first.model.hparams["decoder"], "synthetic": trees.synthetic}
        rows, items = _tables(done, first.datamodule.trees)
        rows = [row | shared for row in rows]
        about = [about_row("note", note) for note in [*notes, *manifest["notes"]]]
        write_about(out, manifest["inputs"].items(), manifest["seeds"], about)
        finish(out, rows, [item | shared for item in items])
        if tested_now and first.options.wandb.mode != "disabled":
            from lightning_app.workspace.analysis_runs import log_table

            log_table(rows, first.options.wandb, out, "rh-grid", sibling_group(first.identity()))


def _finish_cells(
    asked: Sequence[Ablation], cells: Sequence[Any], first: "RunCLI", devices: int | None
) -> tuple[list[Ablation], bool]:
    """Finish the cells asked for, and test again any earlier one whose tables aren't whole.

    Returns all of these, and whether any work was left.
    """
    known, pending = [], []
    for sources, layer in cells:
        cell = replace(asked[0], sources=sources, layer=layer)
        if cell in asked or cell.was_tested:
            known.append(cell)
            if not cell.is_done:
                if cell.was_tested:
                    announce(f"The results of {cell.name} are incomplete. Testing it again.")
                pending.append(cell if cell in asked else cell.with_own_files())
    jobs = min(available_cores(), _MOST_CPU_JOBS)
    carry_out(pending, slots_for(first, devices, len(pending) or 1, jobs))
    return known, bool(pending)


def _tables(done: Sequence[Ablation], trees: Any) -> tuple[list[Row], list[Row]]:
    """Gather the result rows and the items of the cells and of their controls."""
    control_rows, control_items = right_branching_tables(trees)
    margins = margin_rows({cell.name: cell for cell in done if cell.layer is None})
    rows = [*(row for cell in done for row in cell.rows()), *control_rows, *margins]
    return rows, [*(item for cell in done for item in cell.items()), *control_items]


def _prepare(ablations: Sequence[Ablation], trees: Any) -> tuple[dict[str, str], list[str]]:
    """Compute each embedding once, with every core, before any probe needs it."""
    inputs: dict[str, str] = {}
    notes: list[str] = []
    swept = {ablation.sources for ablation in ablations if ablation.layer is not None}
    by_embedding = {Sources.named(ablation.sources).embedding: ablation for ablation in ablations}
    for embedding, ablation in by_embedding.items():
        data = build("fit", replace(ablation, layer=None).recipe).datamodule
        data.collection = trees
        if embedding:
            announce(f"Word features: {embedding}")
        if embedding in swept:
            data.features(every_layer=True)
        found = data.provenance()
        inputs["trees"], notes = found["inputs"]["trees"], [*notes, *found["notes"]]
        inputs |= {embedding: found["inputs"]["features"]} if embedding else {}
    return inputs, notes
