"""What is timed against what, and on which inputs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from random import Random

import torch

from benchmarks.confirming import harm_of_the_top_tenths, traced_run
from benchmarks.turns import RELEASE, tree_of
from gramprobe.measures.suites.reading import read_pairs
from gramprobe.models.bf16 import has_bf16
from gramprobe.models.loading import load_model
from gramprobe.probing.activations import readable, sentence_activations
from gramprobe.probing.collection import collect_tasks
from gramprobe.probing.driver import probe_recipe, read_recipe
from gramprobe.probing.task import keep_readable
from gramprobe.reading.tree_files import read_trees
from lightning_app.training.command import parse

ON_GPU = torch.cuda.is_available()
_SIZES = {
    "base": ["--recipe=paper"],
    "small": ["--recipe=paper", "--model.layers=4", "--model.hidden_size=256", "--model.heads=4"],
    "tiny": ["--recipe=tiny", "--data.batch_size=32"],
}
_STEPS = {"base": 3, "small": 10, "tiny": 50}
GROUPING = "Trainer with length grouping"
_GROUPED = {GROUPING: "pretraining.trainer_grouped"}
_QUICK = {"ours, quick dropout": "pretraining.ours_quick_dropout"}
_BASE_TARGET = 2.2  # Against length grouping.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


@dataclass(frozen=True)
class Contest:
    """`further` names more sides: other settings of the peer, and variants of ours.

    A variant meets `Trainer` with length grouping, if that is among the sides.
    """

    ours: str
    peer: str
    inputs: Callable
    target: float | None
    libraries: str | None = None
    tolerance: float = 1e-3
    further: dict[str, str] = field(default_factory=dict)
    further_target: float | None = None
    environment: dict[str, str] = field(default_factory=dict)
    afterwards: Callable = lambda inputs: {}  # Gives further figures for the row.


def _fit_arguments(options, size, precision=None):
    precision = precision or ("16-mixed" if ON_GPU and size != "tiny" else "32-true")
    return [
        *("--config=pretrain/good", *_SIZES[size], "--corpus", *options.corpus, "--devices=1"),
        *(f"--trainer.precision={precision}", f"--data.loader_workers={2 * ON_GPU}"),
    ]


def _pretraining(size, options, precision=None):
    arguments = _fit_arguments(options, size, precision)
    parse("fit", arguments).identity()  # Prepared once, before the sides start.
    steps, warm_up = (100, 100) if ON_GPU else (_STEPS[size], 2)
    inputs = {"arguments": arguments, "steps": steps, "warm_up": warm_up, "rounds": options.rounds}
    return inputs | {"matrix_rate": size == "base" and not ON_GPU and not precision}


def _time_to_loss(options):
    arguments = ["--config=pretrain/good", "--recipe=tiny", "--corpus", *options.corpus]
    parse("fit", arguments).identity()
    return {"arguments": arguments, "steps": 1000, "warm_up": 0, "rounds": 1, "target_loss": 6.3}


def _time_to_agreement(options):
    """Give each side a whole schedule of learning rates, and one core."""
    arguments = ["--config=pretrain/good", "--recipe=laptop", "--corpus", *options.corpus]
    arguments += ["--devices=1", "--trainer.accelerator=cpu"]
    parse("fit", arguments).identity()
    inputs = {"arguments": arguments, "treebank": options.treebank, "rounds": 1, "core_time": True}
    inputs |= {"agreement": 0.7, "steps": 300}
    return inputs | {"peer_steps": 1500, "peer_rate": options.peer_rate}


def _laptop(options):
    corpus = [str(Path(path).resolve()) for path in options.corpus]
    arguments = ["--config=pretrain/good", "--corpus", *corpus]
    arguments += [f"--treebank={Path(options.treebank).resolve()}", "--wandb.mode=disabled"]
    arguments += [f"--data.agreement={options.agreement}", "--trainer.accelerator=cpu"]
    return {"arguments": arguments, "tree": str(tree_of(RELEASE)), "rounds": 1, "core_time": True}


def _scoring(options):
    held_out = parse("fit", _fit_arguments(options, "tiny")).datamodule.prepared.held_out
    sentences = held_out[: 200 if ON_GPU else 8]
    return {"model": "google-bert/bert-base-multilingual-cased", "sentences": sentences}


def _blimp(options):
    """Draw pairs at random from all of BLiMP. They share fewer prefixes than the whole suite's."""
    every = read_pairs(options.blimp)
    pairs = Random(0).sample(every, 5000 if ON_GPU else 300)
    texts = [[pair.good.text, pair.bad.text] for pair in pairs]
    return {"model": "openai-community/gpt2", "pairs": [t for t in texts if t[0] != t[1]]}


def _english(model, count, most_words, options):
    sentences = [list(entry.parse.words) for entry in read_trees(options.trees).entries]
    sentences = [words for words in sentences if 5 <= len(words) <= most_words]
    return {"model": model, "sentences": sentences[: count * (10 if ON_GPU else 1)]}


def _probes(options):
    if options.probed_model:
        model = load_model(options.probed_model)
    else:  # A probe's cost depends on the model's shape alone.
        cli = parse("fit", _fit_arguments(options, "tiny"))
        cli.model.build_for(cli.datamodule)
        model = replace(cli.model.language_model, network=cli.model.network.eval())
    tasks = collect_tasks(options.treebank).tasks
    texts = sorted(readable(model, [example.text for task in tasks for example in task.examples]))
    activations = sentence_activations(model, texts)
    splits = [
        {
            s: [[activations.rows[t] for t in task.texts(s)], task.labels(s).tolist()]
            for s in ("tr", "te")
        }
        for task in (keep_readable(task, activations.rows) for task in tasks)
    ]
    inputs = {"activations": str(activations.file), "texts": texts, "tasks": splits}
    return inputs | {"treebank": options.treebank, "seeds": len(probe_recipe(read_recipe()).seeds)}


def _training_contest(size, target):
    further = _GROUPED | ({} if ON_GPU or size == "tiny" else _QUICK)  # `tiny` has no dropout.
    if ON_GPU and size == "base" and torch.cuda.get_device_capability()[0] >= 8:  # As Triton needs.
        further["ours, compiled"] = "pretraining.ours_compiled"
    return Contest(
        *(
            "pretraining.ours",
            "pretraining.trainer",
            partial(_pretraining, size),
            target,
            "trainer",
        ),
        further=further,
        further_target=_BASE_TARGET if size == "base" else None,
    )


def _other_arithmetic():
    """BERT-base against length grouping, both sides in bf16 or held to AVX2, where that differs."""
    contest = partial(
        Contest,
        "pretraining.ours",
        "pretraining.trainer_grouped",
        target=_BASE_TARGET,
        libraries="trainer",
        further=_QUICK,
        further_target=_BASE_TARGET,
    )
    if not ON_GPU and torch.backends.cpu.get_cpu_capability() == "AVX512":
        yield "pretrain-base-avx2", contest(partial(_pretraining, "base"), environment=_AVX2)
    if not ON_GPU and has_bf16():
        yield "pretrain-base-bf16", contest(partial(_pretraining, "base", precision="bf16-mixed"))


CONTESTS = {
    "pretrain-base": _training_contest("base", 3),
    **dict(_other_arithmetic()),
    "pretrain-small": _training_contest("small", 5),
    "pretrain-tiny": _training_contest("tiny", 3.5),
    "time-to-loss": Contest(
        "pretraining.ours", "pretraining.trainer", _time_to_loss, None, "trainer", further=_GROUPED
    ),
    "time-to-agreement": Contest(
        "learning.ours",
        "learning.trainer",
        _time_to_agreement,
        5,
        "trainer",
        environment=_ONE_THREAD,
    ),
    "laptop": Contest(
        "release.ours",
        "release.earlier",
        _laptop,
        2 if has_bf16() else 1.5,
        tolerance=0,
        environment=_ONE_THREAD,
    ),
    "score": Contest("scoring.ours", "scoring.minicons", _scoring, 4, "minicons"),
    "blimp": Contest("blimp.ours", "blimp.minicons", _blimp, 3, "minicons"),
    "spoil": Contest(
        "spoiling.ours",
        "spoiling.loop",
        lambda o: {"corpus": o.corpus},
        None,
        tolerance=0,
        further={"the loop in one process": "spoiling.loop_alone"},
    ),
    "activations": Contest(
        "activations.ours",
        "activations.neurox",
        partial(_english, "google-bert/bert-base-cased", 200, 100),
        2,
        "neurox",
    ),
    # The two draw other initial weights and batches.
    "probes": Contest("probes.ours", "probes.neurox", _probes, 10, "neurox", tolerance=0.02),
    "trace": Contest(
        *("tracing.ours", "tracing.kronfluence", traced_run, None, "kronfluence"),
        environment=_ONE_THREAD,
        further={"one pass of training": "tracing.one_pass"},
        further_target=0.5,
        afterwards=harm_of_the_top_tenths,
    ),
    "impacts": Contest(
        "impacts.ours",
        "impacts.ordered_pairs",
        partial(_english, "google-bert/bert-base-uncased", 8, 10),
        2,
    ),
}

# Ratios to peers move with the processor, so these also meet the same side of an earlier release.
CONTESTS |= {
    f"{name}-release": Contest(own.ours, f"{RELEASE}:{own.ours}", own.inputs, target)
    for name, target in (("score", 1.2), ("blimp", 1.35), ("probes", 1.6))
    for own in [CONTESTS[name]]
}
