"""Where files use a symbol that another change has reshaped. Each file is judged alone, so a draft can be too."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence

from ...domain.code import CALLABLES, EVERYTHING, FILE, FOREIGN, Facts
from ...domain.declared import declared
from ...domain.drift import MOST_KEPT, Reshaped, Use, Uses
from ...domain.scope import Scope
from ...ports.syntax.catalog import language_of
from ..asking.library import Library
from ..linking.rules import family_of
from .homes import Locator
from .sources import Sources

_MOST_PARSED, _MOST_BETWEEN = 100, 20
_OF_A_FOLDER = ("__init__", "index", "mod", "lib", "main")


def answer(library: Library, question: Uses) -> tuple[Use, ...]:
    sources, scope = Sources(library.git, question.commit, question.drafts), Scope(question.entries)
    homes = Locator(sources, question.entries, question.drafts).homes(question.symbols)
    spans = [
        (home.path, range(each.definition.line, each.definition.end + 1))
        for found in homes.values()
        for home in found
        for each in (sources.symbols(home.path) if language_of(home.path) else ())
        if each.qualified == home.name
    ]

    def is_whole(path: str) -> bool:
        return path in question.drafts or scope.covers(path)

    paths, found = {path for path, _ in spans}, list[Use]()
    for each, places in uses_in(sources, question.reshaped, lambda path: is_whole(path) or path in paths):
        own = (
            f"{path}:{line}"
            for path, line in places
            if is_whole(path) or any(path == home and line in span for home, span in spans)
        )
        said = [*own][:MOST_KEPT]
        said += ["your declared symbols"] * any(declared(one).means(each.path, each.name) for one in question.symbols)
        word = re.escape(word_of(each))
        said += ["your task's text"] * bool(re.search(rf"(?<!\w){word}\(|`[\w.]*(?<!\w){word}`", question.text))
        found += [Use(each, tuple(said))] * bool(said)
    return tuple(found)


def word_of(symbol: Reshaped) -> str:
    """By which it is called."""
    parts = symbol.name.split(".")
    return parts[-2] if symbol.kind == "constructor" and len(parts) > 1 else parts[-1]


def uses_in(
    sources: Sources, reshaped: Sequence[Reshaped], is_wanted: Callable[[str], bool]
) -> Iterator[tuple[Reshaped, list[tuple[str, int]]]]:
    mentions = sources.mentions({word_of(each) for each in reshaped})
    code = {path for lines in mentions.values() for path in lines if language_of(path) and is_wanted(path)}
    sources.load(parsed := sorted(code)[:_MOST_PARSED])
    for each in reshaped:
        paths = (path for path in parsed if path in mentions[word_of(each)] and family_of(path) == family_of(each.path))
        yield each, [(path, line) for path in paths for line in _lines(each, path, sources.facts(path), sources)]


def _lines(symbol: Reshaped, path: str, facts: Facts, sources: Sources) -> list[int]:
    word, holder = word_of(symbol), symbol.name.split(".")[0]
    is_member, is_home = word != holder, path == symbol.path
    imported = [each for each in facts.imports if each.name == holder]
    has_own = any(each.name == holder and each.scope == FILE and not each.is_prototype for each in facts.definitions)
    names_its_type = is_member and holder in sources.text(path)
    if not is_home and (has_own or not _can_reach(symbol, path, facts, names_its_type, sources)):
        return []
    names = {word, *(each.alias for each in imported if not is_member)}
    calls = [each.line for each in facts.calls if each.name in names and not each.callee.startswith(FOREIGN)]
    heirs = [each.line for each in facts.definitions if any(base.rpartition(".")[2] in names for base in each.bases)]
    # To name a function whose parameters changed does no harm; to name one that is gone does.
    is_harmed = not is_member and (not symbol.new or symbol.kind not in CALLABLES)
    return sorted({*calls, *heirs, *(each.line for each in imported if is_harmed)})


def _can_reach(symbol: Reshaped, path: str, facts: Facts, names_its_type: bool, sources: Sources) -> bool:
    """A namesake that is imported from somewhere else is not it."""
    places, holder = _names_of(symbol.path) - {"src"}, symbol.name.split(".")[0]

    def leads_there(module: str, name: str = "") -> bool:
        return _last_step(module) in (*places, "", "crate", "super", holder) or name in places

    def is_passed_on(module: str) -> bool:
        """By a file that only exports it again."""
        mentioning = {each for lines in sources.mentions(places).values() for each in lines if language_of(each)}
        between = sorted(each for each in mentioning - {path} if _last_step(module) in _names_of(each))[:_MOST_BETWEEN]
        imports = (each for file in between for each in sources.facts(file).imports)
        return any(each.name in (holder, EVERYTHING) and leads_there(each.module) for each in imports)

    if named := [each for each in facts.imports if each.name == holder]:
        return any(leads_there(each.module) or is_passed_on(each.module) for each in named)
    is_near = posixpath.dirname(path) == posixpath.dirname(symbol.path)
    return is_near or names_its_type or any(leads_there(each.module, each.name) for each in facts.imports)


def _names_of(path: str) -> set[str]:
    """Those with which an import of it, or of a folder around it, may end."""
    folder, stem = posixpath.dirname(path), posixpath.splitext(posixpath.basename(path))[0]
    return {*folder.split("/"), *([] if stem in _OF_A_FOLDER and folder else [stem, stem.partition(".")[0]])} - {""}


def _last_step(module: str) -> str:
    """In a path, such as `./cart.service`, a dot or a dash is part of a name."""
    is_a_file = ("/" in module and language_of(module)) or re.search(r"\.(?:h|hpp|rb|php|sol|dart)$", module)
    named = (posixpath.splitext(module)[0] if is_a_file else module).removesuffix("/index")
    steps = re.findall(r"\w[\w.-]*" if "/" in module else r"[\w-]+", named)
    return steps[-1] if steps else ""
