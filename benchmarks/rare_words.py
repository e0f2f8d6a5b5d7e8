"""Check that the sampled softmax learns a rare word as the whole one does.

New words are planted in a corpus, each some number of times in one frame. Models read that text
once, with either softmax, and the table gives the mean log-probability of the planted sentences.

    python -m benchmarks.rare_words --corpus book.txt --out runs/rare-words
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd

import gramprobe as gp
from benchmarks.speedrun import held_out_loss
from gramprobe.studies.training_data import TrainingData

_FRAME, _COPIES, _WORDS_EACH = "The old man had a {}.", (0, 1, 5, 25), 20


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--corpus", nargs="+", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    copies = {f"wug{n}x{count}": count for count in _COPIES for n in range(_WORDS_EACH)}
    planted = [_FRAME.format(word) for word, count in copies.items() for _ in range(count)]
    options.out.mkdir(parents=True, exist_ok=True)
    (file := options.out / "planted.txt").write_text("\n".join(planted), "utf-8")
    data = {"corpus": options.corpus, "held_out": 300, "reserved": list(copies)}
    data["interventions"] = [{"inject": {"file": str(file)}}]
    text = TrainingData(**data, seed=0)
    one_pass = len(text.prepared.tokens.open()) // text.batch_size
    rows = []
    for seed, is_sampled in product(options.seeds, (False, True)):
        softmax = "sampled" if is_sampled else "whole"
        settings = {
            "seed_everything": seed,
            "model.sampled_softmax": is_sampled,
            "data": data,
            "trainer.callbacks": [{"class_path": "callbacks.Export"}],
            "wandb.mode": "disabled",
        }
        run = options.out / f"{softmax}-{seed}"
        gp.fit(["pretrain/base", settings], recipe="laptop", steps=one_pass, out=run)
        scores = gp.score(list(map(_FRAME.format, copies)), run).items["pll"]
        by_copies = scores.groupby(list(copies.values())).mean()
        rows.append({"softmax": softmax, "seed": seed, **by_copies, "loss": held_out_loss(run)})
    print(pd.DataFrame(rows).sort_values("softmax").round(2).to_string(index=False))


if __name__ == "__main__":
    main()
