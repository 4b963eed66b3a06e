"""What each scope of a file names."""

from collections.abc import Callable, Sequence

from ...domain.code import EVERYTHING, FILE, TYPES, Binding, Facts, Import, Symbol

Entry = Symbol | Import | Binding


class Names:
    """Most questions need a few of a file's names, so a scope's entries are picked only when asked for."""

    def __init__(self, outline: Facts, symbols: Sequence[Symbol], listed_as: Callable[[Symbol], str]) -> None:
        self._definitions = outline.definitions
        self.wildcards = [each for each in outline.imports if each.name == EVERYTHING]
        self._scopes: dict[int, list[Binding]] = {}
        self._entries: dict[tuple[int, str], list[Entry]] = {}
        for symbol in symbols:
            if not (own := symbol.definition).owner:
                self._entries.setdefault((own.scope, listed_as(symbol)), []).append(symbol)
        for brought in outline.imports:
            self._entries.setdefault((brought.scope, brought.alias), []).append(brought)
        for binding in outline.bindings:
            scope = binding.scope
            if "." in binding.name:
                while scope != FILE and self._definitions[scope].kind not in TYPES:
                    scope = self._definitions[scope].scope
                if scope == FILE:
                    continue
            self._scopes.setdefault(scope, []).append(binding)

    def get(self, scope: int, name: str) -> Sequence[Entry]:
        for binding in self._scopes.pop(scope, ()):
            self._entries.setdefault((scope, binding.name.rpartition(".")[2]), []).append(binding)
        return self._entries.get((scope, name), ())
