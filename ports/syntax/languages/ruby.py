"""Ruby. A bare word is a local variable if one was assigned, and else a call."""

import re

from tree_sitter import Node

from ....domain.code import (
    CALL,
    EACH,
    EVERYTHING,
    EXTENDED,
    FILE,
    FOREIGN,
    OPAQUE,
    OWN_TYPE,
    RETURNED,
    SELF,
    SUPER,
    Facts,
)
from ..reader import Reader, Syntax, fixed, named, packed, wrapped
from ..routes import rails, sinatra
from ..routes.resources import camel, singular
from ..ruby_calls import Arguments

_LITERALS = "string integer float array hash simple_symbol regex range string_array symbol_array heredoc_beginning"
_LOOPS = re.compile(r"(?:find_)?each|(?:flat_|filter_)?map|select|reject|sum|(?:sort|group)_by|(?:any|all)\?")
_CONSTANTS = ("constant", "scope_resolution")
_READERS = ("attr_reader", "attr_accessor")
_ASSOCIATIONS = ("belongs_to", "has_one", "has_many")
_CALLBACK = re.compile(r"(?:before|after|around)_\w+|validate")
_RUN_BY_INSTANCES = re.compile(rf"{_CALLBACK.pattern}|define_method|test|it|setup|teardown|before|after|helpers")
_NAME = re.compile(r"\w+[?!]?")
_LONGEST_VALUE = 200
_MADE = re.compile(r"(?:[A-Z]\w*\.)+(?:[\w!]+\.)?\(\)|@self|@type\.\(\)")


def read(source: bytes) -> Facts:
    return _SYNTAX.read(source.replace(b"\xc2\xa0", b" "), rails.finish)  # a pasted no-break space is no letter


def _field(reader: Reader, node: Node, name: str) -> str:
    return reader.text(node.child_by_field_name(name))


def _type(reader: Reader, node: Node) -> None:
    name, above = node.child_by_field_name("name"), node.child_by_field_name("superclass")
    owner, _, own = reader.text(name).removeprefix("::").replace("::", ".").rpartition(".")
    bases = (reader.chain(above.named_child(0)),) if above and above.named_child_count else ()
    head = reader.source[node.start_byte : (above or name or node).end_byte].decode(errors="replace")
    reader.define(node, own, node.type, None, signature=head, owner=owner, bases=bases)
    reader.alias(node, {"self": OWN_TYPE, "<<": "", "private": ""})


def _singleton_class(reader: Reader, node: Node) -> None:
    reader.alias(node, {"<<": "open", "private": ""})


def _method(reader: Reader, node: Node) -> None:
    word, parameters = node.child_by_field_name("name"), node.child_by_field_name("parameters")
    name, head_end = reader.text(word), (parameters or word or node).end_byte
    is_singleton = node.type == "singleton_method" or bool(reader.aliases.get("<<"))
    kind = ("constructor" if name == "initialize" else "method") if reader.is_in_a_type else "function"
    head = reader.source[(word or node).start_byte : head_end].decode(errors="replace")
    is_private = bool(reader.aliases.get("private")) or reader.source.endswith(b"private ", 0, node.start_byte)
    signature = ("def self." if is_singleton else "def ") + head
    reader.define(node, name, kind, None, signature=signature, is_private=is_private)
    reader.body_start = head_end
    reader.alias(node, {"self": OWN_TYPE if is_singleton else SELF})
    _assign(reader, parameters)
    if body := node.child_by_field_name("body"):
        is_list = body.type == "body_statement" and body.named_child_count
        _gives(reader, body.named_children[-1] if is_list else body)


def _gives(reader: Reader, node: Node) -> None:
    if node.type != "return" and reader.scope != FILE:
        chain = reader.chain(node.child_by_field_name("right") if node.type == "operator_assignment" else node)
        reader.bind(RETURNED, chain if _MADE.fullmatch(chain) else OPAQUE)


def _return(reader: Reader, node: Node) -> None:
    if node.named_child_count and (given := node.named_children[0].named_children) and given[0].type != "nil":
        _gives(reader, given[0])


def _variables(reader: Reader, node: Node | None) -> list[str]:
    found: list[str] = []
    waiting = [node] if node else []
    for each in waiting:
        if each.type in ("identifier", "instance_variable"):
            found.append(reader.text(each))
        elif each.type.endswith(("parameters", "_list", "_assignment", "_variable", "destructured_parameter")):
            waiting += each.named_children
        elif each.type.endswith("_parameter"):
            waiting += each.named_children[:1]
    return found


def _assign(reader: Reader, target: Node | None, value: str = OPAQUE) -> None:
    for name in _variables(reader, target):
        if f"%{name}" in reader.aliases:  # a block's parameter, which now holds something else
            reader.aliases[f"%{name}"] = OPAQUE
            continue
        reader.settled[reader.scope, name] = None
        reader.bind(f"{SELF}.{name}" if name.startswith("@") else f"%{name}", value)


def _assignment(reader: Reader, node: Node) -> None:
    left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
    if left and left.type == "constant":
        text = reader.text(node).partition("\n")[0][:120]
        reader.define(node, reader.text(left), "constant", None, signature=text, gives=reader.chain(right))
        reader.leave()
    elif left and right and right.type == "nil":
        reader.settled[reader.scope, reader.text(left)] = None
    elif left:
        _assign(reader, left, OPAQUE if left.type == "left_assignment_list" else reader.chain(right))


def _block_parameters(reader: Reader, node: Node) -> None:
    names, block = _variables(reader, node), node.parent or node
    loop = block.parent if len(names) == 1 else None
    is_loop = loop and loop.type == "call" and _LOOPS.fullmatch(_field(reader, loop, "method"))
    value = f"{reader.chain(loop.child_by_field_name('receiver'))}.{EACH}" if loop and is_loop else OPAQUE
    reader.alias(block, {f"%{name}": value if len(value) < _LONGEST_VALUE else OPAQUE for name in names})


def _bare(reader: Reader, name: str) -> str:
    """The chain of a method that is called with no receiver."""
    if reader.aliases.get("self") == OWN_TYPE:
        return OWN_TYPE if name == "new" else f"{OWN_TYPE}.{name}"
    holder = reader.definitions[reader.scope].scope if reader.scope != FILE else FILE
    return f"{SELF}.{name}" if holder != FILE and reader.definitions[holder].kind == "module" else name


def _local(reader: Reader, name: str) -> str:
    """Its chain, if the name is a variable's."""
    own = f"%{name}"
    return reader.aliases.get(own) or (own if (reader.scope, name) in reader.settled else "")


def _word(reader: Reader, node: Node) -> None:
    name = reader.text(node)
    if node.start_byte < reader.body_start or _local(reader, name):
        return
    if name == "module_function" and reader.is_in_a_type:
        reader.bind(EXTENDED, OWN_TYPE)
    elif name in ("private", "public", "protected"):
        if (body := node.parent) and body.type == "body_statement":
            reader.alias(body, {"private": name * (name != "public")})
    elif not (before := node.prev_sibling) or before.type not in (".", "&.", "::", "alias"):
        reader.call(node, _bare(reader, name))


def _super(reader: Reader, node: Node) -> None:
    if reader.scope != FILE and _NAME.fullmatch(name := reader.definitions[reader.scope].name):
        reader.call(node, f"{SUPER}.{name}")


def _call(reader: Reader, node: Node) -> None:
    method, receiver = node.child_by_field_name("method"), node.child_by_field_name("receiver")
    name = reader.text(method)
    if method is None or not _NAME.fullmatch(name):
        return
    if name == "describe" and (placed := Arguments(reader, node).placed) and placed[0].type in _CONSTANTS:
        reader.alias(node, {"%described_class": reader.chain(placed[0])})
    if receiver:
        chain, after = reader.chain(receiver), node.next_sibling
        is_named = chain == OWN_TYPE or chain.rpartition(".")[2][:1].isupper()
        if (name != "new" or is_named) and not (after and after.type == "="):
            reader.call(method, chain if name == "new" else f"{chain}.{name}")
    elif name in ("require", "require_relative", "load"):
        if feature := Arguments(reader, node).first:
            reader.bring(node, "./" * (name == "require_relative") + feature, EVERYTHING, "")
    elif name in ("let", "let!", "subject"):
        _let(reader, node, name)
    elif not sinatra.called(reader, node, name) and reader.is_in_a_type:
        _macro(reader, node, name)


def _let(reader: Reader, node: Node, name: str) -> None:
    """RSpec's, which names a value for the rest of its group."""
    block = node.child_by_field_name("block")
    body = block and block.child_by_field_name("body")
    if body and body.named_child_count and (group := node.parent):
        chain, own = reader.chain(body.named_children[-1]), Arguments(reader, node).first or name
        reader.alias(group, {f"%{own}": chain if _MADE.fullmatch(chain) else OPAQUE})


def _macro(reader: Reader, node: Node, name: str) -> None:
    arguments, own = Arguments(reader, node), reader.definitions[reader.scope]
    if _RUN_BY_INSTANCES.fullmatch(name) and node.child_by_field_name("block"):
        reader.alias(node, {"self": SELF})
    if name in ("include", "prepend", "extend") and own.kind == "class" and _is_in_a_block(node):
        return  # which may well make another class
    if name in ("include", "prepend"):
        mixed = tuple(reader.chain(each) for each in arguments.placed if each.type in _CONSTANTS)
        reader.definitions[reader.scope] = own._replace(bases=(*mixed, *own.bases))
    elif name == "extend":
        for each in arguments.placed:
            reader.bind(EXTENDED, reader.chain(each))
    elif name == "class_methods":
        _singleton_class(reader, node)
    elif _CALLBACK.fullmatch(name):
        for each in filter(_NAME.fullmatch, (*arguments.words, *arguments.all("if"), *arguments.all("unless"))):
            reader.call(node, f"{SELF}.{each}")
    elif name in (*_READERS, *_ASSOCIATIONS, "scope"):
        for each in filter(_NAME.fullmatch, arguments.words if name in _READERS else arguments.words[:1]):
            kind = arguments.word("class_name").replace("::", ".").lstrip(".")
            kind = kind or camel(arguments.word("source") or (singular(each) if name == "has_many" else each))
            gives = {"scope": OWN_TYPE, "has_many": kind}.get(name, f"{kind}.{CALL}")
            gives = f"{SELF}.@{each}" if name in _READERS else gives
            signature = f"def self.{each}" if reader.aliases.get("<<") else f"{name} :{each}"
            reader.define(node, each, "method", None, signature=signature, gives=gives)
            if name != "scope":  # whose body follows
                reader.leave()


def _is_in_a_block(node: Node) -> bool:
    return bool((body := node.parent) and (holder := body.parent) and holder.type in ("block", "do_block"))


def _word_link(reader: Reader, node: Node) -> tuple[None, str]:
    name = reader.text(node)
    return None, _local(reader, name) or f"{_bare(reader, name)}.{CALL}"


def _call_link(reader: Reader, node: Node) -> tuple[Node | None, str]:
    receiver, name = node.child_by_field_name("receiver"), _field(reader, node, "method") or "call"
    if receiver is None:
        return None, f"{_bare(reader, name)}.{CALL}"
    if name == "class" and receiver.type == "self":
        return None, OWN_TYPE
    return receiver, CALL if name == "new" else f"{name}.{CALL}"


def _path_link(reader: Reader, node: Node) -> tuple[Node | None, str]:
    holder, name = node.child_by_field_name("scope"), _field(reader, node, "name")
    return holder, name if holder else f"::.{name}"


_SYNTAX = Syntax(
    packed("ruby"),
    {
        **dict.fromkeys(("class", "module"), _type),
        **dict.fromkeys(("method", "singleton_method"), _method),
        **dict.fromkeys(("assignment", "operator_assignment"), _assignment),
        **dict.fromkeys(("block_parameters", "lambda_parameters"), _block_parameters),
        "singleton_class": _singleton_class,
        "exception_variable": _assign,
        "for": lambda reader, node: _assign(reader, node.child_by_field_name("pattern")),
        "return": _return,
        "identifier": _word,
        "super": _super,
        "call": _call,
    },
    {
        "identifier": _word_link,
        "call": _call_link,
        "constant": named,
        "scope_resolution": _path_link,
        "self": lambda reader, _node: (None, reader.aliases.get("self", OPAQUE)),
        "instance_variable": lambda reader, node: (None, f"{SELF}.{reader.text(node)}"),
        "parenthesized_statements": wrapped,
        **dict.fromkeys(_LITERALS.split(), fixed(FOREIGN)),
    },
)
