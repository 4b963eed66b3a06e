"""What .NET's project files say about names. They are searched as text, so a broken one still gives what it has."""

import posixpath
import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ...graph import Graph

_ROOT = re.compile(r"<RootNamespace>\s*([\w.]*)\s*<|<RootNamespace\s*/>")
_IMPORT = re.compile(r'<(?:Using|Import)\s+Include="([\w.]+)"(?!\s+Alias)')
_REFERENCE = re.compile(r'<ProjectReference\s+Include="([^"]+)"')
# What the SDKs import by themselves, where projects are used to putting their extension methods.
_IMPLICIT = (
    *("System", "System.Collections.Generic", "System.IO", "System.Linq", "System.Net.Http", "System.Threading.Tasks"),
    *(f"Microsoft.AspNetCore.{each}" for each in ("Builder", "Hosting", "Http", "Routing")),
    *(f"Microsoft.Extensions.{each}" for each in ("Configuration", "DependencyInjection", "Hosting", "Logging")),
)


class Project(NamedTuple):
    path: str = ""  # empty for the files that no project holds
    root_namespace: str = ""  # in VB, it is put before all others
    imports: tuple[str, ...] = ()
    references: tuple[str, ...] = ()


class Projects:
    def __init__(self, graph: "Graph") -> None:
        self._graph = graph
        self._files = {
            posixpath.dirname(each): each for each in sorted(graph.files) if each.endswith((".csproj", ".vbproj"))
        }
        self._in, self._reach = cache(self._read), cache(self._follow)

    def of(self, path: str) -> Project:
        return self._in(posixpath.dirname(path))

    def refers(self, asker: str, path: str) -> bool:
        own, other = self.of(asker).path, self.of(path).path
        return not own or not other or other in self._reach(own)

    def _read(self, folder: str) -> Project:
        while folder and folder not in self._files:
            folder = posixpath.dirname(folder)
        if not (path := self._files.get(folder)):
            return Project()
        text = self._graph.source(path)
        root = (found[1] or "") if (found := _ROOT.search(text)) else posixpath.basename(path).rpartition(".")[0]
        references = (posixpath.join(folder, each.replace("\\", "/")) for each in _REFERENCE.findall(text))
        return Project(path, root, (*_IMPORT.findall(text), *_IMPLICIT), tuple(map(posixpath.normpath, references)))

    def _follow(self, project: str) -> set[str]:
        found = [project]
        for each in found:
            found += {self.of(one).path for one in self.of(each).references if one in self._graph.files}.difference(
                found
            )
        return set(found)
