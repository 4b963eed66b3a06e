"""Python's modules."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cached_property
from sys import stdlib_module_names

from ....domain.code import EXPORTED, FILE, OPAQUE, Binding, Symbol
from ..rules import BaseRules

_PACKAGE = ("__init__.py", "__init__.pyi")
_BUILTIN = """acquire add_argument add_done_callback appendleft cancel commit connect critical cursor debug deleter
difference discard exception execute fetchall fetchone fileno getter getvalue groupdict groups hex info intersection
is_dir is_file is_set isatty isdigit isoformat lstrip mkdir partition popitem popleft read_bytes read_text readinto
readlines recv release result rfind rollback rpartition rsplit rstrip seek sendall setter settimeout splitlines
strftime sub tell title total_seconds translate truncate union unlink warning write_bytes write_text writelines"""


class Rules(BaseRules):
    builtin_methods = frozenset(_BUILTIN.split())
    has_untyped_libraries = True

    def module(self, importer: str, spelled: str) -> Sequence[str]:
        """A folder with no `__init__.py` stands as the name that this file would have."""
        name = spelled.lstrip(".")
        folders, up = importer.split("/")[:-1], len(spelled) - len(name)
        stem = name.replace(".", "/")
        if up:
            stem = "/".join(filter(None, (*folders[: len(folders) - up + 1], stem)))
            return (self._at(stem) or self._folder(stem)) if up <= len(folders) + 1 else ()
        above = ("/".join(folders[:depth]) + "/" for depth in range(len(folders), 0, -1))
        roots = [*(each for each in above if f"{each}__init__.py" not in self.graph.files), "", "src/"]
        is_standard = (top := name.partition(".")[0]) in stdlib_module_names
        if is_standard:  # `app/core/email.py` is not what `import email` means, unless this is the standard library
            roots = [each for each in roots if not each or f"{each}os.py" in self.graph.files]
        found = next(filter(None, (self._at(root + stem) for root in roots)), ())
        if found or is_standard:
            return found
        if found := self._moved(name):
            return found
        elsewhere = [files for root in self._roots.get(top, ()) if (files := self._at(root + stem))]
        if elsewhere:
            return max(elsewhere, key=lambda files: len(posixpath.commonprefix([files[0], importer])))
        return next(filter(None, (self._folder(root + stem) for root in roots)), ())

    def _moved(self, name: str) -> Sequence[str]:
        """In a package that setuptools installs from a folder of another name."""
        for package, folder in self._package_folders:
            if f"{name}.".startswith(f"{package}."):
                return self._at(posixpath.normpath(folder + name.removeprefix(package).replace(".", "/")))
        return ()

    @cached_property
    def _package_folders(self) -> list[tuple[str, str]]:
        """The longest names first."""
        text = self.graph.source("pyproject.toml") if "pyproject.toml" in self.graph.files else ""
        if "package-dir" not in text:
            return []
        import tomllib

        try:
            said = tomllib.loads(text)["tool"]["setuptools"]["package-dir"].items()
        except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
            return []
        return sorted(((package, folder) for package, folder in said if isinstance(folder, str)), reverse=True)

    def submodule(self, files: Sequence[str], name: str) -> Sequence[str]:
        folder, file = posixpath.split(files[0])
        stem = posixpath.join(folder, name)
        return (self._at(stem) or self._folder(stem)) if file in _PACKAGE else ()

    def _at(self, stem: str) -> Sequence[str]:
        paths = (posixpath.join(stem, _PACKAGE[0]), f"{stem}.py", posixpath.join(stem, _PACKAGE[1]), f"{stem}.pyi")
        return [path for path in paths if path in self.graph.files][:1]

    def _folder(self, stem: str) -> Sequence[str]:
        return [posixpath.join(stem, _PACKAGE[0])] if stem in self._folders else ()

    @cached_property
    def _folders(self) -> set[str]:
        found = {path.rpartition("/")[0] for path in self.graph.files if path.endswith(".py")}
        for folder in list(found):
            while folder and (folder := folder.rpartition("/")[0]) not in found:
                found.add(folder)
        return found

    @cached_property
    def _roots(self) -> dict[str, list[str]]:
        """For each top package in a repository of several projects: the folders that hold one of that name."""
        found: dict[str, list[str]] = {}
        for folder in sorted(self._folders):
            above, _, name = folder.rpartition("/")
            root, files = f"{above}/", self.graph.files
            is_project = root.endswith(("/src/", "/lib/")) or root == "lib/"
            is_project = is_project or any(root + each in files for each in ("pyproject.toml", "setup.py", "manage.py"))
            if is_project and root + _PACKAGE[0] not in files:
                found.setdefault(name, []).append(root)
        return found

    def offers(self, path: str, name: str) -> bool:
        entries = self.graph.edges.linker.names(path).get(FILE, EXPORTED)
        lists = [each.value for each in entries if isinstance(each, Binding)]
        return any(name in each.split(".") for each in lists) or (name[0] != "_" and (not lists or OPAQUE in lists))

    def may_import(self, path: str) -> Iterable[str]:
        folder, file = posixpath.split(path)
        if file not in _PACKAGE:
            return self.graph.mentioning("imports", file.partition(".")[0])
        inside = [each for each in self.graph.files if each.startswith(folder)]
        return self.graph.mentioning("imports", posixpath.basename(folder)) + inside

    def choose(self, namesakes: Sequence[Symbol]) -> Symbol:
        """The last definition stands. Of a property's, the first is the one that reads it."""
        return super().choose(namesakes if namesakes[0].definition.kind == "property" else namesakes[::-1])

    def constructor(self, kind: Symbol) -> Symbol | None:
        entries = self.graph.edges.linker.names(kind.path).get(kind.number, "__init__")
        return self.choose(made) if (made := [each for each in entries if isinstance(each, Symbol)]) else None

    def is_builtin(self, method: str) -> bool:
        return method.endswith("__") or super().is_builtin(method)
