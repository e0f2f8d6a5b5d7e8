"""Where a run goes on from."""

import zipfile
from pathlib import Path

from gramprobe.messages import announce
from gramprobe.models.checkpoint_files import checkpoints_in
from gramprobe.storage.atomic import remove_abandoned


def last_whole_checkpoint(run: Path) -> tuple[int, Path] | tuple[None, None]:
    """Give the step and file of the last undamaged checkpoint after step 0, if there is one.

    A damaged one is written again when its step comes.
    """
    for step, file in reversed(checkpoints_in(run, rolling=True).items()):
        if step and _is_whole(file):
            return step, file
        if step:
            announce(f"{file} is damaged, so the run continues from before it.")
    return None, None


def _is_whole(checkpoint: Path) -> bool:
    """Tell whether a checkpoint matches its own checksums."""
    # `torch.load` never looks at the checksums that the file holds.
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, EOFError, ValueError, NotImplementedError):
        return False


def remove_unfinished_files(run: Path) -> None:
    """Remove what a kill in mid-write left. Only the holder of the folder's lock may call this."""
    for folder in (run, run / "checkpoints"):
        remove_abandoned(folder)
