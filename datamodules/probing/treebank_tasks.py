"""Probing tasks from the morphological features of a UD treebank, in any language."""

from collections import defaultdict
from collections.abc import Iterator

from datamodules.probing.senteval import Example
from datamodules.text.normalising import sentence_key
from datamodules.ud.treebank import Sentence, Treebank

PAPER_TASKS = (
    "ADJ_Gender",
    "NOUN_Number",
    "NOUN_Case",
    "VERB_Aspect",
    "VERB_Person",
    "VERB_Tense",
)


def examples_by_category(treebank: Treebank) -> dict[str, list[Example]]:
    """For each `UPOS_Feature`, the sentences whose words of that kind all agree on its value.

    A word marked `Acc,Nom` agrees with either, and gives no label by itself.
    """
    examples: defaultdict[str, list[Example]] = defaultdict(list)
    for sentence, split in _with_splits(treebank):
        possible: dict[str, set[str]] = {}
        for word in sentence.words:
            for feature, value in word.features.items():
                category, values = f"{word.upos}_{feature}", set(value.split(","))
                possible[category] = possible.get(category, values) & values
        text = " ".join(filter(None, sentence.tokens))
        for category, values in possible.items():
            labelled = [Example(split, min(values), text)] if len(values) == 1 and text else []
            examples[category] += labelled
    return dict(examples)


def _with_splits(treebank: Treebank) -> Iterator[tuple[Sentence, str]]:
    """A split that the files lack is cut from the training set, a tenth by the text's hash."""
    named = {sentence.split for sentence in treebank.sentences}
    # With no training file there is one pool, whatever its files are called.
    pooled = not named & {"tr", None}
    missing = [split for split in ("te", "va") if pooled or split not in named]
    for sentence in treebank.sentences:
        if pooled or sentence.split in ("tr", None):
            tenth = sentence_key(" ".join(sentence.tokens)) % 10
            yield sentence, missing[tenth] if tenth < len(missing) else "tr"
        else:
            yield sentence, str(sentence.split)
