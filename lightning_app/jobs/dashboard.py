"""The job of `dashboard`."""

import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import yaml

from gramprobe.api.dashboard import WorkspaceOrder
from gramprobe.errors import UserError
from gramprobe.probing.treebank_tasks import PAPER_TASKS
from gramprobe.results.query import Results, load_results
from gramprobe.results.result import Result
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.manifest import read_manifest, sole_writer
from lightning_app.training.identity import sibling_group


def run(order: WorkspaceOrder) -> Result:
    """Build the workspace and save its definition. Publish it only if the order says so."""
    tasks, logged, tracking = _describe(order.study) if order.study else (PAPER_TASKS, None, {})
    project = order.project or tracking.get("project") or "gramprobe"
    entity = order.entity or tracking.get("entity")

    from lightning_app.workspace.definition import build_workspace

    workspace = build_workspace(entity or "", project, tasks, logged, tracking.get("group"))
    definition = workspace._to_model().spec.model_dump(
        mode="json", by_alias=True, exclude_none=True
    )
    saved = (order.out or order.study or Path()) / "workspace.json"
    with (
        sole_writer(order.out) if order.out else nullcontext()
    ):  # A study may be watched as it runs.
        write_json(saved, {"format": FORMATS["workspace"], "project": project, "spec": definition})
    offline = sorted((order.study or Path("runs")).glob("**/wandb/offline-run-*"))
    account = ["--project", project, *(["--entity", entity] if entity else [])]
    panels = [
        {"task": section.name, "item": number, "text": getattr(panel, "title", None)}
        for section in workspace.sections
        for number, panel in enumerate(section.panels, 1)
    ]
    details = {
        "definition": str(saved),
        "panels": len(panels),
        "sync": shlex.join(["wandb", "sync", *account, *map(str, offline)]) if offline else None,
        "url": _publish(workspace) if order.publish else None,
    }
    return Result([], panels, details)


def _describe(study: Path) -> tuple[Any, Results | None, dict[str, Any]]:
    """Give a study's probing tasks, what its good run has logged, and its W&B settings."""
    runs = sorted(study.glob("seed-*/good"))
    if not runs or not (manifest := read_manifest(runs[0], "run")):
        raise UserError(f"{study} is not a study's folder. Run `gramprobe study` first.")
    tracking = yaml.safe_load((runs[0] / "config.yaml").read_text("utf-8"))["wandb"]
    finished = (study / "results.csv").exists()
    tasks = load_results([study]).probe_tasks if finished else PAPER_TASKS
    logged = load_results(runs[:1]) if (runs[0] / "results.csv").exists() else None
    return tasks, logged, {**tracking, "group": tracking["group"] or sibling_group(manifest)}


def _publish(workspace: Any) -> str:
    """Create the workspace at W&B, and return its address."""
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
