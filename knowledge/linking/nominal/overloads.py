"""Which of several definitions with one name a call means."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ....domain.code import CALL, MANY, OPAQUE, TYPE, TYPES, Call, Definition, Symbol, last_step
from ..values import Instance
from .values import Meaning, Outside, plain_name, sort_of, takes_anything

if TYPE_CHECKING:
    from .rules import NominalRules

NO, MAYBE, YES, EXACTLY = range(4)  # whether a value passes for a type


class Overloads:
    def __init__(self, rules: "NominalRules") -> None:
        self._rules, self._types = rules, rules.graph.edges.linker.types

    def fitting(
        self, path: str, call: Call, symbols: Sequence[Symbol], is_extension: bool = False
    ) -> tuple[Symbol, ...]:
        """More than one is left where the arguments do not tell."""
        left: list[Symbol] = []
        for each in symbols:
            if _fits(each, call, self._skipped(path, each, is_extension)) and not any(
                self._overrides(one, each) for one in left
            ):
                left.append(each)
        if len(left) < 2 or call.arguments < 0:
            return tuple(left)
        given = [self._rules.meanings.value(path, call.scope, each) for each in call.values]
        skips = {each: self._skipped(path, each, is_extension) for each in left}
        wanted = {each: self._wanted(each, skips[each], call) for each in left}
        left = [each for each in left if NO not in map(self.passes, given, wanted[each])] or left
        if len(given) < call.arguments:
            return tuple(left)
        telling = [at for at in range(len(given)) if len({wanted[each][at] for each in left}) > 1]
        exact = [each for each in left if all(self.passes(given[at], wanted[each][at]) == EXACTLY for at in telling)]
        if not telling and any(OPAQUE in wanted[each] for each in left):
            return tuple(left)
        # Of those, one that needs no default and no open list of arguments wins.
        plain = [each for each in exact if each.definition.arity == (call.arguments + skips[each],) * 2]
        return tuple(plain or exact or left)

    def _skipped(self, path: str, symbol: Symbol, is_extension: bool) -> int:
        """How many more parameters it has than the call shows arguments."""
        return self._rules.receiver_shift(path, is_extension) if symbol.definition.receiver else 0

    def _wanted(self, symbol: Symbol, skipped: int, call: Call) -> list[Meaning]:
        """The type of the parameter that each argument goes to."""
        own = symbol.definition
        takes = [own.receiver, *own.takes] if skipped < 0 else own.takes[skipped:]
        if own.labels:
            takes = [takes[at] for at in _places(own, call) or () if at < len(takes)]
        found = [self._rules.meanings.value(symbol.path, symbol.number, each) for each in takes]
        return [*found, *[OPAQUE] * call.arguments][: call.arguments]

    def passes(self, value: Meaning, wanted: Meaning) -> int:
        if isinstance(value, Instance) and value.of.definition.is_prototype:
            value = Outside(value.of.definition.name)
        if not isinstance(value, Instance | Outside):
            return MAYBE
        if takes_anything(wanted):
            return YES
        if isinstance(value, Instance):
            return self._instance_passes(value.of, wanted)
        if not isinstance(wanted, Outside):
            return MAYBE if isinstance(wanted, Instance) and self._is_loose(wanted.of) else NO
        own, other = sort_of(value), sort_of(wanted)
        if value.shape and own == other and isinstance(value.item, Instance) and isinstance(wanted.item, Instance):
            inner = self.passes(value.item, wanted.item)
            return inner if inner == NO or value.name == wanted.name else MAYBE
        if plain_name(value) == plain_name(wanted):
            return EXACTLY if value.item == wanted.item else YES
        return NO if own and other and own != other else YES if value.shape and own == other else MAYBE

    def _is_loose(self, kind: Symbol) -> bool:
        """An alias may stand for a foreign type, and a foreign type may be made to conform to an interface."""
        return kind.definition.kind == "type" or (kind.definition.kind == "interface" and self._rules.conforms_later)

    def _instance_passes(self, kind: Symbol, wanted: Meaning) -> int:
        lineage = self._types.lineage(kind)
        if isinstance(wanted, Instance):
            is_an_alias = wanted.of.definition.kind == "type"
            return EXACTLY if wanted.of == kind else YES if wanted.of in lineage else MAYBE if is_an_alias else NO
        if not isinstance(wanted, Outside):
            return MAYBE
        if any(last_step(chain) == wanted.name for each in lineage for chain, _ in self._types.bases(each)):
            return YES
        is_loose = self._rules.scopes.is_open(kind) and (wanted.shape or not sort_of(wanted))
        return MAYBE if is_loose or kind.definition.kind == "type" or wanted.name == "Enum" else NO

    def _overrides(self, nearer: Symbol, farther: Symbol) -> bool:
        one, other = nearer.definition, farther.definition
        if (one.arity, one.receiver, _labels(nearer)) != (other.arity, other.receiver, _labels(farther)):
            return False
        first, second = self._types.holder(nearer), self._types.holder(farther)
        if first is None or second is None or one.kind in TYPES:
            return False
        if first == second:  # a protocol's requirement stands for its default
            return first.definition.kind == "interface" and self._rules.index.outer(
                nearer
            ) == first != self._rules.index.outer(farther)
        is_below = second in self._types.lineage(first) or second.definition.kind == "interface"
        return is_below and all(self._is_same(farther, *pair) for pair in zip(one.takes, other.takes, strict=False))

    def _is_same(self, base: Symbol, own: str, inherited: str) -> bool:
        name = inherited.removeprefix(f"{TYPE}.").partition(".")[0]
        return own.partition(CALL)[0].split(".")[-2:] == inherited.partition(CALL)[0].split(".")[-2:] or bool(
            self._rules.scopes.type_variable(base.path, base.number, name)
        )


def _labels(symbol: Symbol) -> list[str]:
    return [each.rstrip("=") for each in symbol.definition.labels]


def _fits(symbol: Symbol, call: Call, skipped: int) -> bool:
    own = symbol.definition
    if call.arguments < 0 or not own.arity:
        return True
    return own.arity[0] <= call.arguments + skipped <= own.arity[1] and _places(own, call) is not None


def _places(own: Definition, call: Call) -> list[int] | None:
    """The parameter of each labelled argument, if they fit. Closures that trail the call have no labels."""
    wanted, at, found = own.labels, 0, list[int]()
    for label in call.labels if wanted else ():
        ahead = at
        while ahead < len(wanted) and wanted[ahead].endswith("=") and wanted[ahead] != f"{label}=":
            ahead += 1
        if ahead < len(wanted) and wanted[ahead].rstrip("=") == label:
            at = ahead + 1
        elif not (own.arity[1] == MANY and at and label == "_"):
            return None
        found.append(at - 1)
    needed = sum(not each.endswith("=") for each in wanted[at:])
    return found if not wanted or needed <= call.arguments - len(call.labels) <= len(wanted) - at else None
