"""The log-probability of chosen pieces of a text, under a masked or a left-to-right model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import e, log2
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gramprobe.messages import progress_bar
from gramprobe.models.forward import (
    filled_batches,
    last_states,
    logits_at,
    pack_for,
    packed_logits,
    supports_packing,
)
from gramprobe.models.language_model import LanguageModel
from gramprobe.models.linear import is_plain_linear, linear
from gramprobe.models.packing import pack_sharing_prefixes
from gramprobe.models.tokenising import Pieces

_BATCH_TOKENS = 2048
_BATCH_SLOTS = 4 * _BATCH_TOKENS  # Attention reads a shared token once for each of its sentences.
_BATCH_LOGITS, _SLICE_LOGITS = 1 << 24, 1 << 21

Ids = tuple[int, ...]


class Request(NamedTuple):
    """A tokenised text, and the positions whose log-probabilities are to be summed."""

    pieces: Pieces
    positions: list[int]


class _Terms(NamedTuple):
    """Tokens' log-probabilities, and the number of the request that each goes to."""

    requests: list[int]
    scores: Tensor


@torch.no_grad()
def log_likelihoods(
    model: LanguageModel, requests: Sequence[Request], within_word: bool, progress: bool = False
) -> np.ndarray:
    """Give `log_likelihood_tensor`'s sums as an array, with no gradients."""
    return log_likelihood_tensor(model, requests, within_word, progress).numpy()


def log_likelihood_tensor(
    model: LanguageModel, requests: Sequence[Request], within_word: bool, progress: bool = False
) -> Tensor:
    """Sum the natural log-probabilities at each request's positions, in float64 on the CPU.

    A left-to-right model predicts each piece from those before it. A masked model has each masked
    in turn, and with `within_word` the later pieces of its word too (Kauf and Ivanova 2023).

    Where gradients are enabled the sums have them, and the memory grows with the requests.
    """
    is_causal = model.objective == "causal"
    terms = (
        _causal_terms(model, requests) if is_causal else _masked_terms(model, requests, within_word)
    )
    sums = torch.zeros(len(requests), dtype=torch.float64)
    total = sum(len(request.positions) for request in requests)
    with progress_bar(total=total, desc="Scoring", unit="piece", wanted=progress) as bar:
        for numbers, scores in terms:
            sums.index_add_(0, _as_tensor(numbers), scores.cpu().double())
            bar.update(len(numbers))
    return sums


def _as_tensor(numbers: list[int]) -> Tensor:
    """Convert a list through NumPy, which is several times as quick at it."""
    return torch.from_numpy(np.array(numbers, np.int64))


# For a masked input and a position in it, the requests that ask there, each with its true token.
_MaskedBatch = dict[tuple[bytes, int], list[tuple[int, int]]]


def _masked_terms(
    model: LanguageModel, requests: Sequence[Request], within_word: bool
) -> Iterator[_Terms]:
    """Score each piece under its mask. Requests that come to the same input share one pass."""
    for batch in _masked_batches(model, requests, within_word):
        inputs = [np.frombuffer(ids, np.int64) for ids, _ in batch]
        logits = logits_at(model.network, inputs, [position for _, position in batch])
        asked = [(row, *target) for row, some in enumerate(batch.values()) for target in some]
        rows, numbers, tokens = map(list, zip(*asked, strict=True))
        yield _Terms(numbers, logits.float().log_softmax(-1)[rows, tokens])


def _masked_batches(
    model: LanguageModel, requests: Sequence[Request], within_word: bool
) -> Iterator[_MaskedBatch]:
    """Yield the masked inputs in batches of bounded size, shortest first."""
    mixes_lengths, mask_id = supports_packing(model.network), model.tokenizer.mask_token_id
    most_rows = max(2 * _BATCH_LOGITS // len(model.tokenizer), 1)
    batch: _MaskedBatch = {}
    length = 0
    for number in sorted(range(len(requests)), key=lambda n: len(requests[n].pieces.ids)):
        (ids, words, _), positions = requests[number]
        if batch and len(ids) != length and not mixes_lengths:
            yield batch
            batch = {}
        length, plain = len(ids), np.array(ids, np.int64)
        for position in positions:
            stop = position + 1
            while within_word and stop < length and words[stop] == words[position]:
                stop += 1
            masked = plain.copy()
            masked[position:stop] = mask_id
            key = (masked.tobytes(), position)
            batch.setdefault(key, []).append((number, ids[position]))
            if len(batch) * length >= _BATCH_TOKENS or len(batch) >= most_rows:
                yield batch
                batch = {}
    if batch:
        yield batch


def _causal_terms(model: LanguageModel, requests: Sequence[Request]) -> Iterator[_Terms]:
    """Score each piece after those before it. Requests about the same text share one pass."""
    network, askers = model.network, defaultdict[Ids, list[int]](list)
    shares = supports_packing(network) and is_plain_linear(network.lm_head)
    for number, (pieces, positions) in enumerate(requests):
        if positions and min(positions) < 1:
            raise ValueError("Nothing precedes position 0. Tokenise with `model.pieces`.")
        if positions:
            askers[tuple(pieces.ids[: max(positions) + 1] if shares else pieces.ids)].append(number)
    if shares:
        batches, score = _neighbours(sorted(askers)), _sharing_prefixes
    else:
        tokens = min(_BATCH_TOKENS, 4 * _BATCH_LOGITS // len(model.tokenizer))
        in_order = sorted(askers, key=lambda ids: (len(ids), ids))
        batches, score = filled_batches(in_order, len, False, tokens), _reading_whole
    for batch in batches:
        numbers, places, start = [], [], 0
        for ids in batch:
            for number in askers[ids]:
                numbers += [number] * len(requests[number].positions)
                places += [start + at - 1 for at in requests[number].positions]
            start += len(ids) - 1
        following = _as_tensor([token for ids in batch for token in ids[1:]])
        yield _Terms(numbers, score(network, batch, following)[_as_tensor(places)])


def _neighbours(inputs: Sequence[Ids]) -> Iterator[list[Ids]]:
    """Cut sorted inputs into batches, by the tokens that are left once prefixes are shared."""
    batch: list[Ids] = []
    tokens = slots = 0
    for ids in inputs:
        if batch and (tokens >= _BATCH_TOKENS or slots >= _BATCH_SLOTS):
            yield batch
            batch, tokens, slots = [], 0, 0
        shared = len(commonprefix([batch[-1], ids])) if batch else 0  # type: ignore[list-item]
        tokens, slots = tokens + len(ids) - shared, slots + len(ids)
        batch.append(ids)
    if batch:
        yield batch


def _sharing_prefixes(network: Any, inputs: list[Ids], following: Tensor) -> Tensor:
    """Score all tokens but the first of each input, reading each distinct prefix once."""
    # Nothing is predicted from an input's last token, so the model needn't read it.
    packed, kept_as = pack_sharing_prefixes([ids[:-1] for ids in inputs])
    places = torch.from_numpy(kept_as).to(network.device)
    every = torch.arange(len(packed.ids), device=network.device)
    states = last_states(network, packed.on(network.device), every)
    return _through_head(network.lm_head.weight, states, places, following.to(network.device))


def _through_head(weight: Tensor, states: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
    """Give `(states @ weight.T).log_softmax(-1)[rows, tokens]`, a slice of the vocabulary at a time.

    A slice's logits stay in the processor's cache, and the whole vocabulary's are never held.
    """
    # Narrow states make logits so cheaply that only the nearest cache keeps up.
    cached = min(_SLICE_LOGITS, _SLICE_LOGITS * states.shape[1] // 512)
    width = max((cached if states.is_cpu else _BATCH_LOGITS) // len(states), 1)
    width += -width % 64  # Whole blocks of the product's kernel.
    chosen, totals = torch.zeros(len(tokens), device=states.device), []
    for first in range(0, len(weight), width):
        logits = linear(states, weight[first : first + width]).float()
        columns = (tokens - first).clamp(0, logits.shape[1] - 1)
        chosen = torch.where(tokens - first == columns, logits[rows, columns], chosen)
        most = logits.detach().amax(-1, keepdim=True)
        chances = logits.sub_(most).mul_(log2(e)).exp2_()  # MKL's `exp` is slow on AMD's chips.
        totals.append(most + chances.sum(-1, keepdim=True).log())
    return chosen - torch.cat(totals, 1).logsumexp(1)[rows]


def _reading_whole(network: Any, inputs: list[Ids], following: Tensor) -> Tensor:
    """Score all tokens but the first of inputs of one length. A hook may depend on the last one."""
    packed, _ = pack_for(network, list(map(np.array, inputs)))
    read_at = (packed.positions < len(inputs[0]) - 1).nonzero()[:, 0]
    logits = packed_logits(network, packed, read_at).float()
    return -functional.cross_entropy(logits, following.to(logits.device), reduction="none")
