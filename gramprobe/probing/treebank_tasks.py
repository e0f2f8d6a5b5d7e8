"""Probing tasks from the morphological features of a UD treebank, in any language."""

from collections import defaultdict

from gramprobe.text.normalising import sentence_key
from gramprobe.text.senteval import Example
from gramprobe.text.splitting import complete_splits
from gramprobe.treebanks.ud import Treebank

PAPER_TASKS = (
    "ADJ_Gender",
    "NOUN_Number",
    "NOUN_Case",
    "VERB_Aspect",
    "VERB_Person",
    "VERB_Tense",
)


def examples_by_category(treebank: Treebank) -> dict[str, list[Example]]:
    """Label, for each `UPOS_Feature`, the sentences whose words of that kind agree on its value.

    A word marked `Acc,Nom` agrees with either, and gives no label by itself.
    """
    examples: defaultdict[str, list[Example]] = defaultdict(list)
    keys = [sentence_key(" ".join(sentence.tokens)) for sentence in treebank.sentences]
    splits = complete_splits([sentence.split for sentence in treebank.sentences], keys)
    for sentence, split in zip(treebank.sentences, splits, strict=True):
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
