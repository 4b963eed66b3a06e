"""What the checks' command lines run: scripts, and the targets of make, just and package managers."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

Command = tuple[str, tuple[str, ...]]

_WRAPPERS = {"env", "exec", "time", "timeout", "nice", "xvfb-run", "npx", "bunx", "uvx", "cross-env", "if", "then", "!"}
_LAUNCHERS = {"uv", "poetry", "pdm", "pipenv", "hatch", "bundle", "coverage", "deno", "go", "pnpm", "yarn", "npm"}
_VERBS = ("run", "exec")
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "source", "."}
_INTERPRETER = re.compile(r"(?:python|pypy)[\d.]*|node|tsx|ts-node|ruby|perl|php|lua|bun")
_VALUED = {"-W", "-X", "-o", "-r", "--require", "--import", "--with", "--group", "--extra", "--python", "--project"}
_FOLDER = {"-C", "--directory", "--prefix", "--cwd", "--dir"}
_FILE = {"-f", "--file", "--makefile", "--justfile"}
_RECIPES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "gmake": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_TOKEN = re.compile(r""""([^"]*)"?|'([^']*)'?|([;&|()\n]+)|([^\s;&|()"']+)""")


@dataclass
class Runs:
    programs: set[str] = field(default_factory=set[str])
    scripts: set[str] = field(default_factory=set[str])
    configs: set[str] = field(default_factory=set[str])
    recipes: dict[str, set[str]] = field(default_factory=dict[str, set[str]])  # file: targets, "" for the default
    packages: dict[str, set[str]] = field(default_factory=dict[str, set[str]])  # folder: script names


def invoked(commands: Sequence[Command]) -> Runs:
    return _invoked(tuple((folder, tuple(argv)) for folder, argv in commands))


@lru_cache(maxsize=16)  # asked again for each changed file
def _invoked(commands: tuple[Command, ...]) -> Runs:
    runs = Runs()
    for folder, argv in commands:
        _command(runs, _join(folder, "."), list(argv), 0)
    return runs


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _shell(runs: Runs, folder: str, line: str, depth: int) -> None:
    argv: list[str] = []
    for double, single, separator, bare in [*_TOKEN.findall(line), ("", "", ";", "")]:
        if not separator:
            argv.append(double or single or bare)
            continue
        if len(argv) == 2 and argv[0] == "cd":
            folder = _join(folder, argv[1])
        else:
            _command(runs, folder, argv, depth)
        argv = []


def _operands(argv: list[str], valued: set[str]) -> list[str]:
    return [word for last, word in pairwise(["", *argv]) if not word.startswith("-") and last not in valued]


def _command(runs: Runs, folder: str, argv: list[str], depth: int) -> None:
    # What precedes a program: options of a wrapper, variables, a time limit.
    words = [word for word in _operands(argv, _VALUED) if not re.match(r"\w+=|\d+[smh]?$", word)]
    if not words or depth > 8:
        return
    word, rest = words[0], argv[argv.index(words[0]) + 1 :]
    program = posixpath.basename(word)
    runs.programs.add(program)
    if "/" in word or program.endswith((".py", ".js", ".ts", ".go", ".sh")):
        runs.scripts.add(_join(folder, word))
    split = [part for word in rest for part in (word.split("=", 1) if word.startswith("--") else [word])]
    options = dict(pairwise(split))
    if program in _WRAPPERS:
        _command(runs, folder, rest, depth + 1)
    elif program in _LAUNCHERS and rest and rest[0] in (("exec",) if program.endswith(("npm", "yarn")) else _VERBS):
        _command(runs, folder, rest[1:], depth + 1)
    elif program in _SHELLS:
        line = next((value for flag, value in pairwise(rest) if re.fullmatch(r"-[a-z]{0,6}c", flag)), None)
        if line is not None:
            _shell(runs, folder, line, depth + 1)
        else:
            runs.scripts.update(_join(folder, script) for script in _operands(rest, _VALUED)[:1])
    elif program in _RECIPES or program in ("npm", "pnpm", "yarn", "bun"):
        folder = _join(folder, next((options[flag] for flag in sorted(_FOLDER) if flag in options), "."))
        targets = {word for word in _operands(split, _FOLDER | _FILE) if "=" not in word and not word.isdigit()}
        if program in _RECIPES:
            for name in [options[flag] for flag in _FILE if flag in options] or _RECIPES[program]:
                runs.recipes.setdefault(_join(folder, name), set()).update(targets or {""})
        else:
            runs.packages.setdefault(folder, set()).update("test" if name == "t" else name for name in targets)
            if program == "bun" and "test" not in targets:
                runs.scripts.update(_join(folder, name) for name in targets if "." in name)
    elif _INTERPRETER.fullmatch(program) and not {"-c", "--check", "-l"} & set(rest[:1]):  # those only parse
        for operand in _operands(rest, _VALUED)[:1]:
            if options.get("-m") == operand:
                module = operand.replace(".", "/")
                runs.scripts.update(_join(folder, module + ending) for ending in (".py", "/__main__.py"))
                _command(runs, folder, rest[rest.index(operand) :], depth + 1)
            else:
                runs.scripts.add(_join(folder, operand))
    elif program in ("pytest", "jest", "vitest", "mocha"):
        runs.configs.update(_join(folder, options[flag]) for flag in ("-c", "--config") if flag in options)
    elif program == "nox":
        runs.scripts.add(_join(folder, "noxfile.py"))
    elif program == "rake":
        runs.scripts.add(_join(folder, "Rakefile"))
