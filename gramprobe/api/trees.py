"""`gp.trees`."""

from collections import Counter
from typing import Any

from gramprobe.api.checks import require_counts
from gramprobe.api.given_trees import given_trees
from gramprobe.api.public import public
from gramprobe.errors import UserError
from gramprobe.results.result import Result
from gramprobe.syntax.rh_distance import rh_distances
from gramprobe.treebanks.cleaning import binarise
from gramprobe.treebanks.parse import Parse


@public
def trees(
    treebank: Any = None,
    *,
    keep_unaries: bool = False,
    first: int | None = None,
    draw: int | None = None,
    encoding: str | None = None,
) -> Result:
    """Clean and binarise constituency trees, and give their RH distances and the probe's targets.

    An item's `words`, `tags` and `rh` are lists, with an entry for each word. The summary counts
    the whole treebank.

    Args:
        treebank: Bracketed strings or `nltk` trees, a DataFrame with a column `tree`, or the path
            of a file, a folder or an archive. With none, synthetic trees.
        keep_unaries: Leave unary chains in.
        first: Give only this many trees.
        draw: Give only the tree of this number, from 1, with a `drawing` of it.
        encoding: That of the files which are not Unicode, where the guess is wrong.

    Example:
        >>> tree = "(S (NP (DT The) (NN cat)) (VP (VBZ sleeps)) (. .))"
        >>> gp.trees([tree]).items["target"].tolist()
        ['(S(NP(DT)(NN))(VBZ))']
    """
    require_counts(first=first, draw=draw)
    given = given_trees(treebank, encoding)
    collection, entries = given.collection, given.collection.entries
    if draw and draw > len(entries):
        raise UserError(f"There is no tree {draw}: the treebank has {len(entries):,}.")
    place, described, items = {"model": "gold", "task": "trees"}, [], []
    for entry in [entries[draw - 1]] if draw else entries[:first]:
        parse = binarise(entry.parse, keep_unaries)
        described.append(
            {
                "words": list(parse.words),
                "tags": list(parse.tags),
                "rh": rh_distances(parse),
                "target": "".join(parse.symbols()),
                "split": entry.split,
                "source": entry.where,
                **({"drawing": _drawing(parse)} if draw else {}),
            }
        )
        items.append(given.item(entry, place | described[-1]))
    splits = dict(Counter(entry.split for entry in entries))
    totals = {"words": sum(len(e.parse.words) for e in entries), "skipped": collection.emptied}
    rows = [{"metric": "trees", "value": count, "split": split} for split, count in splits.items()]
    rows += ({"metric": metric, "value": count} for metric, count in totals.items())
    notes, mark = collection.notes(), {"synthetic": collection.synthetic}
    details = {"trees": described, "splits": splits, **totals, "notes": notes, **mark}
    return Result([place | row | mark for row in rows], items, details, notes)


def _drawing(parse: Parse) -> str:
    """Draw a tree in lines of text."""
    from nltk.tree import Tree, TreePrettyPrinter

    try:
        return str(TreePrettyPrinter(Tree.fromstring(parse.bracketed())).text(unicodelines=True))
    except (RecursionError, ValueError):
        raise UserError(
            "This tree is too deep to draw. Leave out --draw to see its brackets."
        ) from None
