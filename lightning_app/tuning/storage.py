"""Where a search keeps its trials."""

from pathlib import Path

from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

from gramprobe.errors import UserError

JOURNAL = "optuna.journal"
_DATABASE = "optuna.db"


def folder_storage(out: Path) -> JournalStorage | str:
    """Give the folder's journal, which suits many processes, or the SQLite file of an older search."""
    if (out / _DATABASE).exists():
        return f"sqlite:///{(out / _DATABASE).resolve()}"
    journal = (out / JOURNAL).resolve()
    lock = JournalFileOpenLock(str(journal))  # The default one needs a privilege on Windows.
    lock.acquire()
    try:
        _drop_unfinished_line(journal)
    finally:
        lock.release()
    try:
        return JournalStorage(JournalFileBackend(str(journal), lock))
    except (ValueError, KeyError) as error:
        raise UserError(
            f"{journal} is damaged ({error}). Restore it, or give another --out."
        ) from None


def _drop_unfinished_line(journal: Path) -> None:
    """Remove what a kill or a full disk left of a last line, which would spoil the next one."""
    with journal.open("a+b") as file:
        file.seek(0)
        if (whole := file.read().rfind(b"\n") + 1) < file.tell():
            file.truncate(whole)
