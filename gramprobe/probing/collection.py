"""The tasks that a user asked for, from a treebank and from SentEval files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from gramprobe.corpus.synthetic.files import synthetic_treebank
from gramprobe.errors import UserError
from gramprobe.messages import announce
from gramprobe.probing.table_tasks import table_tasks
from gramprobe.probing.task import MIN_CLASS, Task, make_task
from gramprobe.probing.treebank_tasks import PAPER_TASKS, examples_by_category
from gramprobe.results.files import Row
from gramprobe.storage.hashing import file_hash
from gramprobe.text.files import find_files
from gramprobe.text.senteval import Example, read_senteval
from gramprobe.treebanks.ud import read_treebank

# What `all` asks of a category; one that is named outright runs with less.
_ENOUGH = {"tr": 100, "te": 20}
# SentEval files have no room for a mark, so this file beside them says that they are synthetic.
SYNTHETIC_FILE = "SYNTHETIC"


@dataclass
class TaskCollection:
    """The tasks that can run, the reason for each that can't, and their sources' hashes.

    `carried` has the further columns of a user's table, by task and text.
    """

    tasks: list[Task] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    hashes: list[list[str]] = field(default_factory=list)
    carried: dict[str, dict[str, Row]] = field(default_factory=dict)

    def add(self, name: str, examples: list[Example], min_class: int, synthetic: bool) -> None:
        """Make a task of the examples, or record why they give none."""
        if any(task.name == name for task in self.tasks):
            raise UserError(f"Two tasks are named {name}. Rename one of the files.")
        try:
            self.tasks.append(make_task(name, examples, min_class, synthetic))
        except UserError as error:
            self.skipped[name] = str(error)

    def require_some(self) -> None:
        """Refuse a collection in which no task can run, giving every reason."""
        if not self.tasks:
            reasons = list(self.skipped.values()) or ["No category has enough sentences."]
            raise UserError("\n  ".join(["No task can run.", *reasons]))


def collect_tasks(
    treebank: str | None,
    categories: Sequence[str] = (),
    files: Sequence[str] = (),
    min_class: int = MIN_CLASS,
    encoding: str | None = None,
    table: Sequence[Row] | None = None,
) -> TaskCollection:
    """Gather tasks from a treebank's categories, from SentEval files and from a table's rows.

    With none of them, the synthetic treebank is used. `categories` may hold `all`.
    """
    collection = TaskCollection()
    if treebank or (not files and table is None):
        _add_treebank(collection, treebank, categories or PAPER_TASKS, min_class, encoding)
    for file in find_files(files, {".txt", ".tsv"}):
        name = PurePath(file.name).stem
        collection.hashes.append([file.name, file_hash(file.path)])
        try:
            examples = read_senteval(file, encoding)
        except UserError as error:
            collection.skipped[name] = str(error)
        else:
            collection.add(name, examples, min_class, (file.path.parent / SYNTHETIC_FILE).exists())
    for name, given in ({} if table is None else table_tasks(table)).items():
        collection.add(name, given.examples, min_class, given.synthetic)
        collection.carried |= {name: given.carried} if given.carried else {}
    collection.require_some()
    for reason in collection.skipped.values():
        announce(f"Skipping a task. {reason}")
    return collection


def _add_treebank(
    collection: TaskCollection,
    path: str | None,
    categories: Sequence[str],
    min_class: int,
    encoding: str | None,
) -> None:
    """Add the named categories of a treebank, and for `all` each other that has enough sentences."""
    treebank = read_treebank(path or synthetic_treebank(), encoding)
    collection.hashes += treebank.hashes
    found = examples_by_category(treebank)
    named = [name for name in dict.fromkeys(categories) if name != "all"]
    for name in named:
        if name in found:
            collection.add(name, found[name], min_class, treebank.synthetic)
        else:
            alike = [other for other in sorted(found) if other.split("_")[0] == name.split("_")[0]]
            offered = ", ".join(alike or sorted(found)) or "no features at all"
            collection.skipped[name] = f"The treebank has no {name}; it has {offered}."
    if "all" in categories:
        further = TaskCollection()
        for name in sorted(found.keys() - set(named)):
            further.add(name, found[name], min_class, treebank.synthetic)
        collection.tasks += [
            task
            for task in further.tasks
            if all(len(task.texts(split)) >= least for split, least in _ENOUGH.items())
        ]
