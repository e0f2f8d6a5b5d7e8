"""Train the WordPiece vocabulary that siblings share."""

import re
from collections import Counter
from pathlib import Path

from tokenizers import Regex, Tokenizer, decoders, normalizers, pre_tokenizers, processors
from tokenizers.models import WordPiece
from tokenizers.trainers import WordPieceTrainer
from transformers import PreTrainedTokenizerFast

from gramprobe.corpus.sentences import Sentences
from gramprobe.messages import announce
from gramprobe.storage.cache import cached_folder
from gramprobe.text.words import MARKS

_SPECIAL = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
}
_ALWAYS = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
# More text doesn't change the frequent pieces, and the trainer holds every word type in memory.
_MOST_SENTENCES = 2_000_000
_MOST_CHARACTERS = 300
_IN_WORDS = re.compile(rf"[^\W_]|[{MARKS}]")


def train_wordpiece(sentences: Sentences, vocab_size: int, lowercase: bool) -> Path:
    """Train a vocabulary into a folder that `AutoTokenizer` loads. One text gives one set of ids."""

    def build(folder: Path) -> None:
        """Train the tokenizer, and save it."""
        announce(f"Training a WordPiece vocabulary of {vocab_size:,}")
        tokenizer = _blank(None, lowercase)
        alphabet = _alphabet(tokenizer, sentences, min(_MOST_CHARACTERS, vocab_size // 4))
        trainer = WordPieceTrainer(
            vocab_size=vocab_size,
            # Left to itself the trainer numbers these in hash order, which breaks ties at random.
            special_tokens=[
                *_SPECIAL.values(),
                *(f"##{c}" for c in alphabet if _IN_WORDS.match(c)),
            ],
            initial_alphabet=alphabet,
            limit_alphabet=len(alphabet),
            show_progress=False,
        )
        tokenizer.train_from_iterator(sentences.sample(_MOST_SENTENCES), trainer)
        ids = tokenizer.get_vocab()
        trained = _blank(ids, lowercase)
        trained.post_processor = processors.BertProcessing(
            ("[SEP]", ids["[SEP]"]), ("[CLS]", ids["[CLS]"])
        )
        # Not BertTokenizer, which would swap this normaliser for its own on loading.
        PreTrainedTokenizerFast(tokenizer_object=trained, **_SPECIAL).save_pretrained(folder)

    return cached_folder("tokenizers", [sentences.folder.name, vocab_size, lowercase], build)


def _blank(vocabulary: dict[str, int] | None, lowercase: bool) -> Tokenizer:
    """Make a WordPiece tokenizer with our normaliser, and no special tokens around a text."""
    tokenizer = Tokenizer(WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.NFC(),
            normalizers.Replace(Regex("\u0301"), ""),
            # Stripping accents would turn й into и and ё into е.
            normalizers.BertNormalizer(strip_accents=False, lowercase=lowercase),
        ]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def _alphabet(tokenizer: Tokenizer, sentences: Sentences, most: int) -> list[str]:
    """List the commonest characters of a sample, and the Russian letters."""
    counts: Counter[str] = Counter()
    for batch in sentences.sample(100_000):
        counts.update(tokenizer.normalizer.normalize_str(" ".join(batch)))
    del counts[" "]
    return sorted({*_ALWAYS, *(character for character, _ in counts.most_common(most))})
