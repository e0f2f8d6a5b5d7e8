"""Tokenise each distinct word of a corpus once, where no token can depend on another word."""

import json
import re
from array import array

import numpy as np
from tokenizers import Tokenizer

# On a Cyrillic letter an acute accent marks stress. Elsewhere it spells the word.
STRESS_MARK, ANY_ACUTE = "(?<=[\u0400-\u04ff])\u0301+", "\u0301"
_REMEMBERED_WORDS = 800_000  # About 160 MB.
# Each of these is a word of its own to BERT, and composes with no accent.
_AROUND_PUNCTUATION = re.compile('([,.!?;:"()«»…-])')


def stops_at_spaces(definition: str) -> bool:
    """Tell whether a tokenizer is WordPiece as BERT has it, in which nothing reaches over a space."""
    parts = json.loads(definition)
    normaliser, splitter = parts["normalizer"] or {}, parts["pre_tokenizer"] or {}
    return (
        parts["model"].get("continuing_subword_prefix") == "##"
        and parts["model"]["type"] == "WordPiece"
        and all(token["special"] for token in parts["added_tokens"])
        and splitter.get("pretokenizers", [splitter])[:1] == [{"type": "BertPreTokenizer"}]
        and all(step["type"] == "Split" for step in splitter.get("pretokenizers", [])[1:])
        and all(
            step.get("type") in ("NFC", "BertNormalizer")
            or step.get("pattern") in ({"Regex": STRESS_MARK}, {"Regex": ANY_ACUTE})
            for step in normaliser.get("normalizers", [normaliser])
        )
    )


class _Ids(dict[str, bytes]):
    """The ids of each stretch of text between two spaces, worked out when it is first met."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer

    def __missing__(self, word: str) -> bytes:
        """Tokenise a new word, or put it together from its punctuation and the rest."""
        if len(self) >= _REMEMBERED_WORDS:
            self.clear()
        if len(word) > 1 and len(parts := _AROUND_PUNCTUATION.split(word)) > 1:
            ids = b"".join(map(self.__getitem__, parts))
        else:
            (encoding,) = self._tokenizer.encode_batch_fast([word], add_special_tokens=False)
            ids = array("i", encoding.ids).tobytes()
        self[word] = ids
        return ids


class ByWords:
    """Gives what such a tokenizer gives, if it cuts long texts and puts a token around each."""

    def __init__(self, tokenizer: Tokenizer, max_length: int) -> None:
        self._ids_of = _Ids(tokenizer).__getitem__
        framed = tokenizer.encode("a")
        self._opening = array("i", framed.ids[: framed.special_tokens_mask.index(0)]).tobytes()
        self._closing = array("i", tokenizer.encode("").ids).tobytes()[len(self._opening) :]
        self._room = 4 * max_length - len(self._opening + self._closing)
        vocabulary = tokenizer.get_vocab()
        self._starts_word = np.ones(max(vocabulary.values()) + 1, bool)
        self._starts_word[[n for piece, n in vocabulary.items() if piece.startswith("##")]] = False

    def encode(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray, list[int], int]:
        """Give all the ids, whether each starts a word, the texts' lengths, and how many were cut."""
        whole = [b"".join(map(self._ids_of, text.split(" "))) for text in texts]
        framed = [self._opening + each[: self._room] + self._closing for each in whole]
        ids = np.frombuffer(b"".join(framed), np.int32)
        cut = sum(len(each) > self._room for each in whole)
        return ids, self._starts_word[ids], [len(each) // 4 for each in framed], cut
