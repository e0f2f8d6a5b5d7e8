"""Find the class or the function that YAML names: a shipped one, or a user's own."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from inspect import isfunction
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any
from uuid import uuid4
from zlib import crc32

from gramprobe.errors import UserError

_COMMAND = "GRAMPROBE_COMMAND"
# These may lie beside a user's file, and are no helpers of it.
_NEVER_RELOADED = ("gramprobe", "lightning_app", "callbacks", "modules", "datamodules", "__main__")
# The folders of the users' files that have run, the latest first.
_FOLDERS: list[str] = []
# For each user's file, the command in which it last ran and the module that this made.
_LAST_RUNS: dict[Path, tuple[str | None, ModuleType]] = {}


@contextmanager
def one_command() -> Iterator[None]:
    """Mark a block as one command, along with the processes that it starts.

    Within a command, a user's code is read once and makes each arm's text once.
    """
    if current_command():
        yield
        return
    os.environ[_COMMAND] = uuid4().hex
    try:
        yield
    finally:
        os.environ.pop(_COMMAND, None)  # Another thread's command may have ended first.


def current_command() -> str | None:
    """Give the mark of the command that this process works for, if it has one."""
    return os.environ.get(_COMMAND)


@contextmanager
def running_users_code() -> Iterator[None]:
    """Keep standard output for a command's result, and write no bytecode, which can hide an edit."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.dont_write_bytecode = before


def shipped_names(package: ModuleType) -> list[str]:
    """List the modules of a package of shipped interventions or measures, importing none."""
    return [module.name for module in iter_modules(package.__path__)]


def shipped_class(package: ModuleType, name: str) -> Any:
    """Return the class that is named after such a module: `WordGap` of `word_gap`."""
    return getattr(import_module(f"{package.__name__}.{name}"), name.title().replace("_", ""))


class _Neighbours:
    """Finds the modules beside users' files, once Python has looked everywhere else.

    On `sys.path`, even at its end, they would hide a package that was installed as editable.
    """

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Find a top-level module in the users' folders."""
        return PathFinder.find_spec(name, _FOLDERS) if path is None else None


def located(class_path: str, folder: Path) -> str:
    """Rewrite `mine.Class` or `mine.py:Class` as a full path, if that file is in the folder."""
    module, name = _parts(class_path)
    file = module if module.endswith(".py") else f"{module.replace('.', '/')}.py"
    path = folder / Path(file).expanduser()
    is_own = path.is_file() and not module.startswith("gramprobe.")
    return f"{path.resolve()}:{name}" if is_own else class_path


def find_class(class_path: str) -> Any:
    """Return the class that `FILE.py:Class` or `module.Class` names."""
    home, name = find_object(class_path)
    if not isinstance(getattr(home, name, None), type):
        raise UserError(f"{_parts(located(class_path, Path()))[0]} has no class {name}.")
    return getattr(home, name)


def find_function(path: str) -> Any:
    """Return the function that `FILE.py:name` or `module.name` names."""
    home, name = find_object(path, "function", "name")
    if not callable(getattr(home, name, None)):
        own = [key for key, value in vars(home).items() if isfunction(value)]
        raise UserError(
            f"{_parts(path)[0]} has no function {name}. Its functions: {', '.join(own) or 'none'}."
        )
    return getattr(home, name)


def find_object(path: str, key: str = "class_path", what: str = "Class") -> tuple[ModuleType, str]:
    """Import the file or the module of a path, and give it with the name that the path ends in."""
    module, name = _parts(located(path, Path()))
    if module.endswith(".py") and not Path(module).is_file():
        raise UserError(f"{module}: no such file. Check the {key} {path}.")
    try:
        return _run_file(Path(module)) if module.endswith(".py") else import_module(module), name
    except Exception as error:  # The user's own code may raise anything.
        raise UserError(
            f"Cannot import the {key} {path}: {error!r}. Write it as FILE.py:{what} or "
            f"package.module.{what}."
        ) from error


def _parts(class_path: str) -> tuple[str, str]:
    """Split a class_path into its module or file, and its class."""
    module, _, name = class_path.rpartition(":" if ":" in class_path else ".")
    return module, name


def forget(path: str) -> None:
    """Have the file of `FILE.py:NAME` run again when it is next asked for, and so lose its state."""
    _LAST_RUNS.pop(Path(_parts(located(path, Path()))[0]), None)


def _run_file(file: Path) -> ModuleType:
    """Import a file under a name of its own, so that it hides no package.

    Each command runs it afresh, along with the modules beside it.
    """
    command = current_command()
    if command and file in _LAST_RUNS and _LAST_RUNS[file][0] == command:
        return _LAST_RUNS[file][1]
    _renew_neighbours(file.parent)
    spec = spec_from_file_location(f"gramprobe_user_{crc32(bytes(file)):08x}", file)
    assert spec is not None
    sys.modules[spec.name] = module = module_from_spec(spec)
    with running_users_code():
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    _LAST_RUNS[file] = command, module
    return module


def _renew_neighbours(folder: Path) -> None:
    """Let a file import its neighbours afresh, and not those of another user's folder."""
    _FOLDERS[:] = dict.fromkeys([str(folder), *_FOLDERS])
    for name, module in list(sys.modules.items()):
        package = name.partition(".")[0]
        file = isinstance(module, ModuleType) and vars(module).get("__file__")
        homes = tuple(
            f"{each}{os.sep}{package}{end}" for each in _FOLDERS for end in (".py", os.sep)
        )
        if isinstance(file, str) and file.startswith(homes) and package not in _NEVER_RELOADED:
            del sys.modules[name]
            sys.modules.pop(package, None)  # A folder without an `__init__.py` has no file.
    invalidate_caches()
    if _Neighbours not in sys.meta_path:
        sys.meta_path.append(_Neighbours)


def is_file(value: Any) -> bool:
    """Tell whether a value, which may be any text or none, names a file."""
    try:
        return isinstance(value, str | Path) and Path(value).is_file()
    except (OSError, ValueError):
        return False
