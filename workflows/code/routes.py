"""`code routes`: which handler serves which address."""

from ...domain.errors import UsageError
from ...domain.records import record
from ...knowledge.budget import Budget
from ...knowledge.routes import Endpoint, routes_of
from ..operations import Context, option
from .opening import graphs


@record
class RoutesRequest:
    filter: tuple[str, ...] = option(
        (), "words of a method, pattern, handler, framework or path", metavar="FILTER", positional=True
    )
    budget: int = option(16000, "the most tokens to print", metavar="N")
    branch: str | None = option(None, "ask about this branch", metavar="BRANCH")
    all_branches: bool = option(False, "ask about every branch")


@record
class RouteView:
    method: str
    pattern: str
    handler: str  # "" if it has no name
    framework: str
    path: str  # where the route is declared
    line: int
    handler_path: str | None  # None: the handler's definition was not found
    handler_line: int | None
    branch: str | None


@record
class Routes:
    routes: tuple[RouteView, ...]
    total: int  # before the filter
    omitted: dict[str, int]
    tokens_used: int


def routes(context: Context, request: RoutesRequest) -> Routes:
    if request.budget < 1:
        raise UsageError(f"A budget of {request.budget} tokens holds nothing.", "Give --budget a positive number.")
    opened = graphs(context, request.branch, request.all_branches)
    found = [_view(each, graph.label if len(opened) > 1 else None) for graph in opened for each in routes_of(graph)]
    words, budget = " ".join(request.filter).lower().split(), Budget(request.budget)
    kept = budget.fit("routes", (each for each in found if all(word in _text(each).lower() for word in words)), _text)
    return Routes(tuple(kept), len(found), budget.omitted, budget.used)


def _view(each: Endpoint, branch: str | None) -> RouteView:
    where = (each.handler.path, each.handler.definition.line) if each.handler else (None, None)
    return RouteView(each.method, each.pattern, each.written, each.framework, each.path, each.line, *where, branch)


def _text(each: RouteView) -> str:
    return f"{each.method} {each.pattern} {each.handler} {each.handler_path or each.path} {each.framework}"
