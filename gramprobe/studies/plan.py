"""What a study is about to do, and roughly how long it will take."""

from collections.abc import Sequence
from statistics import median
from timeit import repeat

from gramprobe.cores import available_cores
from gramprobe.corpus.sources import FileSource
from gramprobe.launching.slots import Slot
from gramprobe.measures.pair_tests import PairTest
from gramprobe.messages import announce
from gramprobe.models.checkpoint_files import checkpoints_in
from gramprobe.studies.analyses import CAUSAL, NEURONS, PROBES, SCORES, analyses_of
from gramprobe.studies.design import Study

# Rough costs. Arithmetic is timed on this machine, of which a real step reaches only a share.
_TOKENS_IN_A_SENTENCE = {True: 8, False: 21}
_SHARE_OF_PEAK = 0.5
_STEP_OVERHEAD_SECONDS = 0.015
_SAMPLED_HEAD, _BF16_STEP = 1 / 3, 0.6  # Shares of the whole softmax's time, and of float32's.
_RUN_OVERHEAD_SECONDS = 2
_SCORING_OVERHEAD_SECONDS = 0.0001
_PREPARED_BYTES_A_SECOND = 1_100_000
_COMPRESSION = 5
_PASSES_FOR_AN_ARM, _PASSES_TO_ANNOTATE = 0.5, 15
_PROBE_SECONDS_A_SENTENCE = 0.004
_CAUSAL_SENTENCES = 400_000  # Some 5,000 masked inputs, under 25 interventions in 3 models.
_CAUSAL_SECONDS = 20
_REPORT_SECONDS = 10


def announce_plan(study: Study, slots: Sequence[Slot]) -> list[float]:
    """Say on which device the study runs, what its stages are, and how long each may take.

    Return each stage's seconds. Training's are measured once any run has finished.
    """
    from gramprobe.models.bf16 import has_bf16

    runs, data, model = study.runs, study.good.data, study.good.config.get("model.init_args")
    tasks, device = study.probe_tasks.tasks if study.probe_tasks else [], slots[0].accelerator
    cores = min(sum(slot.threads for slot in slots), available_cores())
    rate = _SHARE_OF_PEAK * _operations_a_second() * cores
    tokens = _TOKENS_IN_A_SENTENCE[data.synthetic]
    body = 24 * model["layers"] * model["hidden_size"] ** 2 * tokens
    predicted, copies = (data.mask_rate, tokens) if data.objective == "masked" else (1, 1)
    head = 2 * predicted * data.vocab_size * model["hidden_size"] * tokens
    trained = body + head
    if model["sampled_softmax"] and data.objective == "causal":
        in_bf16 = model["bf16_products"] and has_bf16()
        trained = (body + _SAMPLED_HEAD * head) * (_BF16_STEP if in_bf16 else 1)
    step = 3 * trained * data.batch_size / rate + _STEP_OVERHEAD_SECONDS / min(len(slots), cores)
    waiting = [run for run in runs if not run.finished]
    steps = sum(r.steps - max(checkpoints_in(r.folder, rolling=True), default=0) for r in waiting)
    probing = sum(len(t.examples) for t in tasks) * (5 * body / rate + _PROBE_SECONDS_A_SENTENCE)
    # Asking for the measures also refuses a faulty test before the plan is shown.
    pairs = sum(len(each.pairs) for each in study.measures if isinstance(each, PairTest))
    read = data.held_out * copies + 2 * pairs
    scoring = read * ((body + head) / rate + _SCORING_OVERHEAD_SECONDS / cores)
    analyses = {
        SCORES: ("take the measures", len(runs) * scoring),
        NEURONS: (
            f"probe every permanent checkpoint on {len(tasks)} tasks",
            3 * len(study.seeds) * probing,
        ),
        PROBES: ("probe each arm's last model", len(runs) * probing / 11),
        CAUSAL: (
            "probe words, ablate and erase",
            _CAUSAL_SECONDS + _CAUSAL_SENTENCES * body / rate,
        ),
    }
    count = f"{len(waiting)} of the {len(runs)}" if 0 < len(waiting) < len(runs) else len(runs)
    cards = len({card for s in slots for card in s.cards}) or sum(s.devices for s in slots)
    means = (
        f"{cores} core{'s' * (cores > 1)}" if device == "cpu" else f"{cards} GPU{'s' * (cards > 1)}"
    )
    cluster = study.experiment.cluster
    where = "as jobs on the cluster" if cluster else f"{len(slots)} at a time on {means}"
    # Timing a card would open it, which leaves one in exclusive mode to none of the runs.
    training = max(steps, 1) * step if device == "cpu" and not cluster else None
    if timed := list(filter(None, (run.manifest.get("seconds_a_step") for run in runs))):
        at_once = min(len(slots), cores if device == "cpu" and not cluster else len(slots))
        work = max(steps, 1) * median(timed) + _RUN_OVERHEAD_SECONDS * len(waiting)
        training = work / max(min(at_once, len(waiting)), 1)
    stages: dict[str, float | None] = {
        f"prepare the {'synthetic ' * data.synthetic}corpus": _preparation_seconds(study),
        f"train {count} runs of {study.good.steps:,} steps, {where}": training if waiting else 0,
    }
    for analysis in analyses_of(study):
        what, seconds = analyses[analysis.name]
        stages[what] = 0 if analysis.is_done(study) else seconds
    stages["write the report"] = _REPORT_SECONDS
    announce(f"Plan for {study.out}, on the device {device}:")
    for number, (what, cost) in enumerate(stages.items(), 1):
        time = "not estimated" if cost is None else duration(cost) if cost else "done"
        announce(f"  {number}. {what}: {time}")
    times = [cost or 0 for cost in stages.values()]
    besides = ", besides the training" * (None in stages.values())
    basis = (
        "by the steps of its finished runs" if timed else "as a first guess; --pilot measures it"
    )
    announce(f"Estimated time: {duration(sum(times))}{besides}, {basis}.")
    return times


def _preparation_seconds(study: Study) -> float:
    """Estimate the time to prepare the corpus for the runs that haven't begun, from its size."""
    if not (new := [run.data for run in study.runs if not run.manifest]):
        return 0
    passes = _PASSES_FOR_AN_ARM * sum(bool(data.interventions) for data in new)
    passes += len(new) == len(study.runs)  # Any run that has begun has left the unchanged text.
    passes += _PASSES_TO_ANNOTATE * any(data.language for data in new)
    paths = {s.file.path for s in new[0].check() if isinstance(s, FileSource)}
    packed = {".gz", ".bz2", ".xz", ".zip"}
    size = sum(
        p.stat().st_size * (_COMPRESSION if p.suffix.lower() in packed else 1) for p in paths
    )
    return 5 + passes * size / (_PREPARED_BYTES_A_SECOND * min(available_cores(), 4))


def _operations_a_second() -> float:
    """Time a product of two matrices on one of the processor's threads."""
    import torch

    size, threads = 384, torch.get_num_threads()
    matrix = torch.ones(size, size)
    torch.set_num_threads(1)  # Several would wait for each other where a core is busy.
    try:
        fastest = min(repeat(lambda: matrix @ matrix, number=1, repeat=20))
    finally:
        torch.set_num_threads(threads)
    return 2 * size**3 / fastest


def duration(seconds: float) -> str:
    """Put a time into rough words."""
    if seconds < 60:
        return "under a minute"
    return f"about {seconds / 60:.0f} min" if seconds < 7200 else f"about {seconds / 3600:,.0f} h"
