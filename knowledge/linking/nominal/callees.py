"""What a call reaches."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ....domain.code import CALLABLES, FOREIGN, OPAQUE, SELF, TYPES, VALUES, WITHIN, Binding, Call, Symbol, last_step
from ..guessing import Guesser
from ..values import UNSURE, Instance
from .meanings import named_type
from .overloads import EXACTLY, MAYBE, NO, Overloads
from .scopes import Tier
from .values import Meaning, Outside, Reached, takes_anything

if TYPE_CHECKING:
    from .rules import NominalRules

_NOTHING = Reached(())


class Callees:
    def __init__(self, rules: "NominalRules") -> None:
        self._rules, self._scopes, self._meanings = rules, rules.scopes, rules.meanings
        self._overloads, self._guesser = Overloads(rules), Guesser(rules.graph, rules.graph.edges)
        self._types = rules.graph.edges.linker.types

    def link(self, path: str, call: Call) -> list[tuple[Symbol, bool]]:
        symbols, is_guess, _ = self.reached(path, call)
        if not symbols:
            return [(each, True) for each in self._guessed(path, call)]
        if symbols[0].definition.kind in TYPES:
            return self._construction(path, call, self._rules.whole(symbols[0]), is_guess)
        return [(each, is_guess or len(symbols) > 1) for each in symbols]

    def reached(self, path: str, call: Call) -> Reached:
        if dotted := named_type(call.callee):
            kind = self._scopes.kind(path, call.scope, dotted)
            is_known = isinstance(kind, Symbol) and not self._scopes.type_variable(path, call.scope, dotted)
            return Reached((kind,)) if is_known and isinstance(kind, Symbol) else _NOTHING
        before = call.callee.rpartition(".")[0]
        holder = self._meanings.value(path, call.scope, before) if before else OPAQUE
        if not before or last_step(before) == WITHIN:
            found = self._bare(path, call, holder)
            may_be_hidden = before and not isinstance(holder, Instance)
            is_doubtful = may_be_hidden and any(each.definition.kind == "method" for each in found.symbols)
            return found._replace(is_guess=True) if is_doubtful else found
        if holder == FOREIGN:
            members = self._rules.qualified(path, call.scope, before, call.name)
        else:
            members = self._scopes.members(path, holder, call.name)
        if found := self._pick(path, call, members) or self._accessed(path, call, holder):
            return Reached(found)
        return self._extending(path, call, [holder], self._rules.extensions(path, call.scope, call.name))

    def _bare(self, path: str, call: Call, within: Meaning) -> Reached:
        for tier in self._scopes.tiers(path, call.scope, call.name, within):
            if any(self._rules.hides_methods(path, each) for each in tier if isinstance(each, Binding)):
                break
            symbols = [each for each in tier if isinstance(each, Symbol)]
            if self._rules.has_implied_receivers(path) and any(each.definition.receiver for each in symbols):
                around = (
                    self._meanings.value(path, each.number, SELF) for each in self._scopes.around(path, call.scope)
                )
                receivers = [each for each in dict.fromkeys((within, *around)) if each != OPAQUE]
                plain = [each for each in symbols if not each.definition.receiver]
                extended = self._extending(path, call, receivers or [OPAQUE], symbols)
                if extended.symbols and not (extended.is_guess and self._pick(path, call, plain)):
                    return extended
                symbols = plain
            if found := self._pick(path, call, symbols):
                return Reached(found, self._may_be_inherited(path, call, found[0]))
        return _NOTHING

    def _may_be_inherited(self, path: str, call: Call, found: Symbol) -> bool:
        """Whether a foreign base of the innermost type is as likely to have the name as what lies further out."""
        kind = self._types.around(path, call.scope) if self._rules.is_builtin(call.name) else None
        if kind is None or found.definition.kind not in CALLABLES or not self._scopes.is_open(kind):
            return False
        return found.definition.scope != call.scope and self._types.holder(found) not in self._types.lineage(kind)

    def _pick(self, path: str, call: Call, tier: Tier) -> tuple[Symbol, ...]:
        """A method, or else a type, or else a value that can be called."""
        symbols = [each for each in tier if isinstance(each, Symbol)]
        if found := self._overloads.fitting(
            path, call, [each for each in symbols if each.definition.kind in CALLABLES]
        ):
            return found
        others = (each for each in symbols if each.definition.kind in TYPES | VALUES)
        return tuple(each for each in others if self._rules.can_call(path, each))[:1]

    def _accessed(self, path: str, call: Call, holder: Meaning) -> tuple[Symbol, ...]:
        """A property, through the getter or the setter that is generated for it."""
        found = (
            each for name in self._rules.properties(path, call) for each in self._scopes.members(path, holder, name)
        )
        kind = holder.of if isinstance(holder, Instance) else None
        is_open = kind is not None and self._scopes.is_open(kind)
        return tuple(each for each in found if self._rules.has_accessors(each, is_open))[:1]

    def _extending(self, path: str, call: Call, receivers: Sequence[Meaning], symbols: Iterable[Symbol]) -> Reached:
        offered = [each for each in symbols if each.definition.receiver and each.definition.kind in CALLABLES]
        marks = {each: max(self._mark(one, each) for one in receivers) for each in offered}
        for least in range(EXACTLY, NO, -1):
            found = self._overloads.fitting(path, call, [each for each in offered if marks[each] >= least], True)
            if found and (least > MAYBE or not self._rules.is_builtin(call.name)):
                return Reached(found, least == MAYBE, True)
        return _NOTHING

    def _mark(self, receiver: Meaning, extension: Symbol) -> int:
        wanted = self._meanings.value(extension.path, extension.number, extension.definition.receiver)
        receiver = Instance(receiver) if isinstance(receiver, Symbol) else receiver
        if isinstance(receiver, Outside) and takes_anything(wanted):  # a member that we cannot see would come first
            return MAYBE
        return self._overloads.passes(receiver, wanted)

    def _construction(self, path: str, call: Call, kind: Symbol, is_guess: bool) -> list[tuple[Symbol, bool]]:
        if not self._rules.constructs(call, kind):
            return []
        classes = [kind, *(each for each in self._types.lineage(kind)[1:] if each.definition.kind != "interface")]
        offered = next((found for each in classes if (found := self._rules.constructors(each))), list[Symbol]())
        made = self._overloads.fitting(path, call, offered)
        if kind.definition.is_prototype and not made:  # the project only extends it
            return []
        if kind.definition.is_prototype or self._rules.has_twins(kind):
            owners = {each if each.definition.kind in TYPES else self._rules.index.outer(each) for each in made}
            owner = owners.pop() if len(owners) == 1 else None
            kind, is_guess = owner or kind, is_guess or owner is None
        own = [(each, is_guess or len(made) > 1) for each in made if each.definition.kind == "constructor"]
        return [(kind, is_guess), *own]

    def _guessed(self, path: str, call: Call) -> tuple[Symbol, ...]:
        before = call.callee.rpartition(".")[0]
        if not before or named_type(call.callee) or last_step(before) == WITHIN:
            return ()
        holder = self._meanings.value(path, call.scope, before)
        may_be_narrowed = isinstance(holder, Instance) and not holder.is_super and not self._scopes.is_open(holder.of)
        if holder not in (OPAQUE, UNSURE) and not may_be_narrowed:
            return ()
        found = self._guesser.guess(path, call.name, holder == UNSURE)
        kind = found and self._types.holder(found)
        if not found or not kind or (isinstance(holder, Instance) and holder.of not in self._types.lineage(kind)):
            return ()
        namesakes = (each for each in self._scopes.own_members(path, kind, call.name) if not each.definition.receiver)
        reachable = [each for each in namesakes if each.path == path or not each.definition.is_private]
        return self._overloads.fitting(path, call, self._rules.visible(path, reachable))
