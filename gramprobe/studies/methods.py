"""What a study's methods paragraph needs to know, as rows for `about/results.csv`."""

import math
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path, PurePath

from safetensors import safe_open

from gramprobe.measures.pair_tests import PairTest
from gramprobe.reporting.methods import DEFINITION
from gramprobe.reporting.references import SUITES
from gramprobe.reporting.task_names import listed
from gramprobe.storage.result_folder import METHODS, TRAINED_WITH, USED, about_row
from gramprobe.storage.tables import Row
from gramprobe.studies.definitions import definition
from gramprobe.studies.design import Run, Study

_MOST_NAMED = 5
_SIZES = {"layers": "num_hidden_layers", "width": "hidden_size", "heads": "num_attention_heads"}


def methods_rows(study: Study) -> Iterator[Row]:
    """Give the finished study's settings and arms, the published methods used, and its versions."""
    good = study.good
    facts = _text_facts(good) | _model_facts(good.folder / "model") | _training_facts(good)
    yield from (about_row(METHODS, name, text) for name, text in facts.items() if text)
    for run in (run for run in study.runs if run.seed == good.seed and run.arm.specs):
        text = definition(run.arm.specs, run.data.prepared.facts.description, run.data.encoding)
        yield about_row(DEFINITION, run.arm.name, text)
    used = [*(each for run in study.runs for each in _changed_with(run)), *_measured_with(study)]
    yield from (about_row(USED, *each) for each in dict.fromkeys(used))
    versions = (each for run in study.runs for each in run.manifest["versions"].items())
    yield from (about_row(TRAINED_WITH, *each) for each in dict.fromkeys(versions))


def _own_name(source: str) -> str:
    """Give a path's last part, or the whole of a name such as a hub's."""
    path = PurePath(source)
    return path.name if path.is_absolute() or Path(source).exists() else source


def _text_facts(good: Run) -> dict[str, str]:
    """Describe the unchanged corpus and its tokenizer."""
    data, counts = good.data, good.manifest["corpus"]
    names = list(dict.fromkeys(map(_own_name, data.corpus)))
    size = f"{len(data.prepared.tokenizer):,} tokens"
    tokenizer = (
        f"a {'lower-cased ' * data.lowercase}WordPiece vocabulary of {size}, trained on the "
        "unchanged text"
    )
    if count := len(data.reserved):
        tokenizer += (
            f", with a token reserved for each of {count:,} words"
            if count > 1
            else f", with a token reserved for “{data.reserved[0]}”"
        )
    if data.tokenizer:
        tokenizer = f"the tokenizer of {_own_name(data.tokenizer)}, with {size}"
    return {
        "corpus": listed(names, _MOST_NAMED) or "gramprobe's synthetic corpus",
        "sentences": f"{counts['sentences']:,}",
        "tokens": f"{counts['tokens']:,}",
        "tokenizer": tokenizer,
    }


def _model_facts(folder: Path) -> dict[str, str]:
    """Describe an exported model, whose sizes may not be the recipe's."""
    from transformers import AutoConfig

    config = AutoConfig.from_pretrained(folder)
    with safe_open(folder / "model.safetensors", "numpy") as weights:
        names = weights.keys()
        count = sum(math.prod(weights.get_slice(name).get_shape()) for name in names)
    sizes = {name: str(getattr(config, key, "")) for name, key in _SIZES.items()}
    embeddings = "tied" if getattr(config, "tie_word_embeddings", True) else "untied"
    kind = {"architecture": config.model_type, "embeddings": embeddings}
    return kind | {"parameters": f"{count:,}", **sizes}


def _training_facts(good: Run) -> dict[str, str]:
    """Describe how a run was trained."""
    data, model = good.data, good.config.get("model.init_args")
    epochs = data.epochs_after(good.steps)
    return {
        "objective": data.objective,
        "mask_rate": f"{data.mask_rate * 100:g}%",
        "steps": f"{good.steps:,}",
        "batch_size": f"{data.batch_size:,}",
        "max_length": f"{data.max_length:,}",
        "epochs": f"{epochs:.2g}" if epochs < 10 else f"{epochs:,.0f}",
        "optimizer": model["optimizer"],
        "learning_rate": f"{model['learning_rate']:g}",
        "softmax": "sampled" * (model.get("sampled_softmax", False) and data.objective == "causal"),
        "endings": str(model["endings"] or ""),
        "pretrained": _own_name(model["pretrained"]) if model["pretrained"] else "",
    }


def _changed_with(run: Run) -> Iterator[tuple[str, str | None]]:
    """Name each intervention of a run, and the tools that analysed its text."""
    data = run.data
    steps = [step for spec in run.arm.specs for step in spec.items()]
    yield from ((name, None) for name, _ in steps)
    analysers = [given.get("analyser", "pymorphy3") for name, given in steps if name == "inflect"]
    is_conllu = all(".conllu" in name for name, _ in run.manifest["inputs"]["corpus"])
    if data.language:
        kind = "" if data.language == "natasha" else "the spaCy pipeline "
        yield "annotator", kind + _with_version(_own_name(data.language))
    elif not is_conllu:
        yield from (("pymorphy", _with_version(analyser)) for analyser in analysers)


def _with_version(package: str) -> str:
    """Give a package's name, with its version if it is installed as a package."""
    try:
        return f"{package} {version(package)}"
    except PackageNotFoundError:
        return package


def _measured_with(study: Study) -> Iterator[tuple[str, None]]:
    """Name the published suites among the measures, and how pairs are scored.

    A suite is known by its folder's name, since anyone's pairs may be in its format.
    """
    for measure in (each for each in study.measures if isinstance(each, PairTest)):
        paths = getattr(measure, "paths", ())
        folders = {part.lower() for path in paths for part in PurePath(path).parts[-2:]}
        yield from ((name, None) for name in SUITES if name in folders)
        if measure.within_word:
            yield "within_word", None
