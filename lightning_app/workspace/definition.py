"""The W&B workspace that sets good against broken."""

from collections.abc import Sequence
from typing import Any

import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as workspaces

from gramprobe.reporting.colours import ARM_COLOURS
from lightning_app.workspace.metrics import LAYER, OVERLAP, STEP, probe_metric


def build_workspace(entity: str, project: str, tasks: Sequence[str], group: str | None) -> Any:
    """Runs are grouped by arm, so seeds and the pieces of a resumed run make one line."""

    def by_task(along: str, *metrics: str) -> list[Any]:
        return [_line(task, along, *(probe_metric(m, task) for m in metrics)) for task in tasks]

    sections = {
        "Training": [
            _line("Loss", STEP, "train/loss"),
            _line("Pseudo-perplexity, held out", STEP, "held_out/pppl", log_y=True),
            _line("Agreement and its baseline", STEP, "agreement/accuracy", "agreement/baseline"),
            _line("Tokens a second", STEP, "train/tokens_per_second"),
        ],
        "Fill-mask": [panels.WeavePanelSummaryTable(table_name="fill_mask")],
        "Probe accuracy and the majority baseline": by_task(STEP, "accuracy", "majority"),
        "Selectivity": by_task(STEP, "selectivity"),
        "Accuracy by layer": by_task(LAYER, "layer_accuracy"),
        "Top neurons by layer, with true and shuffled labels": by_task(
            LAYER, "layer_top_size", "layer_control_top_size"
        ),
        "Overlap of top neurons": [panels.MediaBrowser(media_keys=[OVERLAP], num_columns=1)],
    }
    return workspaces.Workspace(
        name=f"gramprobe: {group or 'good against broken'}",
        entity=entity,
        project=project,
        sections=[workspaces.Section(name, some, is_open=True) for name, some in sections.items()],
        settings=workspaces.WorkspaceSettings(x_axis=STEP),
        runset_settings=workspaces.RunsetSettings(
            filters=[workspaces.Metric("Group") == group] if group else "",
            groupby=[workspaces.Config("arm")],
            group_colors=dict(ARM_COLOURS),
        ),
    )


def _line(title: str, along: str, *metrics: str, log_y: bool = False) -> Any:
    return panels.LinePlot(title=title, x=along, y=list(metrics), log_y=log_y)
