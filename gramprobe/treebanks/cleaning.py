"""From a treebank's tree to the binary tree that the probe decodes."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from typing import Any

from gramprobe.text.normalising import normalise
from gramprobe.treebanks.escapes import unescaped
from gramprobe.treebanks.parse import Parse, Phrase, in_preorder

WORD_TAGS = frozenset(
    """CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH
    VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB""".split()  # noqa: SIM905
)
# Traces, punctuation and editors' remarks, whose tokens may have letters too.
_NEVER_WORDS = frozenset("-NONE- , . : `` '' -LRB- -RRB- HYPH NFP CODE ID".split())  # noqa: SIM905
_WRAPPERS = ("", "ROOT", "TOP")


def bare_label(label: str) -> str:
    """Cut a label's function tags and indices, as in `NP-SBJ-1`, `NP=2` and `ADVP|PRT`.

    `-NONE-` and `-LRB-` stay whole.
    """
    return label if label.startswith("-") else re.split("[-=|]", label)[0]


def _is_word(token: str, tag: str) -> bool:
    """Tell whether a token without one of the 36 word tags is a word all the same.

    Later treebanks tag prefixes `AFX`, addresses `ADD`, halves of words `GW`, and "DKK" `$`.
    """
    kinds = {unicodedata.category(character) for character in token}
    is_spelled = any(kind[0] in "LN" for kind in kinds) and "Sc" not in kinds
    return is_spelled and tag not in _NEVER_WORDS and not token.startswith("*")


def clean(
    tree: Any, dropped: Counter[str], penn_tags_only: bool = False, escaped: bool = False
) -> Parse:
    """Keep the words of an `nltk.Tree`, unescaped, and count its other tokens by tag.

    With `penn_tags_only`, a word is a token with one of the 36 word tags, as in published work.
    With `escaped`, it keeps its escapes.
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
        else:
            token, tag = node[0] if escaped else unescaped(node[0]), bare_label(node.label())
            if tag in WORD_TAGS or (not penn_tags_only and _is_word(token, tag)):
                words.append(normalise(token) or token)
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
    """Make a tree binary, branching to the right, each new node with its parent's label.

    A unary chain then collapses to its top label, or to the POS tag where it covers one word.
    """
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
