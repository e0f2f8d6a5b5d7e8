"""Sum the log-probabilities of pieces, each masked in turn, in bounded memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gramprobe.messages import progress_bar
from gramprobe.models.forward import supports_packing
from gramprobe.models.language_model import LanguageModel
from gramprobe.models.masked_logits import logits_at
from gramprobe.models.tokenising import Pieces

_BATCH_TOKENS = 2048
_BATCH_LOGITS = 1 << 25


class Request(NamedTuple):
    """A tokenised text, and the positions whose log-probabilities are to be summed."""

    pieces: Pieces
    positions: list[int]


class _Target(NamedTuple):
    """A true token, and the number of the request that its score goes to."""

    request: int
    token: int


# Requests that come to the same masked input and position share one pass.
_Batch = dict[tuple[bytes, int], list[_Target]]


def pseudo_log_likelihoods(
    model: LanguageModel, requests: Sequence[Request], within_word: bool, progress: bool = False
) -> np.ndarray:
    """Sum the log-probabilities of each request's pieces, masking one at a time.

    `within_word` also masks the later pieces of the same word (Kauf and Ivanova 2023).
    """
    model.require_mask("Pseudo-log-likelihood")
    sums = np.zeros(len(requests))
    total = sum(len(request.positions) for request in requests)
    with progress_bar(total=total, desc="Scoring", unit="piece", wanted=progress) as bar:
        for batch in _batches(model, requests, within_word):
            inputs = [np.frombuffer(ids, np.int64) for ids, _ in batch]
            logits = logits_at(model.network, inputs, [position for _, position in batch])
            asked = [(row, *target) for row, some in enumerate(batch.values()) for target in some]
            rows, owners, tokens = map(list, zip(*asked, strict=True))
            np.add.at(sums, owners, logits.float().log_softmax(-1)[rows, tokens].cpu().numpy())
            bar.update(len(asked))
    return sums


def _batches(
    model: LanguageModel, requests: Sequence[Request], within_word: bool
) -> Iterator[_Batch]:
    """Yield the masked inputs in batches of bounded size, shortest first."""
    mixes_lengths, mask_id = supports_packing(model.network), model.tokenizer.mask_token_id
    most_rows = max(_BATCH_LOGITS // len(model.tokenizer), 1)
    batch: _Batch = {}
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
            batch.setdefault(key, []).append(_Target(number, ids[position]))
            if len(batch) * length >= _BATCH_TOKENS or len(batch) >= most_rows:
                yield batch
                batch = {}
    if batch:
        yield batch
