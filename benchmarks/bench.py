"""Time each hot path beside its peer, in turns, once their outputs agree. Use an idle machine."""

import argparse
import json
import platform
import sys
from contextlib import ExitStack
from statistics import median

import numpy as np
import torch

from benchmarks.contests import CONTESTS, GROUPING, ON_GPU
from benchmarks.inputs import add_data_options
from benchmarks.peers import peer_folder
from benchmarks.turns import Side
from gramprobe.errors import UserError
from gramprobe.reading.catalogue import data_folder
from gramprobe.reporting.terminal import print_table
from gramprobe.storage.atomic import write_json

_PAPER_STEPS = 1_000_000
_FACTS = ("peak_mb", "gpu_mb", "steps", "loss", "agreement", "reached")


def take_turns(name, contest, inputs, options):
    """Each side's timed rounds."""
    write_json(file := options.out / "inputs" / f"{name}.json", inputs)
    functions = {"ours": contest.ours, "peer": contest.peer, **contest.further}
    with ExitStack() as stack:
        log, sides = stack.enter_context((options.out / f"{name}.log").open("w")), {}
        for label, function in functions.items():
            is_peer = contest.libraries and not label.startswith("ours")
            libraries = is_peer and peer_folder(contest.libraries)
            sides[label] = Side(function, file, libraries, log, contest.environment)
            stack.callback(sides[label].close)
        ours, *others = (side.answer()["outputs"] for side in sides.values())
        for outputs in others:
            np.testing.assert_allclose(
                outputs, ours, atol=contest.tolerance, err_msg=f"{name} disagrees"
            )
        warm_ups = int(bool(inputs.get("warm_up")))
        count = warm_ups + inputs.get("rounds", options.rounds)
        rounds = [[side.take_turn() for side in sides.values()] for _ in range(count)]
    return dict(zip(sides, zip(*rounds[warm_ups:], strict=True), strict=True))


def compared(name, ours, peer):
    ratios = [theirs["seconds"] / own["seconds"] for own, theirs in zip(ours, peer, strict=True)]
    row = {"name": name, "ratio": median(ratios), "low": min(ratios), "high": max(ratios)}
    for prefix, rounds in (("", ours), ("peer_", peer)):
        row[f"{prefix}seconds"] = median(each["seconds"] for each in rounds)
        row |= {prefix + fact: rounds[-1][fact] for fact in _FACTS if fact in rounds[-1]}
    return row


def rows_of(name, options):
    contest = CONTESTS[name]
    inputs = contest.inputs(options)
    rounds = take_turns(name, contest, inputs, options)
    ours, peer = rounds["ours"], rounds["peer"]
    row = compared(name, ours, peer) | {"target": None if ON_GPU else contest.target}
    rate = max(each.get("matrix_rate") or 0 for side in rounds.values() for each in side)
    rows = [row | share_of_matrix_rate(ours, rate) | contest.afterwards(inputs)]
    for label, side in ((label, rounds[label]) for label in contest.further):
        sides = (side, rounds.get(GROUPING, peer)) if label.startswith("ours") else (ours, side)
        target = None if ON_GPU else contest.further_target
        row = compared(f"{name}: {label}", *sides) | {"target": target}
        rows.append(row | share_of_matrix_rate(side, rate))
    if name.startswith("pretrain-base"):
        for row in rows:
            row["paper_hours"] = row["seconds"] / inputs["steps"] * _PAPER_STEPS / 3600
    return rows


def share_of_matrix_rate(rounds, rate):
    """A side's useful operations a second, against the best bare product of the whole contest."""
    if not (rate and rounds[0].get("operations")):
        return {}
    reached = sum(each["operations"] for each in rounds) / sum(each["seconds"] for each in rounds)
    return {"gflops": reached / 1e9, "share_of_matrix_rate": reached / rate}


def show(machine, rows):
    print_table(
        ", ".join(f"{key}: {value}" for key, value in machine.items()),
        ("name", "times as fast", "spread", "target", "seconds", "peer's", "peak MB", "peer's"),
        (
            (
                *(row["name"], f"{row['ratio']:.2f}", f"{row['low']:.2f} to {row['high']:.2f}"),
                row.get("target") or "",
                *(f"{row[key]:.2f}" for key in ("seconds", "peer_seconds")),
                *(f"{row[key]:,.0f}" for key in ("peak_mb", "peer_peak_mb")),
            )
            for row in rows
        ),
    )
    for row in rows:
        for prefix, side in (("", "gramprobe"), ("peer_", "the peer")):
            if row.get(f"{prefix}reached") is False:
                goal = "agreement" if "agreement" in row else "loss"
                print(
                    f"{row['name']}: the ratio is only a bound, because {side} was stopped short of "
                    f"the {goal}, at {row[prefix + goal]:.2f} after {row[f'{prefix}steps']:,} steps."
                )
        if {"loss", "agreement"} <= row.keys():
            print(
                f"{row['name']}: the held-out loss is {row['loss']:.3f} against the peer's "
                f"{row['peer_loss']:.3f}, and agreement {row['agreement']:.3f} against "
                f"{row['peer_agreement']:.3f}. The ratio counts only if ours are as good."
            )
        if "harm" in row:
            print(
                f"{row['name']}: against a random tenth, leaving out the top tenth lowers the margin "
                f"by {row['harm']:.2f} nats, and leaving out the peer's by {row['peer_harm']:.2f}."
            )
        if "gflops" in row:
            print(
                f"{row['name']} runs at {row['share_of_matrix_rate']:.0%} of the matrix-multiply rate."
            )
        if "paper_hours" in row and "Trainer" not in row["name"]:
            print(
                f"{row['name']}: the paper recipe's steps would take {row['paper_hours']:,.1f} hours."
            )


def main():
    parser, data = argparse.ArgumentParser(description=__doc__), data_folder()
    add = parser.add_argument
    add_data_options(parser)
    add("--trees", default=str(data / "ptb-sample"))
    add("--blimp", default=str(data / "blimp"))
    add("--probed-model", help="(default: an untrained model of the tiny recipe)")
    add(
        "--only",
        nargs="+",
        choices=CONTESTS,
        help="measure these again, and keep the folder's others",
    )
    add("--peer-rate", type=float, default=1e-2, help="Trainer's, in time-to-agreement")
    add("--agreement", default="ADJ_Gender", help="what the treebank tests, in laptop")
    add("--rounds", type=int, default=3)
    options, file = parser.parse_args(), "bench.json"
    machine = {
        "processor": platform.machine(),
        "threads": torch.get_num_threads(),
        "torch": str(torch.__version__),
    }
    machine["gpu"] = torch.cuda.get_device_name() if ON_GPU else "none"
    stored = json.loads((options.out / file).read_text()) if (options.out / file).exists() else {}
    rows = stored["rows"] if options.only and stored.get("machine") == machine else []
    for name in options.only or CONTESTS:
        print(f"[{name}]", file=sys.stderr)
        rows = [row for row in rows if row["name"].partition(":")[0] != name] + rows_of(
            name, options
        )
        write_json(options.out / file, {"format": 1, "machine": machine, "rows": rows})
    show(machine, rows)


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        raise SystemExit(
            f"error: {error}\n`gramprobe fetch ruslit dialogues taiga ptb-sample blimp` gets the data."
        ) from None
