"""Accounts, roles, briefings and receipts as lines of text."""

from collections.abc import Iterator

from ...domain.text import counted, duration, listing, one_line
from ...workflows.auth import Accounts
from ...workflows.hierarchy import Brief, Hierarchy, RoleView

Lines = Iterator[str]

_OUTAGES = {"login": "was refused", "limit": "is at its usage limit", "overload": "is overloaded"}


def accounts(result: Accounts) -> Lines:
    width = min(30, max(len(each.agent) for each in result.accounts))
    for each in result.accounts:
        checked = "; a live probe was answered" if each.verified else ""
        checked += ", and it edits only where it may" * each.certified
        yield f"{one_line(each.agent):{width}}  {each.problem or f'billed to {each.billed_to}{checked}'}"
        if each.remedy:
            yield f"{'':{width}}  {each.remedy}"
        if each.outage:
            until = f"until {each.until[:19]}Z" if each.until else "and waits for you"
            yield f"{'':{width}}  In a run, the account {each.account} {_OUTAGES[each.outage]}, {until}."
    if not any(each.verified for each in result.accounts):
        yield from ("", "Nothing was sent. To try one, run `cohorte auth verify PROVIDER --live`.")


def receipt(result: object) -> Lines:
    yield str(result)


def brief(result: Brief) -> Lines:
    from .brief_views import prompt_report

    for report in result.prompt_reports:
        yield from prompt_report(report)
    yield from () if result.prompt_reports else result.text.rstrip("\n").split("\n")


def roles(result: Hierarchy) -> Lines:
    yield "you: answer approvals, questions and escalations"
    general, indent = [each for each in result.roles if not each.of], ""
    for each in general:
        is_above = each.role in ("main", "manager")
        branch, below = ("└─ ", "   ") if is_above or each is general[-1] else ("├─ ", "│  ")
        yield f"{indent}{branch}{' '.join(filter(None, (each.name, each.role)))}: {each.duty}"
        yield f"{indent}{below}{_terms(each)}"
        indent += "   " * is_above
    if own := [each for each in result.roles if each.of]:
        yield from ("", "With terms of their own:", *(f"  {each.of}, {each.role}: {_terms(each)}" for each in own))
    caps = [f"Budget of {whose}: {cap}." for whose, cap in _budgets(result) if cap]
    caps += [f"The account {one_line(name)} has {counted(slots, 'slot')}." for name, slots in result.slots.items()]
    yield from ("", *caps, f"As pinned by run {result.run}." if result.run else "As the config stands.")


def _budgets(result: Hierarchy) -> list[tuple[str, object]]:
    return [("each feature", result.feature_budget), *result.own_budgets.items(), ("the run", result.run_budget)]


def _terms(view: RoleView) -> str:
    parts = [
        view.agent + (f" ({view.driver})" if view.driver != view.agent else ""),
        view.model and f"model {view.model}",
        view.effort and f"effort {view.effort}",
        view.tools is not None and f"tools {listing(view.tools, 20) or 'none'}",
        view.fallback and f"then {listing(view.fallback)}",
        view.retries is not None and f"retries {view.retries}",
        f"stall {duration(view.stall)}",
        f"wall {duration(view.wall)}",
        view.spend and f"at most {view.spend}",
    ]
    return one_line("; ".join(str(part) for part in parts if part), 500)
