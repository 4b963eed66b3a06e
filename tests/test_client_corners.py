"""What the real Codex and Claude cannot be made to do: their clients meet stand-ins, in this process."""

import contextlib
import time
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
import trio
import trio.testing

from cohorte.domain.standing import Cause
from cohorte.ports.agents.acp.outages import gave_up
from cohorte.ports.agents.claude.client import Claude
from cohorte.ports.agents.claude.outages import OutageWatch
from cohorte.ports.agents.codex import client as codex_client
from cohorte.ports.agents.codex.activity import Activity
from cohorte.ports.agents.driving import ClientFailed
from cohorte.ports.agents.rpc import RpcError

BUSY = RpcError(-32001, "Server overloaded; retry later.")


@pytest.fixture
def liaison():
    return Mock(halted=trio.Event(), policy=SimpleNamespace(output=None, session="old"))


async def codex_that(liaison, *notices, refusals=()):
    """It meets each turn with these notices, once it has refused so many requests."""
    codex, left = codex_client.Codex(liaison), []

    async def request(method, _):
        if left:
            raise left.pop()
        for notice in notices if method == "turn/start" else ():
            codex.notified(*notice)

    await codex.greet(Mock(request=request))
    left += refusals
    return codex


def ended(status, **more):
    return "turn/completed", {"turn": {"status": status, **more}}


async def test_only_a_turn_that_cohorte_interrupted_ends_well_so(liaison):
    codex = await codex_that(liaison, ("turn/started", {"turn": {"id": "one"}}))

    async def end(is_ours):
        await trio.testing.wait_all_tasks_blocked()
        if is_ours:
            await codex.interrupt()
        codex.notified(*ended("interrupted"))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(end, True)
        await codex.turn("Go.")
        nursery.start_soon(end, False)
        with pytest.raises(ClientFailed, match="not by cohorte"):
            await codex.turn("Go on.")


async def test_a_busy_app_server_is_asked_again_and_costs_no_session(liaison, monkeypatch):
    monkeypatch.setattr(codex_client, "_PAUSES", (0, 0, 0))
    await (await codex_that(liaison, ended("completed"), refusals=[BUSY] * 3)).turn("Go.")
    with pytest.raises(ClientFailed, match="too busy") as raised:
        await (await codex_that(liaison, ended("completed"), refusals=[BUSY] * 4)).turn("Go.")
    assert not isinstance(raised.value, RpcError)  # which would be taken for a lost session or a bad key
    liaison.session_opened.assert_called_once_with("old")


async def test_another_limit_s_news_does_not_hide_when_the_full_one_resets(liaison):
    def limit(name, used, resets_at):
        told = {"limitId": name, "primary": {"usedPercent": used, "resetsAt": resets_at}}
        return "account/rateLimits/updated", {"rateLimits": told}

    soon = time.time() + 3600
    limits = [limit("over", 100, 5), limit("main", 100, soon), limit("weekly", 100, soon + 9), limit("other", 3, 0)]
    await (await codex_that(liaison, *limits, ended("failed", error={"codexErrorInfo": "usageLimitExceeded"}))).turn(
        "Go"
    )
    [halt] = liaison.halt.call_args.args
    assert (halt.cause, halt.resets_at) == (Cause.LIMIT, soon)


async def test_a_403_is_an_outage_only_once_codex_gives_up(liaison):
    error = {"codexErrorInfo": {"responseStreamConnectionFailed": {"httpStatusCode": 403}}}
    await (await codex_that(liaison, ("error", {"willRetry": True, "error": error}), ended("completed"))).turn("Go.")
    assert not liaison.halt.called
    await (await codex_that(liaison, ended("failed", error=error))).turn("Go.")
    assert liaison.halt.call_args.args[0].cause is Cause.LOGIN


@pytest.mark.parametrize(
    ("words", "is_outage"),
    [
        ('This model requires moderation. Your input was flagged for "unauthorized access"', False),
        ("Request blocked: prompt injection patterns detected", False),
        ('{"code": "content_policy_violation"}', False),
        ("Violated guardrail policy", False),
        ("Country, region, or territory not supported", True),
        ("Your account was flagged, and is suspended", True),
    ],
)
async def test_a_403_for_one_prompt_fails_its_attempt_and_halts_no_account(liaison, words, is_outage):
    text, watch = f"unexpected status 403 Forbidden: {words}", OutageWatch()
    watch.error = "authentication_failed"
    causes = [halt and halt.cause for halt in (gave_up(text, -32603), gave_up(words, 403), watch.gave_up(403, text))]
    assert causes == [Cause.LOGIN if is_outage else None] * 3
    error = {"message": text, "codexErrorInfo": {"httpConnectionFailed": {"httpStatusCode": 403}}}
    codex = await codex_that(liaison, ended("failed", error=error))
    with contextlib.nullcontext() if is_outage else pytest.raises(ClientFailed, match="403 Forbidden"):
        await codex.turn("Go.")
    assert liaison.halt.called is is_outage


@pytest.mark.parametrize("phase", [None, "commentary", "partial_answer", "final_answer"])
def test_the_budget_is_looked_at_after_all_but_last_words(liaison, phase):
    activity = Activity(liaison)
    activity.take("item/completed", {"item": {"type": "agentMessage", "text": "So.", "phase": phase}}, True)
    activity.take("thread/tokenUsage/updated", {"tokenUsage": {"total": {"inputTokens": 9}}}, True)
    assert liaison.halt_if_spent.called is (phase in ("commentary", "partial_answer"))


async def test_claude_is_interrupted_though_its_sdk_has_lost_a_private_method(liaison):
    sdk = SimpleNamespace(interrupt=AsyncMock())
    claude = Claude(liaison, sdk, AsyncMock())
    for _ in range(2):
        await claude.interrupt()
    assert sdk.interrupt.await_count == 2
    [shown] = liaison.show.call_args_list
    assert "cost is known only when a turn ends" in shown.args[0]


def test_a_key_s_429_halts_claude_early_only_if_it_names_a_wait():
    def halts(*delays):
        return [bool(watch.retrying(at, 429, "rate_limit", delay)) for at, delay in enumerate(delays, 1)]

    watch, unasked = OutageWatch(), (614, 1071, 2394, 4469)
    assert halts(*unasked) == [False, False, False, True]
    watch.has_api_key = True
    assert halts(1221, 1068, 2322, 4059) == [False, False, False, True]
    assert not any(halts(*unasked))
