"""Build the W&B workspace that compares good with broken. Only --publish sends anything."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import yaml

from gramprobe.errors import UserError
from gramprobe.probing.treebank_tasks import PAPER_TASKS
from gramprobe.results.query import load_results
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.manifest import read_manifest
from lightning_app.training.identity import sibling_group


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", nargs="?", type=Path, help="a study's folder (default: all runs of the project)")
    add("--out", type=Path, help="the folder for workspace.json (default: the study's, or here)")
    add("--project", help="the W&B project (default: the study's, or gramprobe)")
    add("--entity", help="the W&B user or team (default: yours)")
    add("--publish", action="store_true", help="create the workspace, with your W&B key")


def run(options: Namespace) -> dict[str, Any]:
    tasks, tracking = _describe(options.study) if options.study else (list(PAPER_TASKS), {})
    project = options.project or tracking.get("project") or "gramprobe"
    entity = options.entity or tracking.get("entity")

    from lightning_app.workspace.definition import build_workspace

    workspace = build_workspace(entity or "", project, tasks, tracking.get("group"))
    definition = workspace._to_model().spec.model_dump(
        mode="json", by_alias=True, exclude_none=True
    )
    saved = (options.out or options.study or Path()) / "workspace.json"
    write_json(saved, {"format": FORMATS["workspace"], "project": project, "spec": definition})
    offline = sorted((options.study or Path("runs")).glob("**/wandb/offline-run-*"))
    account = ["--project", project, *(["--entity", entity] if entity else [])]
    return {
        "definition": str(saved),
        "panels": sum(len(section.panels) for section in workspace.sections),
        "sync": shlex.join(["wandb", "sync", *account, *map(str, offline)]) if offline else None,
        "url": _publish(workspace) if options.publish else None,
    }


def _describe(study: Path) -> tuple[list[str], dict[str, Any]]:
    runs = sorted(study.glob("seed-*/good"))
    if not runs or not (manifest := read_manifest(runs[0], "run")):
        raise UserError(f"{study} is not a study's folder. Run `gramprobe study` first.")
    tracking = yaml.safe_load((runs[0] / "config.yaml").read_text("utf-8"))["wandb"]
    finished = (study / "results.csv").exists()
    tasks = load_results([study]).probe_tasks if finished else list(PAPER_TASKS)
    return tasks, {**tracking, "group": tracking["group"] or sibling_group(manifest)}


def _publish(workspace: Any) -> str:
    import wandb

    try:
        api = wandb.Api()
        workspace.entity = workspace.entity or api.default_entity
        api.create_project(workspace.project, workspace.entity)
        return str(workspace.save().url)
    except wandb.Error as error:
        raise UserError(
            f"Could not publish to W&B: {error}\nIt needs your key: run `wandb login`, or set "
            "WANDB_API_KEY."
        ) from None


def show(result: dict[str, Any]) -> None:
    print(
        f"Validated a workspace of {result['panels']} panels, and saved it to {result['definition']}"
    )
    if result["url"]:
        print(f"Published: {result['url']}")
    else:
        print("Nothing was sent. To create it: `wandb login`, then this command with --publish.")
    print(f"To send the offline runs: {result['sync'] or 'wandb sync RUN/wandb/offline-run-*'}")
