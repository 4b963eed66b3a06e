"""What identifies a build, and the copy of its code that a supervisor runs from.

Pip may replace the installed files at any moment. A supervisor, its watcher, its launcher and its drivers import
only from one zip file in the data directory, so a live run never sees that.
"""

import contextlib
import io
import marshal
import os
import struct
import sys
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, cache_from_source

from ..domain.errors import Unavailable

# Where copies are kept, and what they hold.
ENGINE, SERVICE = "builds", "service-builds"
_ENGINE = ("domain", "storage", "ports", "knowledge", "actors", "supervisor")
_FOLDERS = {ENGINE: _ENGINE, SERVICE: (*_ENGINE, "workflows", "frontends")}
_PAGE, _PAGE_SOURCE = "frontends/web/static", "frontends/dashboard"
_BUNDLED = "ports/library/bundled"
_ROOT = os.path.dirname(os.path.dirname(__file__))
_KEPT = 5
_MAIN = "import runpy, sys\nrunpy.run_module(sys.argv.pop(1), run_name='__main__')\n"

_Stamped = tuple[tuple[str, tuple[int, ...]], ...]


def own_id(kind: str = ENGINE) -> str:
    """The hash of the engine's installed code. The package's version does not tell builds apart."""
    return _hash_of(_files(kind))


@lru_cache(maxsize=2)  # a launch asks three times, and stamps cost less than contents
def _hash_of(files: _Stamped) -> str:
    digest = sha256()
    for name, _ in files:
        with open(f"{_ROOT}/{name}", "rb", buffering=0) as file:
            digest.update(name.encode() + b"\0" + file.read() + b"\0")
    return digest.hexdigest()[:12]


def id_of(copy: str) -> str:
    return os.path.basename(copy).partition(".")[0]


def path_of(data_dir: str, kind: str = ENGINE) -> str:
    return _path(data_dir, kind, _files(kind))


def stamped_path(data_dir: str) -> tuple[str, str]:
    """With a stamp, by which `is_unchanged` can tell cheaply that this is still the installed build."""
    return _path(data_dir, ENGINE, files := _files(ENGINE)), _stamp(files)


def is_unchanged(stamp: str) -> bool:
    return _stamp(_files(ENGINE)) == stamp


def _path(data_dir: str, kind: str, files: _Stamped) -> str:
    return os.path.join(data_dir, kind, f"{_hash_of(files)}.{sys.implementation.cache_tag}.zip")


def _stamp(files: _Stamped) -> str:
    return sha256(ascii(files).encode()).hexdigest()


def keep(data_dir: str, kind: str = ENGINE) -> str:
    """The path of this build's copy, which is made if need be."""
    try:
        path = path_of(data_dir, kind)
        with contextlib.suppress(FileNotFoundError):
            os.utime(path)
            return path
        data = zipped(contents(kind))
        if own_id(kind) != id_of(path):
            raise OSError("it changed while it was read")
        put(data_dir, path, data)
    except OSError as error:
        raise Unavailable(
            f"Cohorte's code could not be copied to {os.path.join(data_dir, kind)}: {error}.",
            "Check the free space there, let any upgrade of cohorte end, then run `cohorte fleet up --resume`.",
            impact="The run is stored, and idle.",
        ) from None
    return path


def is_whole(copy: str) -> bool:
    from zipfile import BadZipFile, ZipFile

    with contextlib.suppress(BadZipFile, OSError), ZipFile(copy) as archive:
        return archive.testzip() is None
    return False


def _files(kind: str) -> _Stamped:
    found: dict[str, tuple[int, ...]] = {}
    pending = list[str](_FOLDERS[kind])
    for folder in pending:
        for entry in os.scandir(os.path.join(_ROOT, folder)):
            name = f"{folder}/{entry.name}"
            if (
                entry.name.startswith(".") or entry.name == "__pycache__" or name == _PAGE_SOURCE
            ):  # an editor's lock too
                continue
            if entry.is_dir():
                pending.append(name)
            elif name.endswith((".py", ".sql")) or name.startswith((_PAGE, _BUNDLED)):
                seen = entry.stat()
                found[name] = (seen.st_ino, seen.st_ctime_ns, seen.st_size)
    return tuple(sorted(found.items()))


def contents(kind: str = ENGINE) -> dict[str, bytes]:
    """The files of a copy, by their names in it."""
    from ..knowledge.indexing import edition

    files = {
        # As a regular package, `cohorte` hides the installed one.
        "cohorte/__init__.pyc": _bytecode(compile("", "cohorte", "exec")),
        "__main__.pyc": _bytecode(compile(_MAIN, "__main__", "exec")),
        f"cohorte/{edition.NOTE}": edition.of_sources().encode(),
    }
    for name, _ in _files(kind):
        loader = SourceFileLoader(name, source := f"{_ROOT}/{name}")
        if name.endswith(".py"):
            files[f"cohorte/{name}c"] = _cached(loader) or _bytecode(loader.get_code(name))
        else:
            files[f"cohorte/{name}"] = loader.get_data(source)
    return files


def zipped(files: Mapping[str, bytes]) -> bytes:
    from zipfile import ZipFile, ZipInfo

    with ZipFile(memory := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(ZipInfo(name), data)
    return memory.getvalue()


def put(data_dir: str, path: str, data: bytes) -> None:
    """A copy that another command has made meanwhile stays, as a process may be reading it."""
    os.makedirs(folder := os.path.dirname(path), mode=0o700, exist_ok=True)
    _prune(folder, data_dir)
    draft = f"{path}.{os.getpid()}"
    try:
        with open(draft, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if not os.path.exists(path):
            os.replace(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)


def _cached(loader: SourceFileLoader) -> bytes | None:
    """Python's own compiled file, if it is of today's source."""
    with contextlib.suppress(OSError):
        data, source = loader.get_data(cache_from_source(loader.path)), os.stat(loader.path)
        if data.startswith(MAGIC_NUMBER + struct.pack("<III", 0, int(source.st_mtime) % 2**32, source.st_size)):
            return data
    return None


def _bytecode(code: object) -> bytes:
    return MAGIC_NUMBER + bytes(12) + marshal.dumps(code)  # pyright: ignore[reportArgumentType]


def _prune(folder: str, data_dir: str) -> None:
    """The latest few stay, since the agents of a dead supervisor may still run from one."""
    with contextlib.suppress(FileNotFoundError):
        if old := sorted(os.scandir(folder), key=lambda entry: entry.stat().st_mtime)[:-_KEPT]:
            from .sharing import users

            for entry in () if users(data_dir) else old:
                os.unlink(entry)
