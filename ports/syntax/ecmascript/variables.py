"""What gives a value a name: declarations, assignments, keys of objects, and `export default`."""

from tree_sitter import Node

from ....domain.code import EACH, EVERYTHING, FILE, FOREIGN, OPAQUE, SELF
from ..declarations import items
from ..routes import scripts as routes
from . import modules
from .definitions import define_class, define_function, first_line, member_name, outer_of
from .values import DEFAULT, FUNCTIONS, ScriptReader, arguments, bare, names_in, typed

# What they are given is, to its users, what they return.
_WRAPPING = frozenset({"memo", "forwardRef", "useCallback", "observer", "debounce", "throttle", "cache", "fp"})
_NAMING = ("identifier", "member_expression", "new_expression")
_FREEZING = frozenset({"freeze", "defineComponent", "extend", "reactive", "readonly"})


def declarator(reader: ScriptReader, node: Node) -> None:
    pattern, value, statement = node.child_by_field_name("name"), node.child_by_field_name("value"), node.parent
    if not pattern or not statement:
        return
    outer = outer_of(statement)
    block = outer.parent or outer
    is_top = block.type == "program" or (reader.scope != FILE and reader.definitions[reader.scope].kind == "namespace")
    span = reader.function(node) if statement.type == "variable_declaration" else (block.start_byte, block.end_byte)
    name = reader.text(pattern) if pattern.type == "identifier" else ""
    outer = outer if statement.named_child(0) == node else None
    declared = node.child_by_field_name("type")
    chain = typed(reader, declared) if declared else reader.chain(value) if value else ""
    if name and (text := reader.string(value)) is not None:
        reader.strings[name] = text
    for each in (brought := modules.require(reader, node, pattern, value)):
        reader.declare(each, each, *span, is_fixed=True)
    if brought:
        return
    if name and _define(reader, node, name, value, outer, chain, is_top):
        reader.origins[name] = chain
        if not declared and reader.definitions[-1].kind == "variable":
            reader.untyped[name] = reader.scope
        if not is_top:
            reader.declare(name, name, *span, is_fixed=True)
    else:
        for each, part in names_in(reader, pattern, chain):
            if is_top:
                reader.origins[each] = part
                reader.bind(each, part or OPAQUE)
                continue
            if reader.scope != FILE and span[1] >= reader.scope_end:  # for uses above its declaration
                reader.bind(each)
            reader.declare(each, part, *span, is_fixed=declared is not None)
    routes.variable(reader, pattern, value)


def _define(
    reader: ScriptReader, node: Node, name: str, value: Node | None, outer: Node | None, chain: str, is_top: bool
) -> bool:
    inner = _unwrapped(reader, value)
    if inner and inner.type in FUNCTIONS:
        define_function(reader, node, name, "function", inner, outer)
        reader.holders[inner.id] = name if name[:1].isupper() else OPAQUE
    elif inner and inner.type == "class":
        define_class(reader, node, name, inner, outer)
    elif is_top or (inner and _has_methods(inner)):
        reader.holders.update({inner.id: name} if inner else {})
        chain = OPAQUE if inner and _has_methods(inner) else chain  # its own methods come before its type's
        is_constant = node.parent and node.parent.children[0].type == "const"
        signature = first_line(reader, outer or node)
        reader.define(
            node, name, "constant" if is_constant else "variable", None, outer, gives=chain, signature=signature
        )
    else:
        return False
    return True


def _unwrapped(reader: ScriptReader, value: Node | None) -> Node | None:
    inner = bare(value)
    while inner and inner.type == "assignment_expression":
        inner = bare(inner.child_by_field_name("right"))
    while inner and inner.type == "call_expression" and (given := arguments(inner)):
        callee = inner.child_by_field_name("function")
        name = reader.text(callee and (callee.child_by_field_name("property") or callee))
        if name not in (_FREEZING if given[0].type == "object" else _WRAPPING):
            break
        inner = given[0]
    return inner


def _has_methods(node: Node) -> bool:
    values = (each.child_by_field_name("value") or each for each in items(node)) if node.type == "object" else ()
    return any(each.type in FUNCTIONS or each.type == "method_definition" for each in values)


def assignment(reader: ScriptReader, node: Node) -> None:
    left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
    if not left or not right:
        return
    if left.type == "identifier":
        if reader.local(name := reader.text(left), left.start_byte):
            reader.assign(left, reader.chain(right))
        elif name in reader.untyped and (value := reader.chain(right)) != FOREIGN:
            _settle(reader, name, value)
    elif left.type == "member_expression":
        if reader.text(left) == "module.exports":
            _default(reader, node, right, node.parent, is_common=True)
        else:
            _member(reader, node, left, right)


def _settle(reader: ScriptReader, name: str, chain: str) -> None:
    """A variable of the file that is given values of two kinds has neither."""
    own = reader.definitions[reader.untyped[name]]
    reader.origins[name] = chain if own.gives in ("", FOREIGN, chain) else OPAQUE
    reader.definitions[reader.untyped[name]] = own._replace(gives=reader.origins[name])


def _member(reader: ScriptReader, node: Node, left: Node, right: Node) -> None:
    owner, _, name = reader.chain(left).rpartition(".")
    inner = _unwrapped(reader, right)
    if not inner or inner.id in reader.claimed:
        return
    is_plain = owner.isidentifier() or "$" in owner
    if reader.text(left.child_by_field_name("property")) == "prototype":
        if not owner and inner.type == "object":
            reader.holders[inner.id] = reader.owners[inner.id] = name
    elif not owner:  # `exports.name`
        reader.exported[name] = None
        if not (
            inner.type != "identifier"
            and _define(reader, node, name, right, None, reader.chain(right), name not in reader.origins)
        ):
            modules.export(reader, node, name, reader.chain(right))
    elif inner.type in FUNCTIONS and (is_plain or owner == SELF):
        is_inside = owner == SELF or (reader.scope != FILE and reader.definitions[reader.scope].name == owner)
        if owner != SELF:
            define_function(reader, node, name, "method", inner, None, owner="" if is_inside else owner)
        reader.holders[inner.id] = owner
    elif owner == SELF and (value := reader.chain(right)) != f"{SELF}.{name}":
        reader.bind(f"{SELF}.{name}", value)


def export_statement(reader: ScriptReader, node: Node) -> None:
    modules.export_statement(reader, node)
    if not node.child_by_field_name("declaration") and modules.is_default(node) and (inner := items(node)):
        _default(reader, node, inner[-1], None, is_common=False)


def _default(reader: ScriptReader, node: Node, value: Node, outer: Node | None, is_common: bool) -> None:
    inner = _unwrapped(reader, value) or value
    name = reader.text(inner.child_by_field_name("name")) or DEFAULT
    if inner.id in reader.claimed:  # `const app = module.exports = …`
        modules.export(reader, node, DEFAULT, reader.definitions[reader.scope].name if reader.scope != FILE else name)
    elif inner.type == "object" and reader.is_component:  # Vue's options
        reader.holders[inner.id] = DEFAULT
        reader.holders.update(
            {each.id: DEFAULT for pair in items(inner) for each in items(pair) if each.type == "object"}
        )
    elif inner.type == "object" and is_common:  # each key is an export
        reader.holders[inner.id] = "~"
        reader.bring(node, modules.ITSELF, "", "~")
        for each in items(inner):
            key = each.child_by_field_name("key") or each.child_by_field_name("name") or each
            reader.exported.update({member_name(reader, key): None} if key.type.endswith("identifier") else {})
            given = each.child_by_field_name("value") or next(iter(items(each)), None)
            if given and each.type == "spread_element" and (module := reader.required(given)):
                reader.bring(each, module, EVERYTHING, "")
            elif given and each.type == "pair" and given.type not in FUNCTIONS and not _has_methods(given):
                modules.export(reader, each, member_name(reader, each.child_by_field_name("key")), reader.chain(given))
    elif (parent := node.parent) and parent.type == "variable_declarator":
        modules.export(reader, node, DEFAULT, reader.text(parent.child_by_field_name("name")))
    elif inner.type in (*FUNCTIONS, "class", "object"):
        modules.export(reader, node, DEFAULT, name)
        _define(reader, node, name, inner, outer, OPAQUE, is_top=True)
    else:
        modules.export_value(reader, node, inner)


def pair(reader: ScriptReader, node: Node) -> None:
    value, holder = bare(node.child_by_field_name("value")), node.parent
    if not value or not holder:
        return
    name, chain = member_name(reader, node.child_by_field_name("key")), reader.holders.get(holder.id)
    if value.type in FUNCTIONS and value.id not in reader.later:
        kind = "function" if chain == "~" else "method"
        define_function(reader, node, name, kind, value, None, owner=reader.owners.get(holder.id, ""))
        reader.holders[value.id] = chain or OPAQUE
    elif chain == "~" and _has_methods(value):
        reader.holders[value.id] = name
        reader.define(node, name, "constant", None, gives=OPAQUE, signature=name)
    elif chain and chain != DEFAULT and _has_methods(value):
        reader.holders[value.id] = f"{chain}.{name}"
        reader.define(node, name, "property", None, signature=name)
    elif chain and chain != "~" and value.type in _NAMING and reader.scope != FILE:
        reader.member(name, reader.chain(value))


def shorthand(reader: ScriptReader, node: Node) -> None:
    if (holder := node.parent) and reader.holders.get(holder.id, "~") != "~" and reader.scope != FILE:
        reader.member(reader.text(node), reader.chain(node))


def loop(reader: ScriptReader, node: Node) -> None:
    """`for (… of …)`, and `catch`."""
    over = node.child_by_field_name("right") if reader.text(node.child_by_field_name("operator")) == "of" else None
    pattern = node.child_by_field_name("left") or node.child_by_field_name("parameter")
    for name, value in names_in(reader, pattern, f"{reader.chain(over)}.{EACH}" if over else OPAQUE):
        reader.declare(name, value, (over or node).end_byte if over else node.start_byte, node.end_byte)
