"""An experiment file's keys, with their paths made whole and each mistake told with its line."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gramprobe.arguments import one_of, switch, text, unknown, whole_number
from gramprobe.corpus.sources import path_and_column
from gramprobe.errors import UserError
from gramprobe.reading.data_paths import data_path
from gramprobe.reading.yaml_files import line_of, read_mapping
from gramprobe.recipes.files import anchored
from gramprobe.shipped import CONFIGS

KEYS = (
    *("corpus", "language", "layout", "encoding", "treebank", "paradigms", "objective", "recipe"),
    *("pretrained", "steps", "seeds", "sham", "arms", "measures", "config", "cluster"),
    *("probes", "causal", "fill_mask", "curves", "reserve", "rivals"),
)
_SHIPPED = CONFIGS / "experiments"
DEMO, SIBLINGS = _SHIPPED / "demo.yaml", _SHIPPED / "siblings.yaml"
_CHOICES = {"objective": ("masked", "causal"), "layout": ("auto", "wrapped", "lines")}


@dataclass
class Mistakes:
    """Gathers the mistakes of one experiment, so that all of them can be mended at once.

    Attributes:
        file: None for an experiment that Python gave as a mapping.
        replaced: The keys whose values came from flags, and so stand on no line.
    """

    file: Path | None
    encoding: str | None = None
    replaced: Collection[str] = ()

    def __post_init__(self) -> None:
        """Begin with none."""
        self._found: list[str] = []

    @contextmanager
    def under(self, *keys: Any) -> Iterator[None]:
        """Note a `UserError` of the block as a mistake at these keys, and go on after the block."""
        try:
            yield
        except UserError as error:
            is_flag = keys[0] in self.replaced
            self._found.append(str(error) if is_flag else f"{self._place(keys, error)}: {error}")

    def refuse_any(self) -> None:
        """Raise what has been noted, if anything has."""
        if self._found:
            raise UserError("\n".join(dict.fromkeys(self._found)))

    def _place(self, keys: Sequence[Any], error: UserError) -> str:
        """Name the file and the line, or else the keys. An arm is named too."""
        if self.file is None:
            return f"The experiment's {'.'.join(map(str, keys))}"
        line = line_of(self.file, keys, getattr(error, "key", None), self.encoding)
        arm = f": the arm {keys[1]}" if keys[1:] and keys[0] == "arms" else ""
        return f"{self.file}:{line}{arm}" if line else str(self.file)


def read_keys(source: Any, encoding: str | None = None) -> tuple[dict[str, Any], Mistakes]:
    """Read a file, a shipped experiment's name or a mapping.

    Give the keys that are right, and the mistakes in the others.
    """
    file = None if isinstance(source, Mapping) else _find(source)
    given = read_mapping(file, "corpus, arms and measures", encoding) if file else source
    mistakes, keys = Mistakes(file, encoding), {}
    for key, value in given.items():
        with mistakes.under(key):
            if key not in KEYS:
                raise UserError(unknown("key", key, KEYS))
            if value is not None or key == "corpus":  # Or it would fall back on synthetic text.
                keys[key] = _checked(key, value, folder_of(mistakes.file))
    return keys, mistakes


def folder_of(file: Path | None) -> Path:
    """Give the folder from which an experiment's paths start."""
    return file.parent.absolute() if file else Path.cwd()


def _find(source: Any) -> Path:
    """Give the file that a path or a shipped experiment's name stands for."""
    if not isinstance(source, str | Path):
        raise UserError(f"An experiment is a YAML file or a mapping of its keys, not {source!r}.")
    name = str(source).removeprefix("configs/").removeprefix("experiments/").removesuffix(".yaml")
    for path in (Path(source).expanduser(), _SHIPPED / f"{name}.yaml"):
        if path.is_file():
            return path
    shipped = ", ".join(sorted(file.stem for file in _SHIPPED.glob("*.yaml")))
    raise UserError(f"{source}: no such experiment file. Check the path, or choose from {shipped}.")


def _checked(key: str, value: Any, folder: Path) -> Any:
    """Check one key's value, as far as that can be done by itself."""
    if key in ("steps", "seeds"):
        return whole_number(key, value)
    if key in ("sham", "probes", "curves") or (
        key in ("causal", "fill_mask") and isinstance(value, bool)
    ):
        return switch(key, value)
    if key == "fill_mask":
        return [text(key, sentence) for sentence in _as_list(value)]
    if key in _CHOICES:
        return one_of(key, value, _CHOICES[key])
    if key in ("encoding", "causal"):
        return text(key, value)
    if key == "corpus":
        if value is None or not (entries := _as_list(value)):
            raise UserError("`corpus` is empty. Name a file or a folder.")
        return [_corpus_entry(_name(key, entry), folder) for entry in entries]
    if key in ("treebank", "paradigms"):
        return data_path(_name(key, value), folder)
    if key == "reserve" and isinstance(value, str | Path):
        return data_path(_name(key, value), folder)
    if key in ("language", "recipe", "pretrained"):
        return _path_or_name(_name(key, value), folder, is_file=key == "recipe")
    if key == "config":
        entries = _as_list(value)
        return [_path_or_name(e, folder, True) if isinstance(e, str) else e for e in entries]
    if key == "measures":
        return [_measure(spec, folder) for spec in _as_list(value)]
    return value


def _as_list(value: Any) -> list[Any]:
    """Give one value or several as a list."""
    return list(value) if isinstance(value, list | tuple) else [value]


def _name(key: str, value: Any) -> str:
    """Give a value that must be a path or a name, as text."""
    return str(value) if isinstance(value, Path) else text(key, value)


def _path_or_name(value: str, folder: Path, is_file: bool) -> str:
    """Give the full path of a file, or of a folder, that is there. Anything else is a name."""
    path = folder / Path(value).expanduser()
    return str(path) if (path.is_file() if is_file else path.is_dir()) else value


def _corpus_entry(entry: str, folder: Path) -> str:
    """Give a corpus's path in full. A data set's may be a folder, or a name on the Hub."""
    if not entry.startswith("hf:"):
        _, column = path_and_column(str(folder / Path(entry).expanduser()))
        ending = f":{column}" if column else ""
        return data_path(entry.removesuffix(ending), folder) + ending
    name, *parts = entry.split(":")[1:]
    return ":".join(["hf", _path_or_name(name, folder, is_file=False), *parts])


def _measure(spec: Any, folder: Path) -> Any:
    """Give a measure with the full path of each file that it names."""
    if (
        isinstance(spec, Mapping)
        and len(spec) == 1
        and spec.keys() & {"suite", "pairs", "surprisal"}
    ):
        ((name, given),) = spec.items()
        arguments = dict(given) if isinstance(given, Mapping) else {"path": given}
        if (paths := arguments.get("path")) is not None:
            whole = [data_path(_name(name, path), folder) for path in _as_list(paths)]
            arguments["path"] = whole if isinstance(paths, list | tuple) else whole[0]
        return {name: arguments}
    return anchored([spec], folder)[0]
