"""Find a class that a user names, in a file of their own or in an installed package."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

from gramprobe.errors import UserError


def located(class_path: str, folder: Path) -> str:
    """Rewrite `mine.Class` or `mine.py:Class` as a full path, if that file is in the folder."""
    module, name = _parts(class_path)
    file = module if module.endswith(".py") else f"{module.replace('.', '/')}.py"
    path = folder / Path(file).expanduser()
    is_own = path.is_file() and not module.startswith("gramprobe.")
    return f"{path.resolve()}:{name}" if is_own else class_path


def find_class(class_path: str) -> Any:
    """Return the class that `FILE.py:Class` or `module.Class` names."""
    module, name = _parts(located(class_path, Path()))
    if module.endswith(".py") and not Path(module).is_file():
        raise UserError(f"{module}: no such file. Check the class_path {class_path}.")
    try:
        home = _run_file(Path(module)) if module.endswith(".py") else import_module(module)
    except Exception as error:  # The user's own code may raise anything.
        raise UserError(
            f"Cannot import the class_path {class_path}: {error!r}. Write it as FILE.py:Class or "
            "package.module.Class."
        ) from error
    if not isinstance(getattr(home, name, None), type):
        raise UserError(f"{module} has no class {name}.")
    return getattr(home, name)


def _parts(class_path: str) -> tuple[str, str]:
    """Split a class_path into its module or file, and its class."""
    module, _, name = class_path.rpartition(":" if ":" in class_path else ".")
    return module, name


def _run_file(file: Path) -> ModuleType:
    """Import a file under a name of its own, so that it hides no package and is read when edited."""
    source = file.read_bytes()
    name = f"gramprobe_user_{crc32(bytes(file) + source):08x}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, file)
        assert spec is not None
        sys.modules[name] = module = module_from_spec(spec)
        try:
            exec(compile(source, file, "exec"), vars(module))  # Stale bytecode could hide an edit.
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
