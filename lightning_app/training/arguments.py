"""From our command line, with its recipes and shortcuts, to LightningCLI's."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from gramprobe.recipes import load_recipes, size_recipe

_SHORTCUTS = {
    "treebank": "data.treebank",
    "encoding": "data.encoding",
    "rule": "data.rule",
    "rate": "data.rate",
    "paradigms": "data.paradigms",
    "pretrained": "model.pretrained",
    "steps": "trainer.max_steps",
    "devices": "trainer.devices",
}


def lightning_arguments(command: str, arguments: list[str]) -> list[str]:
    parser = ArgumentParser(prog=f"gramprobe {command}", add_help=False, allow_abbrev=False)
    parser.add_argument("-c", "--config", action="append", default=[])
    parser.add_argument("--corpus", nargs="+", action="extend")
    parser.add_argument("--json", action="store_true")
    for name in ("recipe", "out", "ckpt_path", *_SHORTCUTS):
        parser.add_argument(f"--{name}")
    ours, rest = parser.parse_known_args(arguments)

    sizes = [size_recipe(ours.recipe)] if ours.recipe else []
    recipes = load_recipes([*ours.config, *sizes], ours.encoding)
    if command != "fit":
        run = _run_folder(recipes, ours.out, ours.ckpt_path)
        if run and (run / "config.yaml").exists():
            # A checkpoint is measured with the model and the data of its own run.
            stored = load_recipes([str(run / "config.yaml")])[0]
            keys = ("name", "seed_everything", "model", "data")
            recipes = [stored, *recipes, {key: stored[key] for key in keys if key in stored}]
            ours.out = ours.out or str(run)
    given = {target: getattr(ours, name) for name, target in _SHORTCUTS.items()}
    given |= {"out": ours.out, "ckpt_path": ours.ckpt_path, "data.tokenizer": ours.pretrained}
    given["data.corpus"] = ours.corpus and json.dumps(ours.corpus, ensure_ascii=False)
    flags = [f"--{key}={value}" for key, value in given.items() if value is not None]
    inline = [f"--config={json.dumps(r, ensure_ascii=False, default=str)}" for r in recipes if r]
    return [command, *inline, *flags, *rest]


def _run_folder(recipes: list[dict[str, Any]], out: str | None, ckpt: str | None) -> Path | None:
    if ckpt and Path(ckpt).resolve().parent.name == "checkpoints":
        return Path(ckpt).resolve().parent.parent
    merged = {key: value for recipe in recipes for key, value in recipe.items()}
    if folder := out or merged.get("out"):
        return Path(folder)
    return Path("runs") / merged["name"] if "name" in merged else None
