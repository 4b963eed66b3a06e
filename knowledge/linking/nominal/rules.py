"""What these languages have in common, and the questions that each family answers for itself."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ....domain.code import CALL, FILE, FOREIGN, OPAQUE, TYPE, TYPES, Binding, Call, Symbol
from ....storage.graph import words
from ..rules import BaseRules
from ..values import Value
from .callees import Callees
from .index import Index
from .meanings import Meanings
from .scopes import Scopes
from .values import Meaning, Outside

_FUNCTION_TYPES = ("Action", "Func", "Predicate", "Handler", "Callback", "Closure", "Delegate")


class NominalRules(BaseRules):
    reopens_types = True
    conforms_later = False  # a foreign type can be made to implement one of the project's interfaces
    own_instances: tuple[str, ...] = ()  # the members of a type that stand for the type itself

    @cached_property
    def index(self) -> Index:
        return Index(self)

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self)

    @cached_property
    def meanings(self) -> Meanings:
        return Meanings(self)

    @cached_property
    def callees(self) -> Callees:
        return Callees(self)

    # What the linker asks.

    def meaning(self, path: str, scope: int, chain: str) -> Value:
        found = self.meanings.value(path, scope, chain)
        if isinstance(found, str) and (named := self.callees.reached(path, Call(chain, scope, 0)).symbols):
            return named[0]
        return FOREIGN if isinstance(found, Outside) else found

    def link(self, path: str, call: Call) -> Sequence[tuple[Symbol, bool]]:
        return self.callees.link(path, call)

    def module(self, importer: str, spelled: str) -> Sequence[str]:
        return ()

    def uses(self, path: str) -> Iterable[str]:
        """An import names a whole package, or is not needed at all. So what counts is which names the file uses."""
        outline = self.graph.outline(path)
        chains = {(each.scope, each.callee) for each in self.graph.calls(path)}
        chains.update((each.scope, each.value) for each in outline.bindings)
        chains.update((FILE, each.alias) for each in outline.imports)
        for each in outline.definitions:
            chains.update((each.scope, chain) for chain in (each.gives, *each.bases))
        for scope, name in {(scope, chain.removeprefix(f"{TYPE}.").partition(".")[0]) for scope, chain in chains}:
            found = next(filter(None, self.beyond(path, scope, name)), ()) if name.isidentifier() else ()
            yield from (each.path for each in found[:1] if not each.definition.is_prototype)

    def may_import(self, path: str) -> Iterable[str]:
        symbols = self.graph.symbols(path)
        names = {
            each.definition.name for each in symbols if each.definition.kind in TYPES or each.definition.scope == FILE
        }
        found = (
            words.holding(self.graph.connection, words.either([words.phrase(each) for each in names])) if names else ()
        )
        return [each for content in found for each in self.graph.paths.get(content, ())]

    def outlying(self, kind: Symbol, name: str) -> Sequence[Symbol]:
        return self.scopes.own_members(kind.path, kind, name)

    def constructor(self, kind: Symbol) -> Symbol | None:
        return next(iter(self.constructors(kind)), None)

    def constructors(self, kind: Symbol) -> Sequence[Symbol]:
        """A type whose own declaration has parameters is one of them."""
        return self.graph.edges.linker.ask((), self._constructors, kind)

    def _constructors(self, kind: Symbol) -> Sequence[Symbol]:
        parts = self.parts(kind)
        inside = (
            each for part in parts for each in self.graph.symbols(part.path) if each.definition.scope == part.number
        )
        made = [each for each in inside if each.definition.kind == "constructor"]
        return [*(part for part in parts if part.definition.arity), *made]

    # Where names are found.

    def beyond(self, path: str, scope: int, name: str) -> Iterator[Sequence[Symbol]]:
        """What a name that no definition around it holds may mean: groups of equal rank, the highest first."""
        raise NotImplementedError

    def qualified(self, path: str, scope: int, holder: str, name: str) -> Sequence[Symbol]:
        """`holder` is dotted, and is no value or type of the project."""
        return self.index.declared(path, [holder], name)

    def extensions(self, path: str, scope: int, name: str) -> Iterable[Symbol]:
        """Those of this name that are in scope."""
        return ()

    def extended(self, path: str, name: str) -> Symbol | None:
        """What holds the members that the project adds to this foreign type."""
        return None

    def module_named(self, path: str, name: str) -> Meaning:
        return FOREIGN

    def exported(self, files: Sequence[str], name: str) -> list[Symbol]:
        return []

    def package(self, path: str) -> str:
        return self.graph.outline(path).package

    def visible(self, asker: str, symbols: Sequence[Symbol]) -> Sequence[Symbol]:
        return symbols

    def opens(self, asker: str, private: Symbol, is_its_own: bool) -> bool:
        """Whether a private member is seen from this file. `is_its_own`: it is not reached through an heir."""
        return private.path == asker

    def ignores_case(self, path: str) -> bool:
        return False

    # What can be called.

    def hides_methods(self, path: str, variable: Binding) -> bool:
        """Whether a call by its name is of the variable."""
        return variable.value in (OPAQUE, FOREIGN) or variable.value.removesuffix(f".{CALL}").endswith(_FUNCTION_TYPES)

    def can_call(self, path: str, symbol: Symbol) -> bool:
        """Of a type or a value, as a function is called."""
        return True

    def called_value(self, symbol: Symbol, held: Meaning) -> Meaning:
        """What calling a property gives."""
        return held if symbol.definition.arity or symbol.definition.kind == "constant" else OPAQUE

    def constructs(self, call: Call, kind: Symbol) -> bool:
        return True

    def has_twins(self, kind: Symbol) -> bool:
        """Whether other types have its name, and differ by their type parameters."""
        return False

    def has_implied_receivers(self, path: str) -> bool:
        """Whether an extension can be called by its bare name, on `this`."""
        return False

    def receiver_shift(self, path: str, is_extension: bool) -> int:
        """By how many an extension's parameters outnumber the arguments, when it is called as one or not."""
        return int(is_extension)

    def getters(self, path: str, name: str) -> Sequence[str]:
        """The methods that reading a property of this name may call."""
        return ()

    def properties(self, path: str, call: Call) -> Sequence[str]:
        """The names of those whose generated accessor it may call."""
        return ()

    def has_accessors(self, member: Symbol, may_inherit_them: bool) -> bool:
        return False
