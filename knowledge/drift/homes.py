"""Where declared symbols are defined. A call, an import or a comment defines nothing."""

import re
from collections.abc import Collection, Iterator, Sequence

from ...domain.code import FILE, SELF, TYPES
from ...domain.declared import Declared, declared
from ...domain.drift import Home
from ...domain.scope import ANYTHING, Scope
from ...ports.formats.rendering.stamps import has_stamp
from ...ports.syntax.catalog import language_of
from .sources import Lines, Sources

TEXT = "text"
MOST_PARSED = 40  # files for each name, beside those that the task changed
_PROSE = re.compile(r"\.(?:md|mdx|markdown|rst|txt|adoc)$", re.IGNORECASE)
_REMARK = re.compile(r"\s*(?:#(?!define)|//|/\*|\*\s|--\s|;|<!--)")
_DEFINING = r"\b(?:def|class|func|function|fn|fun|struct|enum|interface|trait|type|const|let|var|val|module|define)\b"


class Locator:
    def __init__(
        self,
        sources: Sources,
        scope: Sequence[str] = (ANYTHING,),
        changed: Collection[str] = (),
        plans: Sequence[str] = (),
    ) -> None:
        self._sources, self._plans = sources, Scope(plans)
        self._scope = Scope(entry for entry in scope if entry != ANYTHING)
        self._changed = {path for path in changed if not self._plans.covers(path)}
        self._wrote_code = any(map(language_of, self._changed))

    def homes(self, spellings: Sequence[str]) -> dict[str, list[Home]]:
        """Where the task's own files have a symbol, its namesakes elsewhere are left out."""
        mentions = self._sources.mentions({declared(each).name for each in spellings})
        return {each: self.among(declared(each), mentions[declared(each).name]) for each in spellings}

    def among(self, wanted: Declared, lines: Lines, is_quick: bool = False) -> list[Home]:
        """`is_quick` parses only files with a line that looks like a definition."""
        lines = {path: found for path, found in lines.items() if wanted.is_in(path) and not self._plans.covers(path)}
        code = [path for path in lines if wanted.is_a_name and language_of(path)]
        likely = {path for path in code if any(_may_define(wanted.name, line) for _, line in lines[path])}
        code = sorted(likely if is_quick else code, key=lambda path: (path not in likely, path))
        own = [path for path in code if self._is_own(path)]
        own = [path for number, path in enumerate(own) if number < MOST_PARSED or path in self._changed]
        for paths in (own, [path for path in code if not self._is_own(path)][:MOST_PARSED]):
            self._sources.load(paths)
            if found := [home for path in paths for home in self._defined_in(wanted, path, lines[path])]:
                return found
        return [] if is_quick else list(self._as_text(wanted, lines))

    def _is_own(self, path: str) -> bool:
        return path in self._changed or self._scope.covers(path)

    def _defined_in(self, wanted: Declared, path: str, lines: list[tuple[int, str]]) -> list[Home]:
        facts, symbols = self._sources.facts(path), self._sources.symbols(path)
        named = [each for each in symbols if wanted.means(path, each.qualified, facts.package)]
        if named := [each for each in named if not each.definition.is_prototype] or named:
            return [Home(path, each.definition.line, each.qualified, each.definition.kind) for each in named]
        # What is no definition of its own: a variable, a field or an enum's member.
        assigned = [number for number, line in lines if _may_hold(wanted.name, line)]
        is_bound = any(each.name == wanted.name and each.scope == FILE for each in facts.bindings)
        if is_bound and wanted.means(path, wanted.name, facts.package):
            return [Home(path, (assigned or [lines[0][0]])[0], wanted.name, "variable")]
        fields = [each.scope for each in facts.bindings if each.name == f"{SELF}.{wanted.name}" and each.scope != FILE]
        imported = {each.alias for each in facts.imports}
        for holder in (each for each in symbols if each.definition.kind in TYPES):
            own, name = holder.definition, f"{holder.qualified}.{wanted.name}"
            inner = [each.definition for each in symbols if each.definition.scope == holder.number]
            is_set = any(own.line <= symbols[scope].definition.line <= own.end for scope in fields)
            inside = (number for number in assigned if own.line <= number <= own.end)
            direct = (number for number in inside if is_set or not any(m.line <= number <= m.end for m in inner))
            is_foreign = wanted.name in {*(base.rpartition(".")[2] for base in own.bases), *imported}
            if not is_foreign and wanted.means(path, name, facts.package) and (number := next(direct, 0)):
                return [Home(path, number, name, "field")]
        unread = (number for number, line in lines if facts.error_line and re.search(_DEFINING, line))
        return [Home(path, number, wanted.name, TEXT) for number in unread][:1]

    def _as_text(self, wanted: Declared, lines: Lines) -> Iterator[Home]:
        """Where no parser can tell, it is enough that the word stands in a file which could be meant."""
        for path in sorted(lines, key=lambda path: (not self._is_own(path), path)):
            if not wanted.is_a_name:
                counts = self._is_own(path)
            elif _PROSE.search(path):
                counts = self._is_own(path) and not self._wrote_code
            else:
                counts = not language_of(path) and (self._is_own(path) or not self._wrote_code)
            is_prose = _PROSE.search(path)
            said = (number for number, line in lines[path] if is_prose or not _REMARK.match(line))
            # What is rendered from a plan only repeats its declaration.
            if counts and (number := next(said, 0)) and not has_stamp(self._sources.text(path)):
                yield Home(path, number, ".".join(wanted.parts), TEXT)
                return


def _may_define(name: str, line: str) -> bool:
    word = re.escape(name)
    keyword, typed = rf"{_DEFINING}[^=]*?(?<![\w$]){word}(?![\w$])", rf"[\w>\]*&]\s+[*&]*(?:\w+::)*{word}\s*[(<{{]"
    is_a_statement = re.match(r"\s*(?:return|await|new|import|from|if|assert|yield|raise|throw)\b", line)
    opens = rf"^\s*{word}\s*(?:\(.*(?:\{{|->)\s*$|[:=])"
    return not (is_a_statement or _REMARK.match(line)) and bool(re.search(f"{keyword}|{typed}|{opens}", line))


def _may_hold(name: str, line: str) -> bool:
    """It stands there other than as a member of something else."""
    return not _REMARK.match(line) and bool(re.search(rf"(?:(?<![\w.$])|self\.|this\.){re.escape(name)}(?!\w)", line))
