"""An interpreter that loads a supervisor while the command that will need it reads the plan.

It is run as a script, and is told two things, a line each: the build's copy, and then to go ahead. If the command ends
first, so does this process, having touched nothing. If this one ends with no word, the command starts another itself.
"""

import gc
import json
import marshal
import os
import sys
import zipimport
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_LIBRARIES = ("trio", "apsw", "psutil", "logging", "hashlib", "pathlib", "dataclasses")
_BYTECODE_HEADER = 16


class _Unwritten:
    """Imports from a copy that is still in memory, as if from the file that it will be."""

    def __init__(self, archive: str, files: dict[str, bytes]) -> None:
        self.archive, self._files = archive, files

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        is_package = f"{stem}/__init__.pyc" in self._files
        if (entry := f"{stem}/__init__.pyc" if is_package else f"{stem}.pyc") not in self._files:
            return None
        loader: Any = self
        spec = ModuleSpec(name, loader, origin=f"{self.archive}/{entry}", loader_state=entry)
        spec.has_location = True
        spec.submodule_search_locations = [f"{self.archive}/{stem}"] if is_package else None
        return spec

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        exec(marshal.loads(self._files[module.__spec__.loader_state][_BYTECODE_HEADER:]), vars(module))

    def get_data(self, path: str) -> bytes:
        held = self._files.get(path.removeprefix(f"{self.archive}/"))
        return zipimport.zipimporter(self.archive).get_data(path) if held is None else held


def main(module: str, root: str, common_dir: str, data_dir: str) -> int:
    gc.disable()
    for name in _LIBRARIES:
        import_module(name)
    copy, stamp = _told()
    sys.path.insert(0, copy)
    write = None if os.path.exists(copy) else _load_from_memory(copy, stamp, data_dir)
    if not write:
        zipimport.zipimporter(copy)  # raises if it is damaged, or Python would go on to the installed code
    supervisor = import_module(module)
    import_module("cohorte.supervisor.service")
    supervisor.command_shapes()

    wanted, folder, log = _told()
    if wanted != copy:
        return 0
    if write:
        write()
    os.utime(copy)
    for stream, path, flags in ((0, os.devnull, os.O_RDONLY), (2, log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)):
        os.dup2(opened := os.open(path, flags, 0o666), stream)
        os.close(opened)
    os.chdir(folder)
    return supervisor.main(root, common_dir, data_dir)


def _told() -> Any:
    return json.loads(line) if (line := sys.stdin.buffer.readline()) else os._exit(0)


def _load_from_memory(copy: str, stamp: str, data_dir: str) -> Callable[[], None]:
    """Makes imports find the build that is installed. Returns what writes its copy, and makes them find that."""
    builds = import_module("cohorte.supervisor.builds")
    files = builds.contents()
    zipped = [builds.zipped(files)]
    if not builds.is_unchanged(stamp):  # cohorte is being upgraded
        os._exit(0)
    for name in [name for name in sys.modules if name.partition(".")[0] == "cohorte"]:
        del sys.modules[name]
    sys.meta_path.insert(0, finder := _Unwritten(copy, files))

    def write() -> None:
        sys.meta_path.remove(finder)
        sys.path_importer_cache.pop(copy, None)
        files.clear()
        builds.put(data_dir, copy, zipped.pop())

    return write


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
