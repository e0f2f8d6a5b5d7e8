"""Beam search over a batch of sentences at once."""

from collections.abc import Callable

import torch
from torch import Tensor

# From the last symbols (rows) and the states (…, rows, width), to log-probabilities and new states.
Step = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


def beam_search(
    step: Step, state: Tensor, limits: Tensor, width: int, start: int, end: int
) -> list[list[int]]:
    """Give each sentence's likeliest sequence that the beam finds, without `start` and `end`.

    A sequence stops at `end` or at its sentence's limit. Scores are not divided by length.
    """
    device, results = state.device, {}
    sentences = torch.arange(len(limits), device=device)
    state = state.repeat_interleave(width, -2)
    scores = torch.full((len(limits), width), -torch.inf, device=device)
    scores[:, 0] = 0
    histories = torch.full((len(limits), width, 1), start, device=device)
    while len(sentences):
        last = histories[:, :, -1]
        log_probabilities, state = step(last.flatten(), state)
        options = log_probabilities.float().view(len(sentences), width, -1)
        ended = torch.full_like(options[0, 0], -torch.inf).index_fill(0, last.new_tensor([end]), 0)
        options = torch.where((last == end)[..., None], ended, options)
        scores, chosen = (scores[..., None] + options).flatten(1).topk(width)
        parents, symbols = chosen // options.shape[2], chosen % options.shape[2]
        # A hypothesis takes its parent's history and state along, wherever it lands in the beam.
        histories = torch.cat(
            [histories.take_along_dim(parents[..., None], 1), symbols[..., None]], 2
        )
        rows = parents + width * torch.arange(len(sentences), device=device)[:, None]
        # Scores only fall, so once the best hypothesis has ended, none can pass it.
        done = (symbols[:, 0] == end) | (histories.shape[2] > limits[sentences])
        for sentence, best in zip(
            sentences[done].tolist(), histories[done, 0, 1:].tolist(), strict=True
        ):
            results[sentence] = [symbol for symbol in best if symbol != end]
        sentences, scores, histories = sentences[~done], scores[~done], histories[~done]
        state = state.index_select(-2, rows[~done].flatten())
    return [results[sentence] for sentence in range(len(limits))]
