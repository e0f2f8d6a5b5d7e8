"""The lines of a corpus: text files, subtitles and Hugging Face data sets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.interventions.inflect.annotated import as_line
from gramprobe.interventions.inflect.slots import Line
from gramprobe.messages import caution
from gramprobe.storage.hashing import file_hash
from gramprobe.text.decoding import read_lines
from gramprobe.text.files import TextFile, find_files
from gramprobe.text.subtitles import SUBTITLE_SUFFIXES, spoken_lines
from gramprobe.text.wrapping import looks_hard_wrapped
from gramprobe.treebanks.ud import read_sentences

_FILES_LOOKED_AT = 10


@dataclass(frozen=True)
class FileSource:
    """A corpus file, and the encoding that the user asked for."""

    file: TextFile
    encoding: str | None

    @property
    def name(self) -> str:
        """The file's name, without its folder or its compression."""
        return self.file.name

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the file's content, with whatever else decides how it is read."""
        # The same bytes read differently as subtitles.
        kind = self.file.suffix if self.file.suffix in SUBTITLE_SUFFIXES else None
        return " ".join(filter(None, (file_hash(self.file.path), self.file.member, kind)))

    def lines(self) -> Iterator[str]:
        """Yield the file's lines, or the speech in it if it holds subtitles."""
        lines = read_lines(self.file, self.encoding)
        if self.file.suffix in SUBTITLE_SUFFIXES:
            return spoken_lines(lines, self.file.suffix, str(self.file))
        return lines


@dataclass(frozen=True)
class DatasetSource:
    """A Hugging Face data set, named `hf:NAME[:CONFIG[:SPLIT[:COLUMN]]]`.

    NAME is on the Hub, or a local folder.
    """

    name: str

    @cached_property
    def _texts(self) -> Any:
        """The data set with its text column alone, opened once."""
        import datasets

        path, config, split, column = [*self.name.split(":")[1:], "", "", ""][:4]
        split, column = split or "train", column or "text"
        try:
            if any((Path(path) / mark).exists() for mark in ("state.json", "dataset_dict.json")):
                saved = datasets.load_from_disk(path)
                dataset = saved[split] if isinstance(saved, dict) else saved
            else:
                dataset = datasets.load_dataset(path, config or None, split=split)
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise UserError(f"Cannot open the data set {self.name}: {error}") from None
        if getattr(dataset.features.get(column), "dtype", "") not in ("string", "large_string"):
            raise UserError(
                f"{self.name} has no text column {column!r}. Its columns are "
                f"{', '.join(dataset.column_names)}; name one as hf:NAME:CONFIG:SPLIT:COLUMN."
            )
        return dataset.select_columns([column])

    @property
    def fingerprint(self) -> str:
        """The hash by which `datasets` knows this content."""
        return str(self._texts._fingerprint)

    def lines(self) -> Iterator[str]:
        """Yield each line of each text."""
        for batch in self._texts.iter(1000):
            for text in batch[self._texts.column_names[0]]:
                yield from (text or "").splitlines()


Source = FileSource | DatasetSource


def find_sources(corpus: Sequence[str], encoding: str | None = None) -> list[Source]:
    """Turn a corpus's paths and names into sources: files in the order given, then data sets."""
    files = find_files([entry for entry in corpus if not entry.startswith("hf:")])
    return [
        *(FileSource(file, encoding) for file in files),
        *(DatasetSource(entry) for entry in corpus if entry.startswith("hf:")),
    ]


def is_annotated(sources: Sequence[Source]) -> bool:
    """Tell whether a corpus is CoNLL-U, and refuse one that is so only in part."""
    kinds = {isinstance(s, FileSource) and s.file.suffix == ".conllu" for s in sources}
    if len(kinds) > 1:
        raise UserError(
            "The corpus mixes CoNLL-U with other files, which would be spoiled in another way. Name "
            "one kind alone, as in 'FOLDER/*.conllu'."
        )
    return True in kinds


def caution_if_wrapped(sources: Sequence[Source]) -> None:
    """Warn of a hard-wrapped file among a few, since each line's end is taken to end a sentence."""
    for source in sources[:: len(sources) // _FILES_LOOKED_AT + 1]:
        if looks_hard_wrapped(source.lines()):
            caution(
                f"{source.name} looks hard-wrapped, so its sentences are cut at each line's end. "
                "Join its lines into a paragraph a line, and those of any file like it."
            )
            return


def numbered_lines(sources: Sequence[Source]) -> Iterator[Line]:
    """Yield a corpus's lines. CoNLL-U gives one for each sentence, with its annotation."""
    lines: Iterator[tuple[str, str | None]]
    if is_annotated(sources):
        files = (source for source in sources if isinstance(source, FileSource))
        lines = (
            as_line(s) for source in files for s in read_sentences(source.file, source.encoding)
        )
    else:
        lines = ((text, None) for source in sources for text in source.lines())
    return (Line(number, *line) for number, line in enumerate(lines))
