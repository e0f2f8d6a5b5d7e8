"""`gp.bundle`: one small archive from which a stranger can check a study and run it again."""

import csv
import glob
import os
import re
import shlex
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from gramprobe.errors import UserError
from gramprobe.messages import announce, caution
from gramprobe.options import Flag
from gramprobe.reading.yaml_files import dump_yaml
from gramprobe.storage.atomic import whole_file, write_json, write_text
from gramprobe.storage.formats import FORMATS, check_format, read_json
from gramprobe.storage.hashing import file_hash
from gramprobe.storage.manifest import MANIFEST
from gramprobe.storage.ownership import claim_file, require_own_file, sole_writer
from gramprobe.storage.query import Results, load_results
from gramprobe.storage.result import Result, public
from gramprobe.storage.result_folder import ABOUT, SEALED, TRAINED_WITH
from gramprobe.storage.seals import is_sealed, seal
from gramprobe.storage.tables import read_results, write_results
from gramprobe.studies.record import BUNDLE, EXPERIMENT, RECORD, changed_inputs, with_texts

_RUN_TABLES = ("results.csv", "items.csv", "metrics.csv")
_HISTORY = Path("history", "items.csv")
_AGAIN = "Run the study's command again, which keeps its finished runs, and then bundle it."
_README = """# A gramprobe study

Open `study/report.html` for the results. Their tables lie beside it, and `gramprobe report study`
draws the report from them again. `experiment.yaml` and `recipe.yaml` hold every setting.

## Run it again

In this folder:

    {command}

It refuses an input whose hash is not the one in `bundle.json`. Compare `again/verdict.csv` with
`study/verdict.csv`. Other hardware or other versions may give somewhat different figures.

## Inputs

{inputs}

The study knew its corpus, its treebank and its measures by these hashes:

{hashes}

## Versions

{versions}
"""


@public
def bundle(
    study: Annotated[str | Path | Result, Flag("STUDY", read=Path)],
    *,
    out: Annotated[str | Path, Flag(metavar="FILE")],
    max_mb: float = 5,
) -> Result:
    """Write a zip archive of a study's experiment, inputs, tables and report, for publication.

    The items have a row for each input file, with its `path` in the archive, its `sha256` and its
    `source`. `details["command"]` runs the study again from the unpacked archive.

    Args:
        study: A finished study's folder, or its result.
        out: The `.zip` file to write.
        max_mb: Megabytes of inputs to copy, the smallest first. The others are named with their
            hashes. Your code is always copied, and public data never is.

    Example:
        >>> arms = {"backwards": {"reorder": {"how": "reverse"}}}
        >>> text = [f"The {n} cats sleep." for n in range(30)]
        >>> done = gp.study({"arms": arms}, corpus=text, steps=1, seeds=1, out="backwards")
        >>> gp.bundle(done, out="backwards.zip").details["command"]
        'gramprobe study experiment.yaml --out again'
    """
    folder = Path(str(study.folder if isinstance(study, Result) else study)).expanduser()
    if (file := Path(out).expanduser()).suffix.lower() != ".zip":
        raise UserError(f"A bundle is a zip archive. Give --out a name such as {file.stem}.zip.")
    if not max_mb >= 0:
        raise UserError(f"--max-mb is 0 or more, not {max_mb}.")
    require_own_file(file)
    record = _checked_record(folder)
    places = _Places(record)
    inputs = _described_inputs(record, places, max_mb * 1e6)
    command = _command(inputs, places.working_folder)
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        _copy_inputs(record["inputs"], inputs, places, top)
        _write_experiment(record, places, top)
        with sole_writer(folder):
            results = _copy_results(folder, record["runs"], places, command, top / "study")
        versions = results.details(TRAINED_WITH)
        index = {"kind": "bundle", "format": FORMATS["bundle"], "command": command}
        write_json(top / BUNDLE, index | {"versions": versions, "inputs": inputs})
        items = [
            {"path": path, "sha256": digest, "source": entry["source"]}
            for entry in inputs
            for path, digest in entry["files"].items()
        ]
        write_text(top / "README.md", _readme(command, items, results))
        with whole_file(file) as part, zipfile.ZipFile(part, "w", zipfile.ZIP_DEFLATED) as archive:
            for each in sorted(filter(Path.is_file, top.rglob("*"))):
                archive.write(each, each.relative_to(top))
    claim_file(file)
    announce(f"Saved {file}, of {file.stat().st_size / 1e6:.1f} MB.")
    details = {"out": str(file), "bytes": file.stat().st_size, "command": command, "inputs": items}
    return Result([], items, details)


def _checked_record(folder: Path) -> dict[str, Any]:
    """Read what a study ran with, and refuse one whose tables or inputs have changed since."""
    manifest = read_json(folder / MANIFEST) if (folder / MANIFEST).is_file() else None
    if not isinstance(manifest, dict) or manifest.get("kind") != "study":
        raise UserError(f"{folder} holds no study. Give the folder that `gramprobe study` wrote.")
    if not (folder / RECORD).is_file():
        raise UserError(
            f"{folder} has no record of its experiment: it is unfinished, or an earlier release "
            f"made it. {_AGAIN}"
        )
    record: dict[str, Any] = read_json(folder / RECORD)
    check_format("experiment", record["format"], folder / RECORD)
    if not is_sealed(folder, SEALED) or record["results"] != file_hash(folder / "results.csv"):
        raise UserError(f"The tables in {folder} have changed since the study finished. {_AGAIN}")
    if changed := changed_inputs(record):
        raise UserError(
            "These files are missing, or have changed since the study read them:\n  "
            + "\n  ".join(changed)
            + "\nRestore them, or run the study again."
        )
    return record


class _Places:
    """Where the user's folders lie in the archive.

    Code and the files that it reads keep their places relative to one another, under `inputs`.
    """

    def __init__(self, record: Mapping[str, Any]) -> None:
        own = [entry for entry in record["inputs"] if not entry["public"]]
        folders = [Path(entry["path"]).parent for entry in own if entry["code"]]
        working = record["working_folder"] and Path(record["working_folder"])
        root = None
        for folder in [*folders, *filter(None, [working])]:
            shared = Path(os.path.commonpath([root or folder, folder]))
            root = root if _is_broad(shared) else shared
        if not _is_broad(home := Path(record["folder"])) and (root or home).is_relative_to(home):
            root = home
        names = {entry["public"] for entry in record["inputs"]} - {None}
        self._places = {Path(record["data"], name): f"data/{name}" for name in names}
        self._places |= {root: "inputs"} if root else {}
        parents = dict.fromkeys(_parent(entry["path"]) for entry in own)
        others = [each for each in parents if not (root and each.is_relative_to(root))]
        others.sort(key=lambda each: -len(each.parts))
        self._places |= {each: f"inputs-{number}" for number, each in enumerate(others, 2)}
        self.working_folder = (
            self.of(working) if root and working and working.is_relative_to(root) else "."
        )
        known = {*self._places, *parents, Path(record["data"]), Path.home()}
        self._private = sorted((str(each) for each in known if each.name), key=len, reverse=True)

    def of(self, path: str | Path) -> str:
        """Give a path's place in the archive."""
        folder = next(each for each in self._places if Path(path).is_relative_to(each))
        return str(PurePosixPath(self._places[folder], *Path(path).relative_to(folder).parts))

    def private_paths(self, *further: Path) -> re.Pattern[bytes]:
        """Give a pattern for the user's folders at the start of a full path."""
        names = (re.escape(os.fsencode(name)) for name in [*map(str, further), *self._private])
        return re.compile(rb"(?<![\w.~/-])(?:%b)(?:/|(?![\w.-]))" % b"|".join(names))


def _is_broad(folder: Path) -> bool:
    """Tell whether paths below a folder would show how the machine is laid out, or the user's name."""
    return not folder.name or folder in Path.home().parents


def _parent(path: str) -> Path:
    """Give the folder that holds a path, or all that a glob matches."""
    parts = Path(path).parent.parts
    return Path(
        *(parts if Path(*parts).exists() else takewhile(lambda p: glob.escape(p) == p, parts))
    )


def _described_inputs(
    record: Mapping[str, Any], places: _Places, room: float
) -> list[dict[str, Any]]:
    """Describe each input for `bundle.json`. One is copied whole or not at all."""
    sizes = {
        entry["path"]: sum(Path(name).stat().st_size for name in entry["files"])
        for entry in record["inputs"]
        if not entry["public"] and not entry["path"].endswith(".py")
    }
    left_out = set()
    for path in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[path]) < 0:
            left_out.add(path)
            caution(
                f"{path} is over --max-mb, so the bundle has only its hash. Say where to get it."
            )
    corpus = record["keys"].get("corpus") or []
    corpus = [corpus] if isinstance(corpus, str) else corpus
    return [
        {
            "path": places.of(path := entry["path"]),
            "source": f"gramprobe fetch {entry['public']}"
            if entry["public"]
            else ("the authors" if path in left_out else "this archive"),
            "corpus": any(_is_entry_of(text, path) for text in corpus),
            "named": entry["named"],
            "public": entry["public"],
            "files": {places.of(name): digest for name, digest in entry["files"].items()},
        }
        for entry in record["inputs"]
    ]


def _is_entry_of(text: str, path: str) -> bool:
    """Tell whether a text is this path, perhaps with `hf:` before it or a column or a name after."""
    return f"{text.removeprefix('hf:')}:".startswith(f"{path}:")


def _command(inputs: Sequence[Mapping[str, Any]], working_folder: str) -> str:
    """Give the command line that runs the study again, from the top of the archive."""
    top = PurePosixPath(os.path.relpath(".", working_folder))
    names = sorted({entry["public"] for entry in inputs} - {None})
    steps = [["cd", working_folder]] * (working_folder != ".")
    steps += [["gramprobe", "fetch", *names]] * bool(names)
    steps += [["gramprobe", "study", str(top / EXPERIMENT), "--out", str(top / "again")]]
    return " && ".join(map(shlex.join, steps))


def _copy_inputs(
    recorded: Sequence[Mapping[str, Any]],
    described: Sequence[Mapping[str, Any]],
    places: _Places,
    top: Path,
) -> None:
    """Copy the inputs as they are, and refuse one that holds a path of the user's machine."""
    private = places.private_paths()
    for entry, description in zip(recorded, described, strict=True):
        for name in entry["files"] if description["source"] == "this archive" else ():
            if found := private.search(content := Path(name).read_bytes()):
                line = content.count(b"\n", 0, found.start()) + 1
                raise UserError(
                    f"{name}:{line} holds a path of this machine, {os.fsdecode(found[0])}. Make it "
                    f"relative, as with Path(__file__).parent, or remove it. {_AGAIN}"
                )
            (copy := top / places.of(name)).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    if places.working_folder != ".":  # It may have no input, and an archive keeps only files.
        write_text(top / places.working_folder / ".keep", "")


def _write_experiment(record: Mapping[str, Any], places: _Places, top: Path) -> None:
    """Write the experiment and its recipe with the archive's paths, and no cluster or W&B account."""

    def moved(text: str, start: str) -> str:
        """Give a text that names an input with its place in the archive, as seen from `start`."""
        for path in (entry["path"] for entry in record["inputs"]):
            if _is_entry_of(text, path):
                return text.replace(path, os.path.relpath(places.of(path), start), 1)
        if text.startswith("/") and Path(text).name and os.path.exists(text):  # noqa: PTH110
            raise UserError(
                f"The study's settings name {text}, which it didn't read as an input. Remove that "
                f"setting. {_AGAIN}"
            )
        return text

    keys = {key: value for key, value in record["keys"].items() if key != "cluster"}
    keys = with_texts(keys, lambda text, _: moved(text, "."))
    write_text(top / EXPERIMENT, dump_yaml({"recipe": "recipe.yaml", **keys}))
    recipe = dict(record["recipe"])
    if (recipe.pop("wandb", None) or {}).get("mode") == "disabled":
        recipe["wandb"] = {"mode": "disabled"}
    # A recipe's paths start from the working folder.
    recipe = with_texts(recipe, lambda text, _: moved(text, places.working_folder))
    write_text(top / "recipe.yaml", dump_yaml(recipe))


def _copy_results(
    study: Path, runs: Sequence[str], places: _Places, command: str, into: Path
) -> Results:
    """Copy the tables without the user's folders, and draw the report from the copies."""
    from gramprobe.reporting.page import write_report

    private = places.private_paths(study.resolve())
    of_runs = (Path(run, table) for run in runs for table in _RUN_TABLES)
    for name in [*(Path(str(each)) for each in SEALED), Path(_HISTORY), *of_runs]:
        if (study / name).is_file():
            _copy_table(study / name, into / name, private)
    about = read_results(into / ABOUT)
    write_results(
        into / ABOUT, [r | {"text": command} if r["metric"] == "command" else r for r in about]
    )
    seal(into, SEALED)
    write_report(results := load_results([into]), into)
    return results


def _copy_table(table: Path, copy: Path, private: re.Pattern[bytes]) -> None:
    """Copy a table without the user's folders. A study may have moved since it named an item's file."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    with table.open("rb") as source, copy.open("w", encoding="utf-8", newline="") as target:
        rows = csv.DictReader(private.sub(b"", line).decode() for line in source)
        writer = csv.DictWriter(target, rows.fieldnames or [], lineterminator="\n")
        writer.writeheader()
        for row in rows:
            is_full = Path(row.get("file") or "").is_absolute()
            writer.writerow(row | {"file": Path(row["file"]).name} if is_full else row)


def _readme(command: str, items: Sequence[Mapping[str, str]], results: Results) -> str:
    """Write the page that a reader of the archive opens first."""
    return _README.format(
        command=command,
        inputs="\n".join(f"- `{i['path']}`, from {i['source']}: {i['sha256']}" for i in items)
        or "It read no files.",
        hashes="\n".join(f"- {name}: {digest}" for name, digest in results.details("hash")),
        versions="\n".join(f"- {name} {number}" for name, number in results.details(TRAINED_WITH)),
    )
