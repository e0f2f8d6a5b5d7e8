"""Helpers that several test files share."""

import csv
import io
import json
import random
import shutil
import struct
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from gramprobe.storage.result import load_result
from lightning_app import run

PROGRAM = str(Path(sys.executable).with_name("gramprobe"))
SMALL = [
    "--steps=30",
    "--model.hidden_size=32",
    "--data.vocab_size=300",
    "--data.batch_size=24",
    "--data.held_out=21",
    "--data.max_length=48",
    "--trainer.accelerator=cpu",
    "--trainer.log_every_n_steps=1",
    "--wandb.mode=disabled",
]


def fit_arguments(arm, out, corpus, treebank, *more):
    places = [f"--out={out}", f"--corpus={corpus}", f"--treebank={treebank}"]
    return ["fit", f"--config=pretrain/{arm}", *places, *SMALL, *more]


def fit(*arguments):
    return run(fit_arguments(*arguments))


def shell(*arguments, **options):
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=400, **options)


@contextmanager
def without_rendering():
    """Build a report's figures, but save them blank. Rendering is a quarter of a short study."""

    from matplotlib.figure import Figure

    save = Figure.savefig

    def save_blank(figure, file, **options):
        if isinstance(file, io.BytesIO):  # W&B opens what it is given.
            return save(figure, file, **options)
        Path(file).write_bytes(b"blank")  # The page takes a part with no image for a table.

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gramprobe.reporting.page._lay_out", lambda _: None)
        patch.setattr(Figure, "savefig", save_blank)
        yield


def status_within(seconds, process):
    deadline = time.monotonic() + seconds
    while process.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return process.returncode


def assert_all_succeed(processes, log):
    assert not any(status_within(300, each) for each in processes), log.read_text("utf-8")


def weights(folder):
    from safetensors.torch import load_file

    return load_file(folder / "model" / "model.safetensors")


def same_weights(first, second):
    ours, theirs = weights(first), weights(second)
    return all(ours[name].equal(theirs[name]) for name in ours)


def unfinished_copy(finished, folder, step):
    """The run as a kill just after that step's checkpoint leaves it, but with all its logs."""
    shutil.copytree(finished, folder, ignore=shutil.ignore_patterns("model", "wandb"))
    for file in folder.glob("checkpoints/*.ckpt"):
        if int(file.stem.partition("-")[2]) > step:
            file.unlink()
    manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
    (folder / "manifest.json").write_text(json.dumps(manifest | {"finished": False}))
    return folder


def logged(folder, metric):
    with (folder / "metrics.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["metric"] == metric]
    return [(int(row["step"]), float(row["value"])) for row in rows]


def assert_export_scores_as_logged(folder):
    """Plain `transformers` gives a left-to-right run's export the scores in its items."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    network = AutoModelForCausalLM.from_pretrained(folder / "model")
    tokenizer = AutoTokenizer.from_pretrained(folder / "model")
    items = load_result(folder).items.query("task == 'held_out'")
    assert len(items) > 10
    for item in items.itertuples():
        inputs = tokenizer(item.text, return_tensors="pt")
        loss = network(**inputs, labels=inputs.input_ids).loss.item()
        assert loss == pytest.approx(item.score, abs=1e-5)
        assert -loss * (inputs.input_ids.numel() - 1) == pytest.approx(item.pll, abs=1e-3)


def conllu(*sentences):
    """Each sentence is a list of "form UPOS features [head relation]" strings."""
    blocks = []
    for words in sentences:
        cells = [[*word.split(), "0", "root"][:5] for word in words]
        rows = [
            f"{n}\t{form}\t_\t{upos}\t_\t{features}\t{head}\t{relation}\t_\t_"
            for n, (form, upos, features, head, relation) in enumerate(cells, 1)
        ]
        blocks.append("\n".join(rows) + "\n\n")
    return "".join(blocks)


def spanish(count, seed=0):
    """CoNLL-U sentences such as "Las casas rojas caen hoy aquí"."""
    nouns = {
        "Masc": "gato perro libro vaso carro plato",
        "Fem": "casa mesa silla vaca carta piedra",
    }
    adjectives = "roj blanc nuev viej alt baj car buen mal larg cort lind fe rar lent"
    draw, lines = random.Random(seed), []
    for _ in range(count):
        gender, number = draw.choice(["Masc", "Fem"]), draw.choice(["Sing", "Plur"])
        noun, stem = draw.choice(nouns[gender].split()), draw.choice(adjectives.split())
        vowel, s, both = (
            "oa"[gender == "Fem"],
            "s" * (number == "Plur"),
            f"Gender={gender}|Number={number}",
        )
        verb = draw.choice(["cae", "llega", "sale", "queda"])
        words = [
            ("El" if vowel + s == "o" else f"L{vowel}{s}", "el", "DET", both, 2, "det"),
            (noun + s, noun, "NOUN", both, 4, "nsubj"),
            (stem + vowel + s, stem + "o", "ADJ", both, 2, "amod"),
            (verb + "n" * bool(s), verb + "r", "VERB", f"Number={number}", 0, "root"),
            *(
                (w, w, "ADV", "_", 4, "advmod")
                for w in draw.sample(["hoy", "aquí", "ya", "así"], 2)
            ),
        ]
        for n, (form, lemma, upos, features, head, relation) in enumerate(words, 1):
            lines.append(f"{n}\t{form}\t{lemma}\t{upos}\t_\t{features}\t{head}\t{relation}\t_\t_")
        lines.append("")
    return "\n".join(lines)


def wandb_records(file):
    """The records of an offline run: a 7-byte header, then LevelDB's log format."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, at, pending, block = file.read_bytes(), 7, b"", 32768
    while at + 7 <= len(data):
        if block - at % block < 7:
            at += block - at % block
            continue
        _, length, kind = struct.unpack_from("<IHB", data, at)
        pending += data[at + 7 : at + 7 + length]
        at += 7 + length
        if kind in (1, 4):  # A whole record, or its last part.
            yield Record.FromString(pending)
            pending = b""


def wandb_runs(folder):
    """(the run's record, its history rows) for each offline run below a folder."""
    for file in sorted(folder.glob("**/offline-run-*/*.wandb")):
        records = list(wandb_records(file))
        history = [
            {item.key or item.nested_key[0]: json.loads(item.value_json) for item in r.history.item}
            for r in records
            if r.HasField("history")
        ]
        yield next(r.run for r in records if r.HasField("run")), history
