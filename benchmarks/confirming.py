"""The run that both sides of the `trace` contest rank, and the study that judges their rankings."""

from pathlib import Path

import gramprobe as gp
from gramprobe.reading.catalogue import data_folder
from gramprobe.reading.yaml_files import dump_yaml, read_mapping

_STEPS, _CONFIRMATION = 400, {"seeds": 3, "steps": 300}
_RULE = r"(?i)\w\w(ый|ий|ой|ая|яя|ое|ее) \w"  # A nominative adjective before a word.


def traced_run(options):
    """Train on Turgenev's prose, which 400 steps read about once."""
    folder = (options.out / "trace").absolute()
    corpus = str(data_folder() / "ruslit" / "Turgenev.txt.xz")
    settings = {
        "recipe": "laptop",
        "corpus": corpus,
        "treebank": options.treebank,
        "steps": _STEPS,
    }
    gp.fit("pretrain/good", **settings, out=folder / "run")
    paths = {"run": "run", "trace": "ours", "peer_ranking": "kronfluence.csv"}
    inputs = {name: str(folder / path) for name, path in paths.items()}
    return inputs | {"treebank": options.treebank, "rounds": 1, "core_time": True}


def harm_of_the_top_tenths(inputs):
    """Confirm our ranking, and then give the same study an arm for the peer's."""
    given = {"treebank": inputs["treebank"], "rule": _RULE, **_CONFIRMATION}
    gp.trace(inputs["run"], out=inputs["trace"], confirm=True, **given)
    folder = Path(inputs["trace"]) / "confirmation"
    experiment = read_mapping(folder / "share-0.1.yaml", "arms")
    experiment["arms"]["peer"] = {"remove": {"ranked": inputs["peer_ranking"], "share": 0.1}}
    experiment["rivals"]["top"].append("peer")
    (file := folder / "with-the-peer.yaml").write_text(dump_yaml(experiment), "utf-8")
    rows = gp.study(file, out=folder / "share-0.1", **_CONFIRMATION).summary.query(
        "task == 'agreement'"
    )
    margins = rows[rows["metric"] == "run_score"].groupby("model")["value"].mean()
    return {
        "harm": float(margins["top-control"] - margins["top"]),
        "peer_harm": float(margins["top-control"] - margins["peer"]),
    }
