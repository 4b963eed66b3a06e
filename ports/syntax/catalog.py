"""Which language a file is in. Nothing heavy is imported until one is read."""

from importlib import import_module

from ...domain.code import Facts

# By the name of the module that reads it.
ENDINGS = {
    "python": "py pyi pyw",
    "java": "java",
    "kotlin": "kt kts",
    "csharp": "cs",
    "vbnet": "vb",
    "swift": "swift",
    "solidity": "sol",
    "ruby": "rb rake ru gemspec",
    "php": "php",
    "c": "c",
    "cpp": "cc cpp cxx c++ hh hpp hxx h++ ipp tcc",
    "header": "h",
    "erlang": "erl hrl escript",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "vue": "vue",
    "svelte": "svelte",
    "astro": "astro",
    "go": "go",
    "rust": "rs",
}
_BY_ENDING = {ending: language for language, endings in ENDINGS.items() for ending in endings.split()}


def language_of(path: str) -> str:
    """Empty for a file that is not code."""
    stem, _, ending = path.rpartition(".")
    return _BY_ENDING.get(ending.lower(), "") if stem else ""


def read(language: str, source: bytes) -> Facts:
    """`source` is UTF-8, with LF line ends."""
    return import_module(f".languages.{language}", __package__).read(source) if language else Facts()
