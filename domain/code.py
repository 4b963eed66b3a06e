"""What one source file says, in any language. It follows from the file's content alone, so it is stored once.

A *chain* is an expression, reduced to what finding its meaning needs: steps joined by dots. `self.store.find(x).name`
is `@self.store.find.().name`. A declared type `T` is `T.()`, an instance of it.
"""

from collections.abc import Iterator
from typing import NamedTuple

CALL = "()"
SELF, SUPER = "@self", "@super"  # as a first step: the enclosing type's instance, and that of its bases
OWN_TYPE = "@type"  # as a first step: the enclosing type itself
LIST, MAP = "@list", "@map"  # a list, or a map, of what the chain meant so far
ITEM, EACH = "@item", "@each"  # what a subscript takes from it, and what a loop does
RETURNED = "@returned"  # a binding's name, for what a function with no declared type returns
EXPORTED = "@exported"  # a binding's name, for the names that importing everything brings
EXTENDED = "@extended"  # a binding's name, for a module whose methods become those of the class itself
OPAQUE = "?"  # a value of which nothing is known
FOREIGN = "!"  # a value that is surely not the project's own, such as a literal
TYPE, ROOT = "@named", "@root"  # as a first step: what follows names a type; it is named from the outermost namespace
A_MACRO = "@macro"  # as a first step: what follows names a macro, where a function may have the same name
WITHIN = "@within"  # the next step stands bare in a block, whose receiver is what the chain meant so far
USING = "@using"  # the name of a binding whose value is a library that extends other types
MANY = 999  # of arguments: any number
KEY = ":"  # before the name of a member that no bare name reaches, such as a key of an object
MODULE, MACRO = "@", "!"  # after a name, where a module or a macro may share it with a function
STEM = "$stem$"  # the name of a file's first definition, if that is named after the file, as a component is
EVERYTHING = "*"
FILE = -1  # the scope of what no definition holds

ANY = "ANY"  # a route's method, when it takes them all
HERE = "@here"  # a route's handler, when that is the definition which is the route's scope
# In place of a method, for what is no route but puts its `pattern` before those of others:
PREFIX = "@prefix"  # `router` has this prefix of its own
MOUNT = "@mount"  # `handler` (a router, or a function, class or module that holds routes) hangs under `router`
REMOUNT = "@remount"  # the same, and this prefix replaces the handler's own
EVERYWHERE = "@everywhere"  # before the framework's routes in this file's folder and below

TYPES = frozenset({"class", "interface", "struct", "enum", "trait", "type", "contract", "module"})
CALLABLES = frozenset({"function", "method", "constructor", "macro"})
VALUES = frozenset({"property", "constant", "variable"})
KINDS = TYPES | CALLABLES | VALUES | {"namespace", "component"}


class Definition(NamedTuple):
    name: str
    kind: str
    scope: int  # the index of the definition that holds it, or FILE
    line: int  # from 1. It includes decorators, and not the comment above
    end: int
    signature: str
    doc: str = ""
    owner: str = ""  # the type that it belongs to, if it stands outside that: a Go method, a Rust `impl`
    bases: tuple[str, ...] = ()
    gives: str = ""  # the chain of what a call returns, or of what a property or variable holds
    is_private: bool = False
    is_prototype: bool = False  # it only announces a definition that is elsewhere
    arity: tuple[int, ...] = ()  # the fewest and the most arguments that it takes, where overloads differ by that
    receiver: str = ""  # the type that an extension function extends
    takes: tuple[str, ...] = ()  # the chains of its parameters' types, where overloads differ by those
    labels: tuple[str, ...] = ()  # of its parameters, likewise. One that may be left out ends in `=`


class Import(NamedTuple):
    module: str  # as the language spells it
    name: str  # "" for the module itself, or EVERYTHING
    alias: str  # the name that it gets here; "" if none
    scope: int
    line: int


class Binding(NamedTuple):
    """A parameter, a variable or a field. One whose value is OPAQUE still hides an outer name."""

    name: str  # `@self.x` is a field of the enclosing type
    value: str
    scope: int


class Call(NamedTuple):
    callee: str  # a chain
    scope: int
    line: int
    arguments: int = -1  # how many, where overloads differ by that
    labels: tuple[str, ...] = ()  # of its arguments, where they differ by those
    values: tuple[str, ...] = ()  # the chains of its arguments, where they differ by type

    @property
    def name(self) -> str:
        return self.callee.rpartition(".")[2]


class Comment(NamedTuple):
    """One that is no definition's doc."""

    text: str
    scope: int
    line: int


class Route(NamedTuple):
    framework: str
    method: str  # in capitals, or ANY, PREFIX, MOUNT or REMOUNT
    pattern: str
    handler: str  # a chain, or HERE; "" if it is written in place and is no definition
    scope: int
    line: int
    router: str = ""  # the chain of what it is registered on; "" for its scope, and ROOT for no prefix at all


class Facts(NamedTuple):
    definitions: tuple[Definition, ...] = ()  # in the order of the text
    imports: tuple[Import, ...] = ()
    bindings: tuple[Binding, ...] = ()
    calls: tuple[Call, ...] = ()
    comments: tuple[Comment, ...] = ()
    routes: tuple[Route, ...] = ()
    purpose: str = ""  # the file's own doc
    package: str = ""  # as the file declares it
    error_line: int = 0  # of the first syntax error. The rest of the file is read all the same


class Symbol(NamedTuple):
    path: str
    number: int  # its index in the file's definitions
    qualified: str  # with the definitions that hold it: `Cart.add`
    definition: Definition


class Edge(NamedTuple):
    path: str
    line: int
    caller: Symbol | None  # None: the file's own top level
    callee: Symbol
    is_guess: bool  # only the name says so
    via: Symbol | None = None  # the method that the call names, when it reaches the callee as an override of that


def last_step(chain: str) -> str:
    return chain.rpartition(".")[2]


def type_variable(name: str) -> str:
    """The name of a type parameter's binding."""
    return f"<{name}>"


def renamings(facts: Facts, default: str = "") -> Iterator[tuple[str, str, int]]:
    """Each name that may get another here, that other as a chain, and its scope. `default` names a whole module."""
    for brought in facts.imports:
        if brought.alias and (name := brought.name or default) and name != brought.alias:
            yield name, brought.alias, brought.scope
    held = ((each.name, each.gives, each.scope) for each in facts.definitions if each.kind in VALUES)
    for new, value, scope in (*facts.bindings, *held):
        if value and value[-1] not in "?!)" and (old := last_step(value))[:1] != "@" and old != last_step(new):
            yield old, new, scope


def stem_of(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0] or STEM


def named_after(path: str, definitions: tuple[Definition, ...]) -> tuple[Definition, ...]:
    if not definitions or (first := definitions[0]).name != STEM:
        return definitions
    return first._replace(name=stem_of(path), signature=f"<{stem_of(path)}>"), *definitions[1:]


def symbols_of(path: str, definitions: tuple[Definition, ...]) -> list[Symbol]:
    found: list[Symbol] = []
    for number, each in enumerate(named_after(path, definitions)):
        qualified = f"{each.owner}.{each.name}" if each.owner else each.name
        if each.scope != FILE:
            qualified = f"{found[each.scope].qualified}.{qualified}".strip(".")
        found.append(Symbol(path, number, qualified, each))
    return found
