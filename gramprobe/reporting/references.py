"""The works that a methods paragraph may cite, which `templates/references.bib` lists."""

import re
from dataclasses import dataclass
from importlib.resources import files

_ENTRY = re.compile(r"^@\w+\{(\w+),\n.*?^\}\n", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^  (\w+) = \{+(.*?)\}+,$", re.MULTILINE)
# The published suites, by the folders that `gramprobe fetch` gives them.
SUITES = {
    name.lower(): name for name in ("BLiMP", "CLAMS", "MultiBLiMP", "RuBLiMP", "SyntaxGym", "Zorro")
}


@dataclass(frozen=True)
class Work:
    """A work's authors as a text names them, its year, its title and its BibTeX entry."""

    authors: str
    year: str
    title: str
    bibtex: str

    @classmethod
    def of(cls, entry: str) -> "Work":
        """Read an entry that has one field a line."""
        fields = dict(_FIELD.findall(entry))
        names = [name.split()[-1] for name in fields["author"].split(" and ")]
        authors = f"{names[0]} et al." if names[2:] else " and ".join(names)
        return cls(authors, fields["year"], fields["title"], entry)

    def __str__(self) -> str:
        """Give the work's line in a list of references."""
        return f"{self.authors} ({self.year}). {self.title}."


_BIBLIOGRAPHY = (files("gramprobe.reporting") / "templates" / "references.bib").read_text("utf-8")
_WORKS = {entry[1]: Work.of(entry[0]) for entry in _ENTRY.finditer(_BIBLIOGRAPHY)}


def cite(work: str) -> str:
    """Give a citation in parentheses, as in `(Holm, 1979)`."""
    return f"({_WORKS[work].authors}, {_WORKS[work].year})"


def references_of(text: str) -> list[Work]:
    """List the works that a text cites, by their authors."""
    return sorted((work for key, work in _WORKS.items() if cite(key) in text), key=str)
