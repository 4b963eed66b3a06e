"""Follows each test across a change, and says which ones no longer do their job."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple

from .cases import Case, Suite
from .frameworks import named_as_test, reader

# The share of a vanished test's words, weighted by rarity, that must turn up elsewhere for it to count as reworked.
_KEPT = 0.6
# More tests than this with one fate in one file make one sign.
_LISTED = 5
# How many new tests that share a word with it a vanished one is compared with, to stay linear.
_CANDIDATES = 12


class _Placed(NamedTuple):
    path: str
    case: Case


# From the surest to the loosest. Bodies come first, so that deleting one of two namesakes blames the right one.
_IDENTITIES: tuple[Callable[[str, Case], Hashable], ...] = (
    lambda path, case: (path, case.group, case.name, case.body, case.skips),
    lambda path, case: (case.group, case.name, case.body, case.skips),
    lambda path, case: (case.name, case.body),
    lambda path, case: (path, case.group, case.name),
    lambda path, case: case.body or id(case),
    lambda path, case: (case.group, case.name),
    lambda path, case: (path, case.name),
)


def weakened(files: Mapping[str, tuple[str | None, str | None]]) -> Iterator[tuple[str, str]]:
    before: dict[str, Suite] = {}
    after: dict[str, Suite] = {}
    for path, (old, new) in files.items():
        if read := reader(path):
            before[path], after[path] = read(old or ""), read(new or "")
    if sum(suite.focused for suite in after.values()) > sum(suite.focused for suite in before.values()):
        for path in after:
            if after[path].focused > before[path].focused:
                yield path, "a test was focused, so the others do not run"

    pairs, lost, born = _pair(before, after)
    fates: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for old, new in pairs:
        if fate := _fate(old, new):
            fates[new.path, fate].append(old.case.name)
    mentions = {path: _commented(suite) for path, suite in after.items()} if lost else {}
    for path, case in _deleted(lost, born, before, after):
        commented = case.body and mentions[path].issuperset(re.findall(r"\w+", f"{case.name} {case.body}"))
        fates[path, "commented out" if commented else "deleted"].append(case.name)
    for (path, fate), names in fates.items():
        if len(names) > _LISTED:
            yield path, f"{len(names)} tests were {fate}, among them {_short(names[0])}"
        else:
            yield from ((path, f"the test {_short(name)} was {fate}") for name in names)


def _short(name: str) -> str:
    name = name if len(name) <= 100 else name[:99] + "…"
    return name if name.isidentifier() else f'"{name}"'


def _commented(suite: Suite) -> set[str]:
    text, plain = suite.source.text, suite.source.plain
    return {word[0] for word in re.finditer(r"\w+", text) if plain[word.start()] == " "}


def _pair(
    before: dict[str, Suite], after: dict[str, Suite]
) -> tuple[list[tuple[_Placed, _Placed]], list[_Placed], list[_Placed]]:
    lost = [_Placed(path, case) for path, suite in before.items() for case in suite.cases]
    born = [_Placed(path, case) for path, suite in after.items() for case in suite.cases]
    pairs: list[tuple[_Placed, _Placed]] = []
    for identity in _IDENTITIES:
        waiting: defaultdict[Hashable, deque[_Placed]] = defaultdict(deque)
        for new in born:
            waiting[identity(*new)].append(new)
        pairs += [(old, queue.popleft()) for old in lost if (queue := waiting.get(identity(*old)))]
        paired = {placed.case for pair in pairs for placed in pair}
        lost = [old for old in lost if old.case not in paired]
        born = [new for new in born if new.case not in paired]
    pairs += _reworded(lost, born)
    paired = {placed.case for pair in pairs for placed in pair}
    return pairs, [old for old in lost if old.case not in paired], [new for new in born if new.case not in paired]


def _reworded(lost: list[_Placed], born: list[_Placed]) -> Iterator[tuple[_Placed, _Placed]]:
    """Tests rewritten in their file under a name that only gained or lost a word or so."""
    stems = {case: _stems(case.name) for _, case in [*lost, *born]}
    index: defaultdict[tuple[str, str], list[_Placed]] = defaultdict(list)
    for new in born:
        for stem in stems[new.case]:
            index[new.path, stem].append(new)
    taken: set[Case] = set()
    for old in lost:
        ours = stems[old.case]
        for new in (new for stem in sorted(ours) for new in index[old.path, stem][:_CANDIDATES]):
            short, long = sorted((ours, stems[new.case]), key=len)
            if new.case not in taken and short <= long and 2 * len(short) >= len(long):
                taken.add(new.case)
                yield old, new
                break


def _stems(name: str) -> frozenset[str]:
    parts = {part.lower() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)} - {"test", "should"}
    return frozenset(part if part.isdigit() else part[:4] for part in parts)


def _fate(before: _Placed, after: _Placed) -> str | None:
    old, new = before.case, after.case
    if old.skips.always:
        return None
    if new.skips.always:
        return "skipped"
    if new.skips.marks > old.skips.marks:
        return "given a condition to be skipped on"
    if new.skipped_rows - old.skipped_rows > max(0, new.rows - old.rows):
        return "skipped for some parameters"
    if named_as_test(before.path) and not named_as_test(after.path):
        return "moved to a file not named as a test"
    if new.returns_early and not old.returns_early:
        return "cut short by an early return"
    # A call that is new may be a helper that took the assertions over.
    if (old.asserts and not new.asserts and new.calls <= old.calls) or (new.hollow and not old.hollow):
        return "left with no assertion that can fail"
    return None


def _deleted(
    lost: list[_Placed], born: list[_Placed], before: dict[str, Suite], after: dict[str, Suite]
) -> Iterator[_Placed]:
    """A split, merged or parametrised test leaves its words in other tests; a deleted one takes them along."""
    lost = [old for old in lost if not old.case.skips.always and not old.case.hollow]
    if not lost:
        return
    gone = {old.case for old in lost}
    # Words that survive only in a test that checks nothing have not survived.
    known = {call for case in gone for call in case.calls} if all(case.asserts for case in gone) else set[str]()
    idle = {case for _, case in born if case.skips.always or (not case.asserts and case.calls <= known)}
    gained: Counter[str] = Counter()
    spread: dict[str, Counter[str]] = {}
    for path in before:
        gained.update(after[path].words(without=[case.span for case in after[path].cases if case in idle]))
        gained.subtract(before[path].words(without=[case.span for case in before[path].cases if case in gone]))
        spread[path] = Counter(word for case in before[path].cases for word in case.words)
    for old in lost:
        weights = {word: 1 / spread[old.path][word] for word in old.case.words}
        kept = sum(weight for word, weight in weights.items() if gained[word] > 0)
        if not weights or kept < _KEPT * sum(weights.values()):
            yield old
