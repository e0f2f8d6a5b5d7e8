"""Run the ablations side by side, and gather their results."""

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import replace
from typing import Any

import torch
from tqdm import tqdm

from datamodules.corpus.workers import available_cores
from datamodules.errors import announce
from datamodules.lifetime import end_with_parent
from datamodules.parsing.sources import Sources
from datamodules.storage.atomic import write_json
from datamodules.storage.formats import FORMATS
from datamodules.storage.results import Row, write_results
from lightning_app.report.about import about_row, write_about
from lightning_app.rh.ablation import Ablation
from lightning_app.rh.controls import margin_rows, right_branching_rows
from lightning_app.study.stages import stage
from lightning_app.study.training import Slot, share_out
from lightning_app.training.command import parse
from lightning_app.training.identity import run_settings, sibling_group
from lightning_app.training.manifest import MANIFEST, read_manifest, require_same, sole_writer

_SAVING_SECONDS = 20


def run_grid(
    ablations: Sequence[Ablation], devices: int | None, notes: list[str], command: Sequence[str]
) -> None:
    """The results also keep the cells that earlier commands finished in the same folder."""
    out, first = ablations[0].out, parse("fit", ablations[0].arguments)
    trees = first.datamodule.collection
    stored = read_manifest(out, "rh") or {}
    with sole_writer(out):
        with stage(out, "features"):
            inputs, data_notes = _prepare(ablations, trees)
        settings = run_settings(parse("fit", [*ablations[0].shared, "--data.sources=rh"]).resolved)
        manifest: dict[str, Any] = {"kind": "rh", "format": FORMATS["rh"], "settings": settings}
        manifest |= {
            "inputs": stored.get("inputs", {}) | inputs,
            "seeds": {"probes": [first.model.seed]},
        }
        if any(out.glob("runs/*/checkpoints/*.ckpt")):
            require_same(out, stored, manifest)
        cells = dict.fromkeys(map(tuple, stored.get("cells", [])))
        cells |= {(ablation.sources, ablation.layer): None for ablation in ablations}
        manifest |= {
            "cells": list(cells),
            "notes": list(dict.fromkeys([*stored.get("notes", []), *data_notes])),
        }
        write_json(out / MANIFEST, manifest)

        pending = [ablation for ablation in ablations if not ablation.is_done]
        on_gpus = torch.cuda.is_available() and first.options.trainer.accelerator != "cpu"
        _carry_out(
            pending,
            share_out(devices or (None if on_gpus else _cpu_jobs()), len(pending) or 1, on_gpus),
        )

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
        write_about(out, command, manifest["inputs"].items(), manifest["seeds"], about)
        if pending and first.options.wandb.mode != "disabled":
            from lightning_app.workspace.analysis_runs import log_table

            log_table(rows, first.options.wandb, out, "rh-grid", sibling_group(first.identity()))


def _cpu_jobs() -> int:
    return min(available_cores(), 8)


def _prepare(ablations: Sequence[Ablation], trees: Any) -> tuple[dict[str, str], list[str]]:
    """Compute each embedding once, with every core, before any probe needs it."""
    inputs: dict[str, str] = {}
    notes: list[str] = []
    swept = {ablation.sources for ablation in ablations if ablation.layer is not None}
    by_embedding = {Sources.named(ablation.sources).embedding: ablation for ablation in ablations}
    for embedding, ablation in by_embedding.items():
        data = parse("fit", replace(ablation, layer=None).arguments).datamodule
        data.collection = trees
        if embedding:
            announce(f"Word features: {embedding}")
        if embedding in swept:
            data.features(every_layer=True)
        found = data.provenance()
        inputs["trees"], notes = found["inputs"]["trees"], [*notes, *found["notes"]]
        inputs |= {embedding: found["inputs"]["features"]} if embedding else {}
    return inputs, notes


def _carry_out(pending: Sequence[Ablation], slots: Sequence[Slot]) -> None:
    with tqdm(total=len(pending), desc="Probes", unit="probe", disable=not pending) as bar:
        if len(slots) == 1:
            for ablation in pending:
                ablation.carry_out()
                bar.update()
            return
        context = multiprocessing.get_context("spawn")
        free = context.SimpleQueue()
        for slot in slots:
            free.put(slot)
        with ProcessPoolExecutor(len(slots), context, _take_slot, (free,)) as pool:
            try:
                for finished in as_completed([pool.submit(_in_worker, a) for a in pending]):
                    finished.result()
                    bar.update()
            except (KeyboardInterrupt, SystemExit):
                _stop_workers()
                raise
            finally:
                pool.shutdown(cancel_futures=True)


def _in_worker(ablation: Ablation) -> None:
    try:
        ablation.carry_out()
    except SystemExit:  # The probe has saved, and the pool would hand this worker another.
        os._exit(1)


def _stop_workers() -> None:
    workers = multiprocessing.active_children()
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.join(_SAVING_SECONDS)
        worker.kill()


def _take_slot(free: Any) -> None:
    end_with_parent()
    slot = free.get()
    torch.set_num_threads(slot.threads)
    if slot.gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = slot.gpus[0]
