"""The intervention `reorder`: the shuffles and reversals of "impossible" languages."""

from functools import lru_cache
from itertools import count, islice

import numpy as np
from tokenizers import Tokenizer

from gramprobe.arguments import BadArgument, one_of, whole_number
from gramprobe.interventions.intervention import Corpus, Sentence
from gramprobe.interventions.units import (
    characters,
    has_unspaced_letters,
    joined_characters,
    lacks_spaces,
)
from gramprobe.stats.randomness import mix
from gramprobe.storage.hashing import text_number

_WORDING = {
    "free": "shuffled afresh in each sentence",
    "deterministic": "shuffled in one fixed way for each length",
    "even-odd": "put in even-odd order",
    "reverse": "reversed",
}
_SAMPLE = 2000


class Reorder:
    """Changes the order within each sentence.

    Args:
        how: `free` draws a new order for each sentence. `deterministic` has one order for each
            length. `local` is that within each `window`. `shuffle` is `local` with a window, and
            `free` without. `even-odd` takes the first, third, fifth… and then the others.
            `reverse` reads backwards.
        window: Reorder only within consecutive stretches of this many units.
        unit: `words`, which are what spaces part, or the model's `tokens`.
    """

    def __init__(
        self, how: str = "shuffle", window: int | None = None, unit: str = "words"
    ) -> None:
        one_of("how", how, ["shuffle", "local", *_WORDING])
        if how == "local" and window is None:
            raise BadArgument("A local shuffle needs a `window`, such as 3.", "how")
        self._window = None if window is None else whole_number("window", window, 2)
        self._how = how if how in _WORDING else "deterministic" if window else "free"
        self._unit = one_of("unit", unit, ["words", "tokens"])
        self.needs_tokenizer = unit == "tokens"
        self.is_seedless = self._how in ("reverse", "even-odd")

    @property
    def description(self) -> str:
        """What it does, in a phrase."""
        within = f", within windows of {self._window}" if self._window else ""
        return f"{self._unit} {_WORDING[self._how]}{within}"

    def survey(self, corpus: Corpus) -> None:
        """Open the tokenizer, or see whether spaces part the corpus's words."""
        if self.needs_tokenizer:
            self._tokenizer = Tokenizer.from_str(corpus.tokenizer())
            self._tokenizer.no_padding()
            self._tokenizer.no_truncation()
        elif lacks_spaces(islice(corpus.sentences(), _SAMPLE)):
            self._unit = "characters"

    def change(self, sentence: Sentence) -> str:
        """Give the sentence in its new order."""
        if self.needs_tokenizer:
            return self._with_tokens_moved(sentence)
        by_character = has_unspaced_letters(sentence) and (
            self._unit == "characters" or lacks_spaces([sentence])
        )
        units = characters(sentence) if by_character else sentence.split()
        moved = [units[at] for at in self._order(len(units), sentence)]
        if moved == units:
            return sentence
        return joined_characters(moved) if by_character else " ".join(moved)

    def _with_tokens_moved(self, sentence: Sentence) -> Sentence:
        """Give the sentence with its `ids` in their new order, and their spellings as its text."""
        ids = sentence.ids or []
        if not ids:
            self._tokenizer.encode_special_tokens = True  # Pickling loses this.
            encoding = self._tokenizer.encode(sentence, add_special_tokens=False)
            ids, pieces = encoding.ids, encoding.tokens
        else:
            pieces = [str(self._tokenizer.id_to_token(each)) for each in ids]
        order = self._order(len(ids), sentence)
        if (moved_ids := [ids[at] for at in order]) == ids:
            return sentence
        moved = Sentence(" ".join([pieces[at] for at in order]), sentence.place, sentence.copy)
        moved.ids, moved.decoded = moved_ids, self._tokenizer.decode(moved_ids)
        return moved

    def _order(self, length: int, sentence: Sentence) -> list[int]:
        """Give the old position of the unit that comes to stand at each position."""
        window = self._window or max(length, 1)
        if self._how != "free":
            return _fixed_order(self._how, length, window, sentence.stream)
        positions = np.arange(length)
        return list(np.lexsort((mix(sentence.number(), positions), positions // window)).tolist())


@lru_cache(4096)
def _fixed_order(how: str, length: int, window: int, stream: str) -> list[int]:
    """Give the order that every sentence of this length takes."""
    starts = range(0, length, window)
    return [s + at for s in starts for at in _within(how, min(window, length - s), stream)]


def _within(how: str, length: int, stream: str) -> list[int]:
    """Give the order of one window. A shuffle is never the unchanged order, unless there is no other."""
    unchanged = list(range(length))
    if how == "reverse" or length < 2:
        return unchanged[::-1]
    if how == "even-odd":
        return unchanged[::2] + unchanged[1::2]
    keys = (mix(text_number(stream), length, attempt, np.arange(length)) for attempt in count())
    return next(order for each in keys if (order := np.argsort(each).tolist()) != unchanged)
