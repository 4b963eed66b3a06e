"""Works out what a chain means, through scopes, imports and types. It is the same for every language."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...domain.code import (
    CALL,
    EACH,
    FILE,
    FOREIGN,
    ITEM,
    LIST,
    MAP,
    OPAQUE,
    OWN_TYPE,
    RETURNED,
    SELF,
    SUPER,
    TYPES,
    VALUES,
    Binding,
    Import,
    Symbol,
)
from .memo import Memo
from .names import Names
from .rules import BaseRules, family_of, rules_of
from .types import Types
from .values import UNSURE, Holder, Instance, Module, Value

if TYPE_CHECKING:
    from ..graph import Graph

_MOST_REEXPORTS = 16
_ITS_RECEIVER = (SELF, f"{OWN_TYPE}.{CALL}")


class Linker:
    def __init__(self, graph: "Graph") -> None:
        self._graph, self.ask = graph, Memo().ask
        self.types = Types(graph, self)
        self._families: dict[str, BaseRules] = {}
        self._rules: dict[str, BaseRules] = {}
        self._names: dict[str, Names] = {}

    def rules(self, path: str) -> BaseRules:
        if path not in self._rules:
            if (family := family_of(path)) not in self._families:
                self._families[family] = rules_of(family, self._graph)
            self._rules[path] = self._families[family]
        return self._rules[path]

    def names(self, path: str) -> Names:
        if path not in self._names:
            self._names[path] = Names(self._graph.outline(path), self._graph.symbols(path), self.rules(path).listed_as)
        return self._names[path]

    def value(self, path: str, scope: int, chain: str) -> Value:
        return self.ask(OPAQUE, self._value, path, scope, chain)

    def module(self, path: str, spelled: str) -> tuple[str, ...]:
        return self.ask((), self._module, path, spelled)

    def _module(self, path: str, spelled: str) -> tuple[str, ...]:
        return tuple(self.rules(path).module(path, spelled))

    def _value(self, path: str, scope: int, chain: str) -> Value:
        if meant := self.rules(path).meaning(path, scope, chain):
            return meant
        before, _, step = chain.rpartition(".")
        if not before:
            return self._head(path, scope, step)
        value = self.value(path, scope, before)
        if step == CALL and "." in before and isinstance(value, Symbol) and self._gives_its_receiver(value):
            receiver = self.value(path, scope, before.rpartition(".")[0])
            if isinstance(receiver, Instance):
                return Instance(receiver.of)
            if isinstance(receiver, Symbol) and receiver.definition.kind in TYPES:
                return Instance(receiver)
        if step == CALL and value == FOREIGN and self.rules(path).has_untyped_libraries:
            return UNSURE if before[0] != FOREIGN and before.rpartition(".")[2][:1].islower() else FOREIGN
        return self.rules(path).step(value, step) or self.step(value, step)

    def _gives_its_receiver(self, method: Symbol) -> bool:
        if method.definition.gives:
            return method.definition.gives in _ITS_RECEIVER and method.definition.kind not in VALUES
        returned = self.names(method.path).get(method.number, RETURNED)
        return bool(returned) and all(isinstance(each, Binding) and each.value in _ITS_RECEIVER for each in returned)

    def _head(self, path: str, scope: int, name: str) -> Value:
        if name in (OPAQUE, FOREIGN, ""):
            return name or OPAQUE
        rules, symbols = self.rules(path), self._graph.symbols(path)
        if name in (SELF, SUPER, OWN_TYPE):
            kind = self.types.around(path, scope)
            return OPAQUE if not kind else kind if name == OWN_TYPE else Instance(kind, name == SUPER)
        if found := rules.head(path, scope, name):
            return found
        at = scope
        while at != FILE:
            own = symbols[at].definition
            if (at == scope or own.kind not in TYPES) and (found := self.entry(path, at, name)):
                return found
            is_member = own.kind in TYPES or own.owner
            kind = rules.has_implicit_self and is_member and self.types.around(path, at)
            if kind and (found := self.types.member(kind, name)):
                return found
            at = own.scope
        return rules.free(path, name) or self.ask(OPAQUE, self._free, path, name)

    def _free(self, path: str, name: str) -> Value:
        others = (self.entry(other, FILE, name, own_only=True) for other in self.rules(path).neighbours(path, name))
        return self._exported(path, name, {}, 0) or next(filter(None, others), FOREIGN)

    def step(self, value: Value, step: str) -> Value:
        """What is reached through something foreign is foreign."""
        if step in (LIST, MAP):
            return FOREIGN if isinstance(value, Holder) and isinstance(value.item, Holder) else Holder(step, value)
        if isinstance(value, Symbol) and value.definition.kind in VALUES:
            value = self.held(value)
        if isinstance(value, str):
            return value
        if isinstance(value, Holder):
            return _taken(value, step)
        if isinstance(value, Module):
            name = step if step != CALL else self.rules(value.files[0]).default_export
            found = name and self.of_module(value.files, name)
            return OPAQUE if not found else found if step != CALL else self.ask(OPAQUE, self.step, found, CALL)
        if isinstance(value, Instance):
            found = self.types.member(value.of, step, value.is_super) if step not in (CALL, ITEM, EACH) else OPAQUE
            return found or (FOREIGN if self.types.has_foreign_base(value.of) else OPAQUE)
        if value.definition.kind in TYPES or value.definition.kind == "namespace":
            return Instance(value) if step == CALL else value if step == ITEM else self.step(Instance(value), step)
        return self._given(value) if step == CALL else OPAQUE

    def held(self, variable: Symbol) -> Value:
        """What a variable, a constant or a property stands for."""
        return self.ask(OPAQUE, self._held, variable)

    def _held(self, variable: Symbol) -> Value:
        found = self._given(variable)
        return self.held(found) if isinstance(found, Symbol) and found.definition.kind in VALUES else found

    def _given(self, symbol: Symbol) -> Value:
        own = symbol.definition
        if own.gives:
            return self.value(symbol.path, symbol.number if own.gives in _ITS_RECEIVER else own.scope, own.gives)
        return self.entry(symbol.path, symbol.number, RETURNED) or OPAQUE

    def of_module(self, files: Sequence[str], name: str) -> Value | None:
        return self._of_module(files, name, {}, 0)

    def _of_module(self, files: Sequence[str], name: str, seen: dict[tuple[str, str], None], far: int) -> Value | None:
        found = next(filter(None, (self._exported(file, name, seen, far) for file in files)), None)
        inner = (found is None or isinstance(found, str)) and self.rules(files[0]).submodule(files, name)
        if not inner and found is None and not far and (rules := self.rules(files[0])).default_export not in ("", name):
            whole = self._exported(files[0], rules.default_export, {}, 1)  # it may stand for the module
            return whole and self.ask(OPAQUE, self._part, files[0], whole, name)
        return Module(tuple(inner)) if inner else found

    def _part(self, path: str, whole: Value, name: str) -> Value:
        return self.rules(path).step(whole, name) or self.step(whole, name)

    def _exported(self, path: str, name: str, seen: dict[tuple[str, str], None], far: int) -> Value | None:
        """Modules may import each other in a ring, so this is a search of its own, and not a question to the memo."""
        if (path, name) in seen or far > _MOST_REEXPORTS:
            return None
        seen[path, name] = None
        names = self.names(path)
        entries = names.get(FILE, name)
        if entries and isinstance(entries[0], Import):
            return self._imported(path, [each for each in entries if isinstance(each, Import)], seen, far + 1)
        if entries:
            return self.entry(path, FILE, name)
        files = (file for each in names.wildcards for file in self.module(path, each.module))
        offered = (file for file in files if self.rules(file).offers(file, name))
        return next(filter(None, (self._exported(file, name, seen, far + 1) for file in offered)), None)

    def _imported(self, path: str, imports: list[Import], seen: dict[tuple[str, str], None], far: int) -> Value:
        """Of several, such as a fast module and its stand-in, the first that is the project's."""
        found = FOREIGN
        for each in imports:
            if files := self.module(path, each.module):
                found = (self._of_module(files, each.name, seen, far) or OPAQUE) if each.name else Module(files)
                if not isinstance(found, str):
                    break
        return found

    def entry(self, path: str, scope: int, name: str, own_only: bool = False) -> Value | None:
        """What one scope itself names. A definition comes before an import, and that before a variable."""
        if not (entries := self.names(path).get(scope, name)):
            return None
        if isinstance(entries[0], Symbol):
            return self.rules(path).choose([each for each in entries if isinstance(each, Symbol)])
        if isinstance(entries[0], Import) and not own_only:
            return self._imported(path, [each for each in entries if isinstance(each, Import)], {}, 0)
        return self.ask(OPAQUE, self._bound, path, scope, name)

    def _bound(self, path: str, scope: int, name: str) -> Value | None:
        """A variable of several types has none. A field keeps its one known type, whatever else is put in it."""
        bindings = [each for each in self.names(path).get(scope, name) if isinstance(each, Binding)]
        again = [each for each in bindings if f"{each.value}.".startswith(f"{each.name}.")]  # `node = node.next`
        values = {self.value(path, each.scope, each.value) for each in bindings if each not in again}
        if not values:
            return OPAQUE if bindings else None
        if len(values) > 1 and scope != FILE and self._graph.symbols(path)[scope].definition.kind in TYPES:
            values.discard(OPAQUE)
        if len(values) > 1:
            return UNSURE if values == {FOREIGN, UNSURE} else OPAQUE
        found = values.pop()
        for each in again:
            later = found
            for step in each.value.split(".")[each.name.count(".") + 1 :]:
                later = self.step(later, step)
            if later != found:
                return OPAQUE
        return found


def _taken(holder: Holder, step: str) -> Value:
    if holder.shape == CALL:
        return holder.item if step == CALL else FOREIGN
    if step == ITEM or (step == EACH and holder.shape == LIST):
        return holder.item
    if step in ("get", "pop"):
        return Holder(CALL, holder.item)
    return Holder(CALL, Holder(LIST, holder.item)) if step == "values" else FOREIGN
