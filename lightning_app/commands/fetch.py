"""List the public data sets, or download some of them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gramprobe.downloads.catalogue import CATALOGUE
from gramprobe.downloads.folder import data_folder, installed
from gramprobe.errors import UserError
from gramprobe.messages import announce
from lightning_app.output import print_table


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the data sets to download (default: list them)")
    add("--out", type=Path, help="the data folder (default: $GRAMPROBE_DATA, or else data)")
    add("--mirror", metavar="URL", help="take each file from URL/NAME/FILE instead")


def run(options: Namespace) -> dict[str, Any]:
    folder = options.out or data_folder()
    if unknown := [name for name in options.names if name not in CATALOGUE]:
        raise UserError(f"Unknown data set {unknown[0]!r}. Choose from {', '.join(CATALOGUE)}.")
    for name in options.names:
        if not installed(name, folder):
            from gramprobe.downloads.download import download

            announce(f"Fetching {name}. Licence: {CATALOGUE[name].licence}")
            download(name, CATALOGUE[name], folder, options.mirror)
    described = [
        {
            "name": name,
            "present": installed(name, folder),
            "content": s.content,
            "licence": s.licence,
        }
        for name, s in CATALOGUE.items()
        if name in (options.names or CATALOGUE)
    ]
    return {"folder": str(folder), "data_sets": described}


def show(result: dict[str, Any]) -> None:
    print_table(
        f"Public data in {result['folder']}",
        ("name", "present", "content", "licence and credit"),
        (
            (s["name"], "yes" if s["present"] else "no", s["content"], s["licence"])
            for s in result["data_sets"]
        ),
    )
