"""Ranking a run's training sentences for the agreement test, against kronfluence's EK-FAC.

Both get the same run and the same half of the test. The rankings differ by design, so only the
test's tokens are compared here, and `benchmarks.confirming` judges them by retraining.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

import gramprobe as gp
from gramprobe.measures.pairs import balancing_weights
from gramprobe.storage.tables import write_table
from gramprobe.studies.training_data import data_of
from gramprobe.tracing.origins import column
from gramprobe.tracing.targets import Targets
from lightning_app import run

_BATCH, _FACTOR_SENTENCES = 64, 1000  # About as many as our curvature reads.


def _ready(inputs, turn):
    data, model = data_of(Path(inputs["run"])), gp.load_model(inputs["run"], "cpu")
    pairs = Targets.of({"agreement": {"score": "margin"}}, data.materials).test.pairs
    pieces = model.pieces([choice.text for pair in pairs for choice in (pair.good, pair.bad)])
    turn.ready([len(each.ids) for each in pieces])
    return data, model, pairs, [each.ids for each in pieces]


def ours(inputs, turn):
    """The whole command, with its summary and its report."""
    import gramprobe.tracing.running  # noqa: F401  Imports are off the clock on both sides.

    shutil.rmtree(Path(inputs["trace"]) / "influence", ignore_errors=True)
    _ready(inputs, turn)
    gp.trace(inputs["run"], treebank=inputs["treebank"], out=inputs["trace"], device="cpu")
    turn.done()


def one_pass(inputs, turn):
    """Train the traced run's model on its text once, with no measures."""
    import lightning_app.training.cli  # noqa: F401

    data, *_ = _ready(inputs, turn)
    steps = len(data.prepared.tokens.open()) // data.batch_size
    kept = [
        {"class_path": f"callbacks.{name}"} for name in ("TrainingLog", "Export", "Checkpoints")
    ]
    with tempfile.TemporaryDirectory() as out:
        changes = [f"--steps={steps}", f"--trainer.callbacks={json.dumps(kept)}", f"--out={out}"]
        run(["fit", f"--config={inputs['run']}/config.yaml", *changes])
    turn.done()


def _padded(rows):
    """Each row is some tokens and a weight."""
    tokens = [torch.tensor(np.asarray(ids), dtype=torch.long) for ids, _ in rows]
    ids = pad_sequence(tokens, batch_first=True, padding_value=-100)
    weights = torch.tensor([weight for _, weight in rows], dtype=torch.float32)
    return {"ids": ids[:, :-1].clamp(min=0), "answers": ids[:, 1:], "weights": weights}


def kronfluence(inputs, turn):
    """At the last checkpoint, with its heuristic damping, and batches sorted by length."""
    from kronfluence.analyzer import Analyzer, prepare_model
    from kronfluence.arguments import FactorArguments, ScoreArguments
    from kronfluence.task import Task
    from kronfluence.utils.dataset import DataLoaderKwargs
    from transformers import AutoModelForCausalLM

    network = AutoModelForCausalLM.from_pretrained(Path(inputs["run"]) / "model").eval()

    class Margin(Task):
        def compute_train_loss(self, batch, model, sample=False):
            logits, answers = model(input_ids=batch["ids"]).logits, batch["answers"]
            if sample:
                drawn = torch.multinomial(logits.detach().flatten(0, 1).softmax(-1), 1)
                answers = torch.where(answers < 0, answers, drawn.view_as(answers))
            losses = functional.cross_entropy(
                logits.flatten(0, 1), answers.flatten(), reduction="none"
            )
            return losses.view_as(answers).sum(1) @ batch["weights"]

        def compute_measurement(self, batch, model):
            return self.compute_train_loss(batch, model)  # With these weights, minus the margin.

        def get_influence_tracked_modules(self):
            return [name for name, _ in network.named_modules() if name.endswith("_proj")]

        def get_attention_mask(self, batch):
            return batch["answers"] >= 0

    data, _, pairs, members = _ready(inputs, turn)
    weights = balancing_weights([pair.contrast for pair in pairs], np.ones(len(pairs), bool))
    signed = np.outer(weights / weights.sum(), [1, -1]).ravel()
    fitting = (row for row in zip(members, signed, strict=True) if len(row[0]) <= data.max_length)
    query = sorted(fitting, key=lambda row: len(row[0]))
    tokens = data.prepared.tokens.open()
    order = np.argsort(np.diff(tokens.offsets), kind="stable")
    text = [(tokens.ids[tokens.offsets[n] : tokens.offsets[n + 1]], 1.0) for n in order]
    with tempfile.TemporaryDirectory() as folder:
        task = Margin()
        analyzer = Analyzer(
            "trace", prepare_model(network, task), task, cpu=True, output_dir=folder
        )
        analyzer.set_dataloader_kwargs(DataLoaderKwargs(collate_fn=_padded))
        sample = text[:: len(text) // _FACTOR_SENTENCES]
        analyzer.fit_all_factors("ekfac", sample, _BATCH, factor_args=FactorArguments("ekfac"))
        analyzer.compute_pairwise_scores(
            *("scores", "ekfac", query, text, _BATCH, _BATCH),
            score_args=ScoreArguments(damping_factor=None, aggregate_query_gradients=True),
        )
        sums = analyzer.load_pairwise_scores("scores")["all_modules"][0].numpy()
    per_token = (sums / [len(ids) - 1 for ids, _ in text])[np.argsort(order)]
    rows = zip(column(data.prepared.text.training, "text"), per_token.tolist(), strict=True)
    write_table(Path(inputs["peer_ranking"]), ["text", "influence"], rows)
    turn.done()
