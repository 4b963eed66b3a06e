"""C# and VB.NET. A name is found through namespaces, in the projects that the file's own refers to."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ....domain.code import EVERYTHING, FILE, ROOT, TYPES, Binding, Import, Symbol
from ..nominal.msbuild import Projects
from ..nominal.rules import NominalRules
from ..nominal.values import Meaning, Outside

_EVERYWHERE = "global::"
_BUILTIN = """AddRange Any AppendLine ConfigureAwait DisposeAsync FirstOrDefault GetAwaiter GetEnumerator GetHashCode
GetType Invoke SaveChangesAsync Select ToListAsync TryGetValue TryParse Where WriteLine"""


class Rules(NominalRules):
    builtin_methods = frozenset(_BUILTIN.split())

    @cached_property
    def _projects(self) -> Projects:
        return Projects(self.graph)

    def beyond(self, path: str, scope: int, name: str) -> Iterator[Sequence[Symbol]]:
        if alias := self._alias(path, name):
            yield self.index.declared(path, self._spellings(path, scope, alias.module), alias.name)
        elif named := self.index.defining(path, name):
            for holders in self._namespaces(path, scope):
                yield self.index.declared(path, holders, name)
            yield self._of_classes(path, scope, [each for each in named if self._is_in_a_module(each)])

    def qualified(self, path: str, scope: int, holder: str, name: str) -> Sequence[Symbol]:
        first, dot, rest = holder.partition(".")
        if first == ROOT or (first.lower() == "global" and self.ignores_case(path)):
            return self.index.declared(path, [rest], name)
        if alias := self._alias(path, first):
            holder = f"{alias.module}.{alias.name}{dot}{rest}".lstrip(".")
        return self.index.declared(path, self._spellings(path, scope, holder), name)

    def extensions(self, path: str, scope: int, name: str) -> Iterable[Symbol]:
        return self._of_classes(
            path, scope, [each for each in self.index.defining(path, name) if each.definition.receiver]
        )

    def _of_classes(self, path: str, scope: int, members: Sequence[Symbol]) -> Sequence[Symbol]:
        """Those whose class is in scope."""
        holders = {each.lower() for tier in self._namespaces(path, scope) for each in tier} if members else ()
        named = ((each, self.index.holder_name(each).lower()) for each in members)
        found = (each for each, holder in named if holder in holders or holder.rpartition(".")[0] in holders)
        return self.index.nearest(path, [each for each in found if each.path == path or not each.definition.is_private])

    def _is_in_a_module(self, member: Symbol) -> bool:
        holder = self.index.outer(member)
        return bool(
            holder and self.ignores_case(holder.path) and "module" in holder.definition.signature.lower().split()
        )

    def _enclosing(self, path: str, scope: int) -> list[str]:
        inner = next((each for each in self.scopes.around(path, scope) if each.definition.kind == "namespace"), None)
        steps = ".".join(filter(None, (self.package(path), inner and inner.qualified))).split(".")
        return list(dict.fromkeys(".".join(steps[:length]) for length in range(len(steps), -1, -1)))

    def _spellings(self, path: str, scope: int, dotted: str) -> list[str]:
        """The full names that it may have."""
        return [f"{each}.{dotted}".strip(".") for each in self._enclosing(path, scope)]

    def _namespaces(self, path: str, scope: int) -> list[list[str]]:
        used = [each for each in self._imports(path) if each.name == EVERYTHING]
        is_relative = bool(self.package(path))
        wholes = [
            whole
            for each in used
            for whole in (
                self._spellings(path, scope, each.module) if is_relative or each.scope != FILE else [each.module]
            )
        ]
        return [*([each] for each in self._enclosing(path, scope)), wholes]

    def _alias(self, path: str, name: str) -> Import | None:
        fold = str.lower if self.ignores_case(path) else str
        return next((each for each in self._imports(path) if each.alias and fold(each.alias) == fold(name)), None)

    def _imports(self, path: str) -> list[Import]:
        own = [each for each in self.graph.outline(path).imports if not each.module.startswith(_EVERYWHERE)]
        project = self._projects.of(path)
        listed = [Import(each, EVERYTHING, "", FILE, 0) for each in project.imports]
        return own + listed + self._global_imports.get(project.path, [])

    @cached_property
    def _global_imports(self) -> dict[str, list[Import]]:
        """By project."""
        found: dict[str, list[Import]] = {}
        for path in self.graph.mentioning("imports", _EVERYWHERE):
            everywhere = (each for each in self.graph.outline(path).imports if each.module.startswith(_EVERYWHERE))
            own = [each._replace(module=each.module.removeprefix(_EVERYWHERE)) for each in everywhere]
            found.setdefault(self._projects.of(path).path, []).extend(own)
        return found

    def package(self, path: str) -> str:
        return self._projects.of(path).root_namespace if self.ignores_case(path) else super().package(path)

    def visible(self, asker: str, symbols: Sequence[Symbol]) -> Sequence[Symbol]:
        """A reference may also be made in a file that is not read, so one that is missing only ranks lower."""
        referred = [each for each in symbols if self._projects.refers(asker, each.path)]
        return referred or [each for each in symbols if "." in self.index.holder_name(each)]

    def parts(self, kind: Symbol) -> Sequence[Symbol]:
        return self.graph.edges.linker.ask((kind,), self._parts, kind)

    def _parts(self, kind: Symbol) -> Sequence[Symbol]:
        def place(symbol: Symbol) -> tuple[str, str]:
            return self.index.holder_name(symbol), self._projects.of(symbol.path).path

        named = (each for each in self.index.defining(kind.path, kind.definition.name) if each.definition.kind in TYPES)
        found = [each for each in named if place(each) == place(kind)]
        if not any(map(_is_partial, found)):
            found = [each for each in found if each == kind or _type_parameters(each) != _type_parameters(kind)]
        return sorted(found, key=lambda each: (_type_parameters(each), len(each.path))) or [kind]

    def whole(self, part: Symbol) -> Symbol:
        return self.parts(part)[0]

    def has_twins(self, kind: Symbol) -> bool:
        return len(set(map(_type_parameters, self.parts(kind)))) > 1

    def opens(self, asker: str, private: Symbol, is_its_own: bool) -> bool:
        return is_its_own or private.path == asker

    def ignores_case(self, path: str) -> bool:
        return path.lower().endswith(".vb")

    def spellings(self, symbol: Symbol) -> Iterable[str]:
        name = symbol.definition.name
        paths = filter(self.ignores_case, self.graph.mentioning("calls", name))
        return sorted(
            {call.name for path in paths for call in self.graph.calls(path) if call.name.lower() == name.lower()}
        )

    def hides_methods(self, path: str, variable: Binding) -> bool:
        return self.ignores_case(path) or super().hides_methods(path, variable)

    def can_call(self, path: str, symbol: Symbol) -> bool:
        return symbol.definition.kind not in TYPES

    def called_value(self, symbol: Symbol, held: Meaning) -> Meaning:
        """VB indexes with the brackets of a call."""
        return held.item if isinstance(held, Outside) else super().called_value(symbol, held)


def _is_partial(kind: Symbol) -> bool:
    return "partial" in kind.definition.signature.lower().split()


def _type_parameters(kind: Symbol) -> int:
    rest = kind.definition.signature.partition(f" {kind.definition.name}")[2]
    is_generic = rest.lower().startswith(("<", "(of "))
    return rest.replace(")", ">").partition(">")[0].count(",") + 1 if is_generic else 0
