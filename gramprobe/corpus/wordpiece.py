"""Train the WordPiece vocabulary that siblings share."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from tokenizers import Regex, Tokenizer, decoders, normalizers, pre_tokenizers, processors
from tokenizers.models import WordPiece
from tokenizers.trainers import WordPieceTrainer
from transformers import PreTrainedTokenizerFast

from gramprobe.corpus.by_words import ANY_ACUTE, STRESS_MARK
from gramprobe.corpus.reserved import reserve
from gramprobe.corpus.sentences import Sentences
from gramprobe.errors import UserError
from gramprobe.messages import announce, caution
from gramprobe.reading.scripts import MARKS, is_cyrillic
from gramprobe.storage.atomic import write_json
from gramprobe.storage.cache import cached_folder
from gramprobe.storage.formats import read_json
from gramprobe.storage.old_readings import quirks_of

_SPECIAL = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
}
_RUSSIAN_LETTERS = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
# More text doesn't change the frequent pieces, and the trainer holds every word type in memory.
_MOST_SENTENCES = 2_000_000
_USUAL_CHARACTERS = 300
# A larger script gets more, until these are all that its text lacks or the vocabulary is nearly full.
_UNCOVERED_SHARE, _ALPHABET_SHARE = 0.0002, 0.9
_UNKNOWN_CAUTIONED, _UNKNOWN_REFUSED = 0.01, 0.1
_COVERAGE = "coverage.json"
# WordPiece gives up on a word of over 100 characters, which in Thai is an ordinary phrase.
_SHORT_ENOUGH = r".{1,100}(?!\p{M})"
# The normaliser changes nothing of these characters but their case.
_IS_PLAIN = re.compile("[ -~А-яЁё«»„“”‘’–—…]*").fullmatch
_IN_WORDS = re.compile(rf"[^\W_]|[{MARKS}]")


def train_wordpiece(
    sentences: Sentences, vocab_size: int, lowercase: bool, reserved: Sequence[str] = ()
) -> Path:
    """Train a vocabulary into a folder that `AutoTokenizer` loads. One text gives one set of ids.

    The `reserved` words get tokens after the trained ones.
    """

    def build(folder: Path) -> None:
        """Train the tokenizer, and save it."""
        announce(f"Training a WordPiece vocabulary of up to {vocab_size:,} tokens")
        quirks = quirks_of(sentences.reading)
        russian = quirks.all_russian or _suits_russian_alphabet(_sample(sentences))
        dropped = ANY_ACUTE if quirks.drops_every_acute else STRESS_MARK
        tokenizer = _blank(None, lowercase, russian, dropped)
        texts = partial(_normalised, sentences, tokenizer.normalizer, lowercase)
        counts = _character_counts(texts(100_000))
        usual = [each for each, _ in counts.most_common(min(_USUAL_CHARACTERS, vocab_size // 4))]
        further = _RUSSIAN_LETTERS if russian else _needed(tokenizer, counts, vocab_size)
        alphabet = sorted({*usual, *further})
        letters_only = russian and quirks.symbols_end_words
        trainer = WordPieceTrainer(
            vocab_size=vocab_size,
            # Left to itself the trainer numbers these in hash order, which breaks ties at random.
            special_tokens=[
                *_SPECIAL.values(),
                *(f"##{c}" for c in alphabet if _continues_words(c, tokenizer, letters_only)),
            ],
            initial_alphabet=alphabet,
            limit_alphabet=len(alphabet),
            show_progress=False,
        )
        tokenizer.normalizer = None
        tokenizer.train_from_iterator(texts(_MOST_SENTENCES), trainer)
        ids = tokenizer.get_vocab()
        trained = _blank(ids, lowercase, russian, dropped)
        write_json(
            folder / _COVERAGE, 0 if quirks.all_russian else _unknown_share(trained, sentences)
        )
        trained.post_processor = processors.BertProcessing(
            ("[SEP]", ids["[SEP]"]), ("[CLS]", ids["[CLS]"])
        )
        _save(trained, folder)

    def extend(into: Path) -> None:
        """Save the trained tokenizer with the reserved words."""
        _save(reserve((folder / "tokenizer.json").read_text("utf-8"), reserved), into)

    folder = cached_folder("tokenizers", [sentences.folder.name, vocab_size, lowercase], build)
    _check_coverage(read_json(folder / _COVERAGE), vocab_size)
    return (
        cached_folder("tokenizers", [folder.name, list(reserved)], extend) if reserved else folder
    )


def _save(tokenizer: Tokenizer, folder: Path) -> None:
    """Save a tokenizer for `AutoTokenizer`."""
    # Not BertTokenizer, which would swap this normaliser for its own on loading.
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **_SPECIAL).save_pretrained(folder)


def _blank(
    vocabulary: dict[str, int] | None, lowercase: bool, russian: bool, dropped: str
) -> Tokenizer:
    """Make a WordPiece tokenizer with our normaliser, and no special tokens around a text."""
    tokenizer = Tokenizer(WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.NFC(),
            *([normalizers.Replace(Regex(dropped), "")] if russian else []),
            # Stripping accents would turn й into и and ё into е.
            normalizers.BertNormalizer(strip_accents=False, lowercase=lowercase),
        ]
    )
    words = pre_tokenizers.BertPreTokenizer()
    shortened = pre_tokenizers.Split(Regex(_SHORT_ENOUGH), "isolated")
    tokenizer.pre_tokenizer = words if russian else pre_tokenizers.Sequence([words, shortened])
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def _sample(sentences: Sentences) -> str:
    """Join a few sentences from all over the corpus."""
    return " ".join(text[:500] for batch in sentences.sample(2000) for text in batch)


def _suits_russian_alphabet(sample: str) -> bool:
    """Tell whether text is Cyrillic, with next to nothing of a large script."""
    covered = sum(count for _, count in Counter(sample).most_common(_USUAL_CHARACTERS))
    return is_cyrillic(sample) and covered > (1 - _UNKNOWN_CAUTIONED) * len(sample)


def _normalised(
    sentences: Sentences, normaliser: normalizers.Normalizer, lowercase: bool, most: int
) -> Iterator[list[str]]:
    """Yield batches of a sample as the normaliser leaves them. It is slow, so plain text skips it."""
    plain = str.lower if lowercase else str
    for batch in sentences.sample(most):
        yield [plain(t) if _IS_PLAIN(t) else normaliser.normalize_str(t) for t in batch]


def _character_counts(batches: Iterator[list[str]]) -> Counter[str]:
    """Count the characters of some texts, but for the space."""
    counts: Counter[str] = Counter()
    for batch in batches:
        counts.update("".join(batch))
    del counts[" "]
    return counts


def _continues_words(character: str, tokenizer: Tokenizer, letters_only: bool = False) -> bool:
    """Tell whether a character needs a second entry, for the middle of a word."""
    if letters_only:
        return bool(_IN_WORDS.match(character))
    twice = tokenizer.normalizer.normalize_str(character * 2)
    return len(tokenizer.pre_tokenizer.pre_tokenize_str(twice)) == 1


def _needed(tokenizer: Tokenizer, counts: Counter[str], vocab_size: int) -> list[str]:
    """List the commonest characters, until they cover the text or the vocabulary has no room."""
    needed = []
    lacking, room = (1 - _UNCOVERED_SHARE) * counts.total(), _ALPHABET_SHARE * vocab_size
    for character, count in counts.most_common():
        room -= 1 + _continues_words(character, tokenizer)
        if lacking <= 0 or room < 0:
            break
        needed.append(character)
        lacking -= count
    return needed


def _unknown_share(tokenizer: Tokenizer, sentences: Sentences) -> float:
    """Measure how much of a sample's text becomes [UNK]. One unknown letter takes its word along."""
    text, unknown = _sample(sentences), tokenizer.token_to_id("[UNK]")
    pieces = tokenizer.encode(text)
    spans = (
        span for token, span in zip(pieces.ids, pieces.offsets, strict=True) if token == unknown
    )
    return float(sum(end - start for start, end in spans) / len(text.replace(" ", "")))


def _check_coverage(unknown_share: float, vocab_size: int) -> None:
    """Warn of a vocabulary that is too small for the script, and refuse one far too small."""
    message = (
        f"A vocabulary of {vocab_size:,} has no room for all the characters of this corpus, so "
        f"{unknown_share:.1%} of its text would be [UNK]. Raise data.vocab_size, as with "
        f"--data.vocab_size={max(2 * vocab_size, 8192)}."
    )
    if unknown_share > _UNKNOWN_REFUSED:
        raise UserError(message)
    if unknown_share > _UNKNOWN_CAUTIONED:
        caution(message)
