"""Prepare the ablations, have them run, and gather their results."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gramprobe.messages import announce
from gramprobe.results.about import about_row, write_about
from gramprobe.results.files import Row, write_results
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.manifest import MANIFEST, read_manifest, require_same, sole_writer
from gramprobe.syntax.sources import Sources
from gramprobe.workers import available_cores
from lightning_app.rh.ablation import Ablation
from lightning_app.rh.controls import margin_rows, right_branching_rows
from lightning_app.rh.workers import carry_out
from lightning_app.slots import share_out, trains_on_gpus
from lightning_app.stages import stage
from lightning_app.training.building import build
from lightning_app.training.identity import completed, run_settings, sibling_group

_MOST_CPU_JOBS = 8


def run_grid(ablations: Sequence[Ablation], devices: int | None, notes: list[str]) -> None:
    """Run the cells, and write their results with those that the folder had finished before."""
    out, first = ablations[0].out, build("fit", ablations[0].recipe)
    trees = first.datamodule.collection
    stored = read_manifest(out, "rh") or {}
    with sole_writer(out):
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

        pending = [ablation for ablation in ablations if not ablation.is_done]
        jobs = min(available_cores(), _MOST_CPU_JOBS)
        carry_out(pending, share_out(devices, len(pending) or 1, trains_on_gpus(first), jobs))

        known = [replace(ablations[0], sources=sources, layer=layer) for sources, layer in cells]
        done = [ablation for ablation in known if ablation.is_done]
        shared = {"decoder": first.model.hparams["decoder"], "synthetic": trees.synthetic}
        rows: list[Row] = [row for ablation in done for row in ablation.rows()]
        rows += right_branching_rows(first.datamodule.trees)
        rows += margin_rows(
            {ablation.name: ablation for ablation in done if ablation.layer is None}
        )
        rows = [row | shared for row in rows]
        write_results(out / "results.csv", rows)
        about = [about_row("note", note) for note in [*notes, *manifest["notes"]]]
        write_about(out, manifest["inputs"].items(), manifest["seeds"], about)
        if pending and first.options.wandb.mode != "disabled":
            from lightning_app.workspace.analysis_runs import log_table

            log_table(rows, first.options.wandb, out, "rh-grid", sibling_group(first.identity()))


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
