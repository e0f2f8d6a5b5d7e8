"""The synthetic corpus and treebank as ordinary files. No sentence stands in both."""

from pathlib import Path
from random import Random

from gramprobe.corpus.synthetic.grammar import Node, sentence
from gramprobe.languages.analyser import dictionary_version
from gramprobe.storage.cache import cached_folder
from gramprobe.treebanks.ud import SYNTHETIC_MARK

_CORPUS_SENTENCES = 40_000
_TREEBANK_SENTENCES = {"train": 1600, "dev": 300, "test": 600}
# Stored runs name these files by their hashes: a changed grammar needs a new name beside this.
_GRAMMAR = "russian-1"


def synthetic_corpus() -> Path:
    """Return the synthetic corpus's file, generating it once."""
    return _folder() / "synthetic-corpus.txt"


def synthetic_treebank() -> Path:
    """Return the synthetic treebank's folder, generating it once."""
    return _folder() / "synthetic-treebank"


def _folder() -> Path:
    """Return the cached folder that holds both."""
    return cached_folder("synthetic", [_GRAMMAR, dictionary_version("pymorphy3")], _generate)


def _generate(folder: Path) -> None:
    """Draw distinct sentences, and deal them out to the treebank's splits and the corpus."""
    random = Random(0)
    distinct: dict[str, list[Node]] = {}
    while len(distinct) < _CORPUS_SENTENCES + sum(_TREEBANK_SENTENCES.values()):
        nodes = sentence(random)
        distinct[_text(nodes)] = nodes
    texts = list(distinct)
    random.shuffle(texts)
    (folder / "synthetic-treebank").mkdir()
    for split, count in _TREEBANK_SENTENCES.items():
        blocks = [_conllu(distinct[texts.pop()], f"{split}-{n + 1}") for n in range(count)]
        file = folder / "synthetic-treebank" / f"ru_synthetic-ud-{split}.conllu"
        file.write_bytes("".join(blocks).encode())
    (folder / "synthetic-corpus.txt").write_bytes("".join(f"{t}\n" for t in texts).encode())


def _text(nodes: list[Node]) -> str:
    """Write a sentence out, with a capital and its full stop."""
    return " ".join(node.form.text for node in nodes[:-1]).capitalize() + nodes[-1].form.text


def _conllu(nodes: list[Node], name: str) -> str:
    """Write a sentence as a block of CoNLL-U."""
    lines = [f"# sent_id = {name}", SYNTHETIC_MARK, f"# text = {_text(nodes)}"]
    for number, node in enumerate(nodes, 1):
        form = node.form
        text = form.text.capitalize() if number == 1 else form.text
        head = nodes.index(node.head) + 1 if node.head else 0
        misc = "SpaceAfter=No" if number == len(nodes) - 1 else "_"
        cells = (number, text, form.lemma, form.upos, "_", form.features, head, node.relation)
        lines.append("\t".join(map(str, (*cells, "_", misc))))
    return "\n".join(lines) + "\n\n"
