"""Rules in the syntax of .gitignore."""

import re
from collections.abc import Iterable
from itertools import groupby

_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_TOKEN = r"(?s)\\.|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]\\])*+\]|\*+|."
_NOTHING = "(?!)"


class Rules:
    """The last rule that matches decides, and nothing comes back from under a folder that is ignored."""

    def __init__(self, lines: Iterable[str]) -> None:
        rules = [rule for line in lines if (rule := _rule(line))]
        self._runs: list[tuple[bool, re.Pattern[str], re.Pattern[str]]] = []
        for ignores, run in groupby(reversed(rules), key=lambda rule: rule[0]):
            patterns = [rule[1:] for rule in run]
            by_name, by_path = (
                re.compile("|".join(each for anchored, each in patterns if anchored == kind) or _NOTHING, re.DOTALL)
                for kind in (False, True)
            )
            self._runs.append((ignores, by_name, by_path))
        self._folders = {"": False}

    def ignore(self, path: str) -> bool:
        """A folder's path ends with a slash."""
        cut = path.rfind("/", 0, -1) + 1
        if path[:cut] not in self._folders:
            for folder in (path[: place + 1] for place in range(cut) if path[place] == "/"):
                if folder not in self._folders:
                    self._folders[folder] = self.ignore(folder)
        if self._folders[path[:cut]]:
            return True
        for ignores, by_name, by_path in self._runs:
            if by_name.fullmatch(path, cut) or by_path.fullmatch(path):
                return ignores
        return False


def _rule(line: str) -> tuple[bool, bool, str] | None:
    """Whether it ignores, whether it starts at the root, and its pattern."""
    bare = line.rstrip(" ")
    bare += " " * (bare != line and (len(bare) - len(bare.rstrip("\\"))) % 2)
    glob = bare.removeprefix("!").removesuffix("/")
    if not glob or line.startswith("#"):
        return None
    # Each `**` takes the shortest run of folders, for good, as each `*` does of letters: so no rule is slow.
    runs, names = [""], glob.removeprefix("/").split("/")
    for place, name in enumerate(names):
        is_last = place == len(names) - 1
        if len(name) > 1 and not name.strip("*") and "/" in glob:
            runs.append("[^/]+" * is_last)
        else:
            runs[-1] += f"(?=[^/]){_name(name)}" + "/" * (not is_last)
    pattern = _joined(runs, "(?:[^/]+/)*")
    return not line.startswith("!"), "/" in glob, pattern + ("/" if bare.endswith("/") else "/?")


def _name(glob: str) -> str:
    runs = [""]
    for token in re.findall(_TOKEN, glob):
        if token[0] == "*":
            runs.append("")
        elif token[0] == "[" and len(token) > 1:
            runs[-1] += _set(token[1:-1])
        else:
            runs[-1] += {"?": "[^/]", "[": _NOTHING, "\\": _NOTHING}.get(token) or re.escape(token[-1])
    return _joined(runs, "[^/]*")


def _joined(runs: list[str], gap: str) -> str:
    return runs[0] + "".join(f"(?>{gap}?{run})" for run in runs[1:-1]) + (gap + runs[-1] if runs[1:] else "")


def _set(inside: str) -> str:
    negated, members = inside[:1] in ("!", "^"), ""
    for name, first, last in re.findall(r"(?s)\[:(\w+):\]|\\?(.)(?:-\\?(.))?", inside[negated:]):
        if name and name not in _CLASSES:
            return _NOTHING
        members += _CLASSES[name] if name else re.escape(first) + (f"-{re.escape(last)}" if last > first else "")
    return f"(?!/)[{'^' * negated}{members}]" if members else _NOTHING
