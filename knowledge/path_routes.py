"""The routes that follow from where a file lies: those of Next.js and SvelteKit, and Fastify's prefixes."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from ..domain.code import ANY, EVERYWHERE, FILE, Route
from .graph import Graph
from .linking.manifests import folders_above

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_SCRIPTS = (".js", ".jsx", ".ts", ".tsx")


def routes_by_path(graph: Graph) -> Iterator[tuple[str, Route]]:
    is_next: dict[str, bool] = {}
    for path in graph.files:
        if "/+" in path and "routes/" in path:
            yield from ((path, route) for route in _sveltekit(graph, path))
        elif path.endswith(_SCRIPTS) and ("app/" in path or "pages/" in path):
            parts = posixpath.splitext(path)[0].split("/")
            for at in (at for at, part in enumerate(parts[:-1]) if part in ("app", "pages")):
                root = "/".join(parts[: at - (parts[at - 1 : at] == ["src"])])
                if root not in is_next:
                    is_next[root] = _is_next(graph, root)
                if is_next[root]:
                    router = _app_router if parts[at] == "app" else _pages_router
                    yield from ((path, route) for route in router(graph, path, parts[at + 1 :]))
                    break


def autoloaded(graph: Graph, declared: Sequence[tuple[str, Route]]) -> Iterator[tuple[str, Route]]:
    """Fastify's autoload makes a prefix of the folders below `routes`. One named `_id` is a parameter."""
    for path in {path for path, route in declared if route.framework == "fastify" and "/routes/" in f"/{path}"}:
        manifests = (posixpath.join(folder, "package.json") for folder in folders_above(path))
        manifest = next((each for each in manifests if each in graph.files), "")
        if manifest and re.search(r'fastify[/-]autoload"', graph.source(manifest)):
            folders = f"/{path}".rpartition("/routes/")[2].split("/")[:-1]
            prefix = "/".join(re.sub("^_", ":", each) for each in folders)
            yield path, Route("fastify", EVERYWHERE, prefix, "", FILE, 1)


def _is_next(graph: Graph, root: str) -> bool:
    """With no manifest to say so, only Next.js is likely to have such files."""
    if any(posixpath.join(root, f"next.config.{ending}") in graph.files for ending in ("js", "mjs", "cjs", "ts")):
        return True
    if (manifest := posixpath.join(root, "package.json")) in graph.files:
        return '"next"' in graph.source(manifest)
    if any(path.endswith("package.json") for path in graph.files):
        return False
    homes = tuple(posixpath.join(root, source, "") for source in ("app", "src/app", "pages/api", "src/pages/api"))
    own = (posixpath.splitext(path)[0] for path in graph.files if path.startswith(homes) and path.endswith(_SCRIPTS))
    return any(stem.endswith(("/page", "/route")) or "pages/api/" in stem for stem in own)


def _app_router(graph: Graph, path: str, parts: Sequence[str]) -> Iterator[Route]:
    """Groups and slots are not in the address. Private and intercepting folders have none of their own."""
    if not any(part.startswith(("_", "(.")) for part in parts[:-1]):
        pattern = "/".join(part.replace("%5F", "_") for part in parts[:-1] if not part.startswith(("(", "@")))
        if parts[-1] == "page":
            yield _route(graph, path, "nextjs", "GET", pattern, "default")
        elif parts[-1] == "route":
            yield from (_route(graph, path, "nextjs", each, pattern, each) for each in _exported(graph, path, _METHODS))


def _pages_router(graph: Graph, path: str, parts: Sequence[str]) -> Iterator[Route]:
    if parts[-1] not in ("_app", "_document", "_error", "_middleware") and _exported(graph, path, ("default",)):
        pattern = "/".join(parts[:-1] if parts[-1] == "index" else parts)
        yield _route(graph, path, "nextjs", ANY if parts[0] == "api" else "GET", pattern, "default")


def _sveltekit(graph: Graph, path: str) -> Iterator[Route]:
    *folders, file = f"/{path}".partition("/src/routes/" if "src/routes/" in path else "/routes/")[2].split("/")
    pattern = "/".join(folder for folder in folders if not folder.startswith("("))
    if file.startswith(("+page.", "+page@")) and file.endswith(".svelte"):
        yield _route(graph, path, "sveltekit", "GET", pattern, "default")
    elif file in ("+server.js", "+server.ts"):
        for name in _exported(graph, path, (*_METHODS, "fallback")):
            yield _route(graph, path, "sveltekit", ANY if name == "fallback" else name, pattern, name)
    elif file in ("+page.js", "+page.ts", "+page.server.js", "+page.server.ts"):
        yield from (_route(graph, path, "sveltekit", "GET", pattern, name) for name in _exported(graph, path, ["load"]))
        for symbol in graph.symbols(path):
            if symbol.qualified == f"actions.{(name := symbol.definition.name)}":
                action = pattern if name == "default" else f"{pattern}?/{name}"
                yield Route("sveltekit", "POST", f"/{action}", symbol.qualified, FILE, symbol.definition.line)


def _exported(graph: Graph, path: str, names: Sequence[str]) -> list[str]:
    outline = graph.outline(path)
    own = {each.name for each in (*outline.definitions, *outline.bindings) if each.scope == FILE}
    return [name for name in names if name in own or any(each.alias == name for each in outline.imports)]


def _route(graph: Graph, path: str, framework: str, method: str, pattern: str, name: str) -> Route:
    outline = graph.outline(path)
    own = next((each.value for each in outline.bindings if (each.name, each.scope) == (name, FILE)), name)
    line = next((each.line for each in outline.definitions if each.scope == FILE and each.name in (own, name)), 1)
    return Route(framework, method, f"/{pattern}", name, FILE, line)
