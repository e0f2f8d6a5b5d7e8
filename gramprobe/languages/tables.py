"""Paradigms for a language with no analyser: gathered from annotation, or from a UniMorph table."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from gramprobe.errors import UserError
from gramprobe.languages.paradigms import Cell, Inflection, inflect, lookup_form, supplied
from gramprobe.text.decoding import read_lines
from gramprobe.text.files import find_files

_UNIMORPH_PARTS = {
    "N": "NOUN",
    "V": "VERB",
    "ADJ": "ADJ",
    "DET": "DET",
    "ART": "DET",
    "PRO": "PRON",
}
_UNIMORPH_FEATURES = {
    "Gender": {"MASC": "Masc", "FEM": "Fem", "NEUT": "Neut"},
    "Number": {"SG": "Sing", "PL": "Plur", "DU": "Dual"},
    "Case": {
        c.upper(): c for c in ("Nom", "Gen", "Dat", "Acc", "Ins", "Loc", "Voc", "Abl", "Erg", "Abs")
    },
    "Person": {person: person for person in "123"},
    "Tense": {"PST": "Past", "PRS": "Pres", "FUT": "Fut"},
    "Mood": {"IND": "Ind", "IMP": "Imp", "SBJV": "Sub", "COND": "Cnd"},
    "Aspect": {"IPFV": "Imp", "PFV": "Perf"},
    "Animacy": {"ANIM": "Anim", "INAN": "Inan"},
    "Definite": {"DEF": "Def", "INDF": "Ind"},
}
_UNIMORPH_FEATURES["Case"]["ESS"] = "Loc"  # So the Slavic tables name their locative.
_IN_UD = {tag: (name, v) for name, tags in _UNIMORPH_FEATURES.items() for tag, v in tags.items()}


class Paradigms:
    """The cells of each (lemma, part of speech). A cell's `source` is how often it was met."""

    def __init__(self, entries: Iterable[Any] = ()) -> None:
        """`entries` are (lemma, part of speech, form, feature pairs, count)."""
        self.entries = list(entries)
        self._cells: dict[tuple[str, str], list[Cell]] = {}
        for lemma, part, form, features, count in self.entries:
            self._cells.setdefault((lemma, part), []).append(Cell(form, dict(features), count))

    @classmethod
    def gathered(cls, words: Iterable[Any]) -> "Paradigms":
        counts = Counter(
            (lookup_form(w.lemma), w.upos, lookup_form(w.form), tuple(sorted(w.features.items())))
            for w in words
            if w.features and w.lemma != "_" and " " not in w.form
        )
        return cls((*entry, count) for entry, count in sorted(counts.items()))

    @classmethod
    def from_unimorph(cls, path: str, encoding: str | None = None) -> "Paradigms":
        entries = []
        for file in find_files([path]):
            for number, line in enumerate(read_lines(file, encoding), 1):
                cells = [cell.strip() for cell in line.split("\t")]
                if not line.strip() or line.startswith("#"):
                    continue
                if len(cells) < 3 or not all(cells[:3]):
                    raise UserError(
                        f"{file}:{number}: a UniMorph line is a lemma, a form and tags such as "
                        "ADJ;FEM;SG, with tabs between them."
                    )
                tags = cells[2].split(";")
                part = next((_UNIMORPH_PARTS[tag] for tag in tags if tag in _UNIMORPH_PARTS), None)
                # A tag with no counterpart still has to stay as it is.
                features = [_IN_UD.get(t, (t, "Yes")) for t in tags if t not in _UNIMORPH_PARTS]
                if part and " " not in cells[1]:
                    entries.append(
                        (lookup_form(cells[0]), part, lookup_form(cells[1]), features, 1)
                    )
        if not entries:
            raise UserError(f"{path} is empty: it has no UniMorph forms.")
        return cls(entries)

    def inflect(
        self, word: Any, feature: str, known: dict[str, str] | None = None
    ) -> Inflection | None:
        """None unless the table has the word itself, in a cell that fits its annotation."""
        lemma, form = lookup_form(word.lemma), lookup_form(word.form)
        cells = self._cells.get((lemma, word.upos), [])
        fitting = [
            cell
            for cell in cells
            if cell.form == form
            and feature in cell.features.keys() & word.features.keys()
            and all(word.features.get(name, v) == v for name, v in cell.features.items())
        ]
        if not fitting or "," in word.features[feature]:
            return None
        own = min(fitting, key=lambda cell: len(cell.features.items() ^ word.features.items()))
        own = own._replace(features=supplied(known, feature) | own.features)
        definite = (cell for cell in cells if "," not in cell.features.get(feature, ""))
        return inflect(own, lemma, definite, feature, lambda cell: -cell.source)
