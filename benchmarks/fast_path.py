"""Time the padding-free training step beside a padded `BertForMaskedLM` loop.

Both see the same sentences, masks, initial weights and optimizer, in alternate rounds. The padded
loop gets its batches ready-made, each padded to its own longest sentence only.
"""

import argparse
import copy
import statistics
from time import perf_counter

import torch
from torch.nn.utils.rnn import pad_sequence

from datamodules.pretraining.batches import Batches
from lightning_app.training.command import parse


def padded_inputs(batch, pad_id):
    ids, starts = batch.packed.ids, (batch.packed.positions == 0).nonzero()[1:, 0]
    labels = torch.full_like(ids, -100).index_copy(0, batch.targets_at, batch.targets)
    columns = {
        "input_ids": (ids, pad_id),
        "attention_mask": (torch.ones_like(ids), 0),
        "labels": (labels, -100),
    }
    return {
        name: pad_sequence(values.tensor_split(starts), batch_first=True, padding_value=padding)
        for name, (values, padding) in columns.items()
    }


def timed(loss_at, optimizer, steps):
    started = perf_counter()
    for step in steps:
        loss_at(step).backward()
        optimizer.step()
        optimizer.zero_grad()
    return perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+")
    parser.add_argument("--recipe", default="tiny")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=10, help="in each round")
    options = parser.parse_args()

    cli = parse(
        "fit", ["-c", "pretrain/good", "--recipe", options.recipe, "--corpus", *options.corpus]
    )
    module, data = cli.model, cli.datamodule
    module.build_for(data)
    peer = copy.deepcopy(module.network)
    batches = Batches(data.prepared.tokens.open(), data._masking(), data.batch_size, data.seed)
    total = (options.rounds + 1) * options.steps
    ready = [padded_inputs(batches.at(step), peer.config.pad_token_id) for step in range(total)]

    def fast(step):
        batch = batches.at(step)
        return module.summed_loss(batch) * batch.weight

    def padded(step):
        return peer(**ready[step]).loss

    module.eval(), peer.eval()
    torch.testing.assert_close(fast(0), padded(0))
    module.train(), peer.train()
    optimizers = [torch.optim.AdamW(m.parameters(), 1e-4, fused=True) for m in (module, peer)]
    rounds = []
    for first in range(0, total, options.steps):
        steps = range(first, first + options.steps)
        rounds.append((timed(fast, optimizers[0], steps), timed(padded, optimizers[1], steps)))
    rounds = rounds[1:]  # The first warms up.
    ratios = [theirs / ours for ours, theirs in rounds]
    for name, seconds in zip(("fast", "padded"), zip(*rounds, strict=True), strict=True):
        print(
            f"{name}: {options.steps * data.batch_size / statistics.median(seconds):,.0f} sentences/s"
        )
    spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
    print(f"ratio: {statistics.median(ratios):.1f} ({spread}), {torch.get_num_threads()} threads")


if __name__ == "__main__":
    main()
