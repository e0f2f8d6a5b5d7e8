"""From a treebank's tree to the binary tree that the probe decodes."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from gramprobe.text.normalising import normalise
from gramprobe.treebanks.parse import Parse, Phrase, in_preorder

WORD_TAGS = frozenset(
    """CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH
    VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB""".split()  # noqa: SIM905
)
_WRAPPERS = ("", "ROOT", "TOP")


def bare_label(label: str) -> str:
    """`NP-SBJ-1`, `NP=2` and `ADVP|PRT` lose their tails; `-NONE-` and `-LRB-` stay whole."""
    return label if label.startswith("-") else re.split("[-=|]", label)[0]


def clean(tree: Any, dropped: Counter[str]) -> Parse:
    """Keep the words of an `nltk.Tree` that have a word tag, and count the rest by tag.

    Raises ValueError where a word has no tag of its own.
    """
    words: list[str] = []
    tags: list[str] = []
    phrases: list[Phrase] = []
    pending: list[Any] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, int):  # The end of that phrase.
            phrases[node] = phrases[node]._replace(stop=len(words))
        elif isinstance(node, str):
            raise ValueError(f"the word {node!r} has no POS tag of its own")
        elif len(node) != 1 or not isinstance(node[0], str):
            pending += [len(phrases), *reversed(node)]
            phrases.append(Phrase(len(words), len(words), bare_label(node.label())))
        elif (tag := bare_label(node.label())) in WORD_TAGS:
            words.append(normalise(node[0]) or node[0])
            tags.append(tag)
        else:
            dropped[tag] += 1
    phrases = [phrase for phrase in phrases if phrase.start < phrase.stop]
    while phrases and phrases[0].label in _WRAPPERS:
        if len(words) > 1 and (len(phrases) == 1 or phrases[1][:2] != phrases[0][:2]):
            break  # It joins several children, so it is a real node.
        del phrases[0]
    return Parse(words, tags, [p._replace(label=p.label or "ROOT") for p in phrases])


def binarise(parse: Parse, keep_unaries: bool = False) -> Parse:
    """Branch to the right, each new node with its parent's label. Then collapse a unary chain to
    its top label, or to the POS tag where it covers one word."""
    added = [
        phrase._replace(start=start)
        for phrase, children in zip(parse.phrases, parse.children(), strict=True)
        for start, _ in children[1:-1]
    ]
    phrases = in_preorder([*parse.phrases, *added])
    if not keep_unaries:
        tops = {phrase[:2]: phrase for phrase in reversed(phrases)}
        phrases = in_preorder(p for p in tops.values() if p.stop - p.start > 1)
    return replace(parse, phrases=phrases)
