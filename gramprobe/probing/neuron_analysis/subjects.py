"""The models of an analysis: those given, their earlier checkpoints, and untrained ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gramprobe.messages import announce
from gramprobe.models.checkpoint_files import checkpoints_in
from gramprobe.models.loading import load_for_probing, load_model, untrained_like
from gramprobe.probing.activations import Activations, readable, sentence_activations
from gramprobe.probing.model_names import UNTRAINED
from gramprobe.storage.hashing import value_hash

_EARLIER = 0.7  # The paper sets step 700,000 against step 1,000,000.


@dataclass(frozen=True, eq=False)
class Subject:
    """A model at one step. It has a member for each seed that it was pre-trained with."""

    name: str
    step: int | None
    members: list[Activations]
    synthetic: bool
    role: Literal["model", "checkpoint", "untrained"] = "model"
    untrained: "Subject | None" = None
    earlier: "Subject | None" = None

    @property
    def shape(self) -> tuple[int, int]:
        """The number of layers, and their width."""
        return self.members[0].layers, self.members[0].width


def survey(
    models: Mapping[str, Sequence[str]], texts: Sequence[str], scored: bool = False
) -> tuple[set[str], dict[str, str]]:
    """Open every model before the slow work, and give the texts that all can read, and hashes.

    Models that will be `scored` must have their prediction heads.
    """
    usable, hashes = set(texts), {}
    for name, sources in models.items():
        prints = []
        for source in sources:
            model = (load_model if scored else load_for_probing)(source, "cpu")
            usable &= readable(model, texts)
            prints.append(model.fingerprint())
        hashes[name] = " ".join(prints)
    return usable, hashes


def read_subjects(
    models: Mapping[str, Sequence[str]], texts: Sequence[str], every_step: bool, device: str | None
) -> list[Subject]:
    """Extract all activations, with one model in memory at a time."""
    subjects: list[Subject] = []
    untrained: dict[str, Subject] = {}
    for name, sources in models.items():
        announce(f"Reading {len(texts):,} sentences with {name}")
        members = [
            sentence_activations(load_for_probing(source, device), texts) for source in sources
        ]
        model = load_for_probing(sources[0], device)
        step, synthetic = model.step, model.synthetic
        config = model.network.config.to_diff_dict()
        for incidental in ("architectures", "dtype", "transformers_version"):
            config.pop(incidental, None)
        kind = value_hash(
            [repr(sorted(config.items())), model.tokenizer.backend_tokenizer.to_str()]
        )
        if kind not in untrained:
            model = untrained_like(model)
            label = f"{UNTRAINED} {name}" if untrained else UNTRAINED
            blank = [sentence_activations(model, texts)]
            untrained[kind] = Subject(label, 0, blank, synthetic, "untrained")
        del model
        saved = [checkpoints_in(Path(source)) for source in sources]
        steps = [at for at in saved[0] if at < (step or 0)]
        nearest = min(steps, key=lambda at: abs(at - _EARLIER * (step or 0)), default=None)
        checkpoints = {}
        for at in (at for at in steps if every_step or at == nearest):
            read = [sentence_activations(load_for_probing(run[at], device), texts) for run in saved]
            checkpoints[at] = Subject(name, at, read, synthetic, "checkpoint")
        earlier = None if nearest is None else checkpoints[nearest]
        subjects += checkpoints.values()
        subjects.append(Subject(name, step, members, synthetic, "model", untrained[kind], earlier))
    return [*untrained.values(), *subjects]
