"""The types of values."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ....domain.code import (
    CALL,
    EACH,
    FOREIGN,
    ITEM,
    LIST,
    MAP,
    OPAQUE,
    ROOT,
    SELF,
    SUPER,
    TYPE,
    TYPES,
    VALUES,
    WITHIN,
    Binding,
    Call,
    Symbol,
    last_step,
)
from ..values import UNSURE, Instance
from .scopes import Tier
from .values import Meaning, Outside

if TYPE_CHECKING:
    from .rules import NominalRules

# The methods and properties of collections, in lower case: those that give one item, and those that give some.
_ONE = """computeifabsent elementat find first firstasync firstordefault firstordefaultasync firstornull get getfirst
getlast getordefault getorput getvalue getvalueordefault last lastordefault lastornull next orelse orelseget orelsethrow
peek poll pop poplast randomelement removefirst removelast single singleasync singleordefault singleordefaultasync"""
_SOME = """asenumerable asnotracking asqueryable asreadonly assequence distinct drop dropfirst filter filternot findall
findany findfirst include iterator limit orderby orderbydescending reversed skip sorted sortedby stream take thenby
toarray toarrayasync tolist tolistasync tomutablelist toset values where"""
_GIVE_ONE, _GIVE_SOME = frozenset(_ONE.split()), frozenset(_SOME.split())


class Meanings:
    def __init__(self, rules: "NominalRules") -> None:
        self._rules, self._scopes, self._linker = rules, rules.scopes, rules.graph.edges.linker

    def value(self, path: str, scope: int, chain: str) -> Meaning:
        return self._linker.ask(OPAQUE, self._value, path, scope, chain)

    def _value(self, path: str, scope: int, chain: str) -> Meaning:
        if dotted := named_type(chain):
            return self._scopes.kind(path, scope, dotted)
        before, _, step = chain.rpartition(".")
        if not before:
            return self._head(path, scope, step, OPAQUE)
        if step == CALL:
            dotted = named_type(before)
            return self.instance(path, scope, dotted) if dotted else self._result(path, scope, before)
        holder = self.value(path, scope, before)
        if step.startswith((LIST, MAP)):
            shape, _, name = step.partition(":")
            kind = self.instance(path, scope, name)
            return kind if isinstance(kind, Instance) else Outside(name, shape, holder)
        if last_step(before) == WITHIN:
            return self._head(path, scope, step, holder)
        return holder if step == WITHIN else self._member(path, scope, before, holder, step)

    def instance(self, path: str, scope: int, dotted: str) -> Meaning:
        """A value that is declared with this type."""
        if variable := self._scopes.type_variable(path, scope, dotted.partition(".")[0]):
            return OPAQUE if "." in dotted else self.value(path, variable.scope, variable.value)
        return _instance_of(self._scopes.kind(path, scope, dotted), last_step(dotted))

    def _head(self, path: str, scope: int, name: str, within: Meaning) -> Meaning:
        if name in (OPAQUE, FOREIGN, ROOT, ""):
            return FOREIGN if name in (FOREIGN, ROOT) else OPAQUE
        if name in (SELF, SUPER):
            return self._own(path, scope, name)
        found = (self._among(path, tier) for tier in self._scopes.tiers(path, scope, name, within))
        return next(filter(None, found), None) or self._rules.module_named(path, name)

    def _own(self, path: str, scope: int, word: str) -> Meaning:
        for each in self._scopes.around(path, scope):
            if each.definition.kind in TYPES:
                kind = self._rules.whole(each)
                return Instance(kind, word == SUPER)
            if word == SELF and (
                receiver := self._among(path, self._rules.index.entries(path, path, each.number, SELF))
            ):
                return receiver
        return OPAQUE

    def _among(self, path: str, tier: Tier) -> Meaning | None:
        if bindings := [each for each in tier if isinstance(each, Binding)]:
            return _agreed(self.value(path, each.scope, each.value) for each in bindings)
        held = next((each for each in tier if isinstance(each, Symbol) and each.definition.kind in VALUES), None)
        return self._given(held) if held else self._scopes.first_type(tier)

    def _given(self, symbol: Symbol) -> Meaning:
        return self.value(symbol.path, symbol.number, symbol.definition.gives or OPAQUE)

    def _member(self, path: str, scope: int, before: str, holder: Meaning, name: str) -> Meaning:
        if taken := _taken(holder, name):
            return taken
        if name in (ITEM, EACH):
            return OPAQUE
        if holder == FOREIGN:
            return self._among(path, self._rules.qualified(path, scope, before, name)) or FOREIGN
        if found := self._among(path, self._scopes.members(path, holder, name)):
            return found
        if getters := [
            one for each in self._rules.getters(path, name) for one in self._scopes.members(path, holder, each)
        ]:
            return self._given(getters[0])
        if isinstance(holder, Symbol) and name in self._rules.own_instances:
            return holder
        return UNSURE if holder == UNSURE or isinstance(holder, Outside) else OPAQUE

    def _result(self, path: str, scope: int, callee: str) -> Meaning:
        before = callee.rpartition(".")[0]
        holder = self.value(path, scope, before) if before else OPAQUE
        found = self._result_of(path, any_call := Call(callee, scope, 0), holder)
        if found == OPAQUE and len(self._rules.callees.reached(path, any_call).symbols) > 1:
            # A chain has no arguments, which may pick among overloads. The calls that it stands for do.
            calls = self._rules.index.calls(path).get((scope, callee), [any_call])
            return _agreed(self._result_of(path, each, holder) for each in calls)
        return found

    def _result_of(self, path: str, call: Call, holder: Meaning) -> Meaning:
        reached = self._rules.callees.reached(path, call)
        if not reached.symbols:
            return _taken(holder, call.name) or (OPAQUE if "." in call.callee and holder == OPAQUE else UNSURE)
        found = _agreed(self._returned(each, holder, call.name) for each in reached.symbols)
        return OPAQUE if reached.is_guess and not _is_foreign(found) else found

    def _returned(self, callee: Symbol, receiver: Meaning, name: str) -> Meaning:
        own = callee.definition
        if own.kind in TYPES:
            return _instance_of(self._rules.whole(callee), own.name)
        if own.gives == SELF and isinstance(receiver, Instance):
            return Instance(receiver.of)
        found = self._given(callee)
        is_a_getter = name.lower() != own.name.lower()
        return self._rules.called_value(callee, found) if own.kind in VALUES and not is_a_getter else found


def named_type(chain: str) -> str:
    """The dotted name, if the chain only names a type."""
    return chain[len(TYPE) + 1 :] if chain.startswith(f"{TYPE}.") and CALL not in chain else ""


def _instance_of(kind: Meaning, name: str) -> Meaning:
    return Instance(kind) if isinstance(kind, Symbol) and not kind.definition.is_prototype else Outside(name)


def _agreed(values: Iterable[Meaning]) -> Meaning:
    found = set(values)
    if len(found) == 1:
        return found.pop()
    return UNSURE if all(isinstance(each, Outside) or each == UNSURE for each in found) else OPAQUE


def _is_foreign(value: Meaning) -> bool:
    return isinstance(value, Outside) and not value.shape


def _taken(holder: Meaning, step: str) -> Meaning | None:
    """What a collection gives."""
    if not isinstance(holder, Outside) or not holder.shape:
        return None
    word, is_a_list = step.lower(), holder.shape == LIST
    if step == ITEM or (step == EACH and is_a_list):
        return holder.item
    if word in _GIVE_ONE and (is_a_list or word.startswith(("get", "compute"))):
        return holder.item
    return Outside("List", LIST, holder.item) if word in _GIVE_SOME and is_a_list != (word == "values") else None
