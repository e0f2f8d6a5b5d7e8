"""`gp.dashboard`."""

from dataclasses import dataclass
from pathlib import Path

from gramprobe.api.jobs import carry_out
from gramprobe.api.public import public
from gramprobe.results.result import Result


@dataclass(frozen=True)
class WorkspaceOrder:
    """The job of `dashboard`."""

    study: Path | None
    out: Path | None
    project: str | None
    entity: str | None
    publish: bool


@public
def dashboard(
    study: str | Path | None = None,
    *,
    out: str | Path | None = None,
    project: str | None = None,
    entity: str | None = None,
    publish: bool = False,
) -> Result:
    """Build the W&B workspace that compares good with broken. The items are its panels.

    Args:
        study: A study's folder. With none, the workspace shows all the project's runs.
        out: The folder for `workspace.json`. With none, the study's, or the working folder.
        project: The W&B project. With none, the study's, or `gramprobe`.
        entity: The W&B user or team. With none, yours.
        publish: Create the workspace, with your W&B key. Nothing else sends anything.

    Example:
        >>> gp.dashboard(out="workspace").details["url"] is None
        True
    """
    folder, place = (Path(path).expanduser() if path else None for path in (study, out))
    return carry_out("dashboard", WorkspaceOrder(folder, place, project, entity, publish))
