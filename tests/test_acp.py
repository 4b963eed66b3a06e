"""The ACP driver beyond the conformance suite: corners of the protocol with a fake agent, and the two real ones."""

import contextlib
import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from cohorte.domain.agents import Agent, Driver
from cohorte.domain.errors import Refusal
from cohorte.domain.scope import Bounds
from cohorte.domain.spending import Spend
from cohorte.domain.standing import Cause
from cohorte.ports.agents.acp import provider
from cohorte.ports.agents.acp.outages import gave_up, outage

from .support.proving import Ground
from .support.rigs import TOKENS_IN, Refuse, Report, Say, Shell, Write
from .support.rigs.acp import Gemini, OpenCode

FAKE = Path(__file__).with_name("support") / "fake_acp.py"
OPTIONS = [{"optionId": f"id-{kind}", "kind": kind} for kind in ("allow_always", "reject_once", "allow_once")]
UNREAD = {"id": None, "error": {"code": -32700, "message": "Parse error"}}
LOADS = {"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}}


@pytest.fixture
def ground(inside, monkeypatch):
    return Ground(inside, monkeypatch)


class Fake(contextlib.nullcontext):
    def __init__(self, site):
        super().__init__(self)
        self._script, self._log = site.folder / "script.json", site.folder / "received"
        self.env = {}
        self.table = {"driver": "acp", "command": [sys.executable, str(FAKE), str(self._script), str(self._log)]}

    def plays(self, *prompts, initialize=(), **methods):
        acts = {f"session/{name}": [act] for name, act in methods.items()}
        self._script.write_text(json.dumps({"initialize": [initialize], "session/prompt": prompts} | acts))
        self._log.write_text("")
        return self

    @property
    def received(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()]

    def params(self, method):
        return [each["params"] for each in self.received if each.get("method") == method]

    @property
    def answers(self):
        outcomes = [each["result"]["outcome"] for each in self.received if "result" in each]
        return [each.get("optionId", "cancelled").removeprefix("id-").removesuffix("_once") for each in outcomes]


@pytest.fixture
def fake(inside):
    return Fake(inside)


def words(text, **more):
    return {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}, **more}


def call(name, kind=None, status="completed", **more):
    return {"sessionUpdate": "tool_call", "toolCallId": name, "kind": kind, "status": status, "title": "tiger", **more}


def cost(amount, currency="USD"):
    return {"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"amount": amount, "currency": currency}}


def asks(kind, *paths, options=OPTIONS, **arguments):
    places = [{"path": str(path)} for path in paths]
    about = {"toolCallId": f"{kind}{paths}{arguments}", "kind": kind, "locations": places, "rawInput": arguments}
    params = {"sessionId": "one", "toolCall": about, "options": options}
    return {"method": "session/request_permission", "params": params}


def spent(ground, measure):
    return sum(data[measure] or 0 for data in ground.told("agent.usage"))


def tools(ground):
    return [(data["category"], data["outcome"]) for data in ground.told("agent.tool")]


async def test_updates_become_a_transcript_events_and_spend(ground, fake):
    plan = [{"content": "Read", "status": "completed"}, {"content": "Mend", "status": "pending"}]
    usage = {"inputTokens": 100, "outputTokens": 10, "cachedReadTokens": 60, "totalTokens": 110}
    fake.plays(
        [
            *(words("Let me "), {"sessionUpdate": "from_the_future"}, words("look.")),
            {"method": "fs/read_text_file", "params": {"path": "README"}},
            *(call("a", "read", "pending"), call("b", "teleport", "pending"), call("a"), call("b", status="failed")),
            call("c", "execute", rawInput={"command": ["make", "all"]}, rawOutput={"exit_code": 2}),
            *({"sessionUpdate": "plan", "entries": plan}, cost(0.25), cost(9, "EUR"), cost(0.75)),
            *(words("One", messageId="1"), words('{"note":', messageId="2"), words(' "Fine"}', messageId="2")),
            {"result": {"stopReason": "end_turn", "usage": usage}},
        ],
        initialize=[{"print": "A banner"}],
    )
    async with ground.using(fake, prices={"input": 1000, "output": 1000}):
        outcome = await ground.run()
    assert outcome.succeeded, outcome.output
    assert {"Let me look.", "One", "> execute make all"} <= set(outcome.output.splitlines())
    assert json.loads(outcome.report) == {"note": "Fine"}
    assert outcome.standing.handoff.next == "Mend"
    assert tools(ground) == [("read", "ok"), ("other", "failed"), ("execute", "failed")]
    assert [data["tool"] for data in ground.told("agent.tool")] == ["read", "other", "execute"]
    measures = ("turns", "estimated_cost", "input_tokens", "cache_read_tokens", "output_tokens")
    assert [spent(ground, measure) for measure in measures] == [3, 0.75, 40, 60, 10]
    assert [each["error"]["code"] for each in fake.received if "error" in each] == [-32601]


@pytest.mark.slow
async def test_a_session_resumes_with_no_replay_and_only_in_its_worktree(ground, fake):
    async with ground.using(fake.plays([words("Done."), cost(0.5)])):
        job = await ground.start()
        session = (await ground.finish(job)).standing.session
        ground.executor.release(job)

        fake.plays(
            [words("Done."), cost(0.75)], initialize=[LOADS], load=[words("Long ago"), call("a", "read"), cost(0.5)]
        )
        outcome = await ground.run(session=session)
        assert [params["sessionId"] for params in fake.params("session/load")] == ["one"]
        assert "Long ago" not in outcome.output
        assert not tools(ground)
        assert [data["estimated_cost"] for data in ground.told("agent.usage") if not data["turns"]] == [0.5, 0.25]

        fake.plays(initialize=[LOADS])  # the first worktree is still taken
        outcome = await ground.run(session=session)
    assert outcome.succeeded
    assert "starts afresh" in outcome.output
    assert not fake.params("session/load")


@pytest.mark.slow
async def test_a_turns_allowance_cancels_the_turn(ground, fake):
    fake.plays([call("a", "read"), call("b", "read"), {"await": "session/cancel"}, asks("edit", "late.txt")])
    async with ground.using(fake):
        outcome = await ground.run(allowance=Spend(turns=2))
    assert outcome.standing.halt.cause is Cause.BUDGET
    assert fake.answers == ["cancelled"]
    assert {data["input_tokens"] for data in ground.told("agent.usage")} == {None}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "table", "told"),
    [
        ({"initialize": [{"print": "Usage: agent"}, {"exit": "No such flag"}]}, {}, "exited with 1: No such flag"),
        ({"initialize": [{"result": {"protocolVersion": 7}}]}, {}, "version 7 of the protocol"),
        ({"new": [{"result": {"sessionId": 3}}]}, {}, "new session breaks the protocol (sessionId:"),
        ({"prompt": [{"print": "oops"}, {"await": "never"}]}, {}, "no message of the protocol: oops"),
        ({"prompt": [{"sessionUpdate": "tool_call"}]}, {}, "`tool_call` breaks the protocol (toolCallId:"),
        ({"prompt": [{"result": {"stopReason": "refusal"}}]}, {}, "its model refused"),
        ({"prompt": [call("a", "execute")]}, {"tools": ["read"]}, "kind `execute` unasked"),
        ({"prompt": [words(" "), words("Hm", sessionUpdate="agent_thought_chunk")]}, {}, "gave an empty reply"),
        ({"prompt": [{"print": json.dumps(UNREAD)}, {"await": "never"}]}, {}, "failed: Parse error"),
        ({}, {"model": "big"}, "no choice of model"),
    ],
)
async def test_a_failure_is_named_in_the_last_line(ground, fake, script, table, told):
    async with ground.using(fake.plays(**script), **table):
        outcome = await ground.run()
    assert not outcome.succeeded
    assert outcome.standing.halt is None
    assert told in outcome.output.splitlines()[-1]
    assert "Traceback" not in outcome.output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"new": [{"error": {"code": -32000, "message": "Log in first"}}]}, Cause.LOGIN),
        ({"prompt": [{"result": {"stopReason": "max_turn_requests"}}]}, Cause.LOOP),
        ({"prompt": [{"error": {"code": -32603, "message": "Oh", "data": {"statusCode": 502}}}]}, Cause.OVERLOAD),
        ({"prompt": [{"error": {"code": -32603, "message": "Oh", "data": {"statusCode": 403}}}]}, Cause.LOGIN),
    ],
)
async def test_the_protocol_s_own_reasons_halt_it(ground, fake, script, cause):
    async with ground.using(fake.plays(**script)):
        assert (await ground.run()).standing.halt.cause is cause


@pytest.mark.slow
@pytest.mark.parametrize(("second", "succeeds"), [([words("It is all done.")], True), ([], False)])
async def test_a_resumed_session_that_says_nothing_is_asked_once_more(ground, fake, second, succeeds):
    async with ground.using(fake.plays()):
        job = await ground.start()
        session = (await ground.finish(job)).standing.session
        ground.executor.release(job)
        fake.plays([], second, initialize=[LOADS])
        outcome = await ground.run(session=session)
    assert (outcome.succeeded, "gave an empty reply" in outcome.output) == (succeeds, not succeeds)
    assert ["reply was empty" in each["prompt"][0]["text"] for each in fake.params("session/prompt")] == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize(("act", "path"), [("write", "README"), ("write", "new.txt"), ("delete", "README")])
async def test_an_edit_that_it_does_not_tell_of_is_no_empty_reply(ground, fake, act, path):
    async with ground.using(fake.plays([{act: path}])):
        outcome = await ground.run()
    assert outcome.succeeded, outcome.output
    assert ground.files(outcome) == {path}


@pytest.mark.slow
async def test_a_provider_s_headers_make_no_outage_and_are_not_shown(ground, fake):
    data = {"statusCode": 400, "responseHeaders": {"x-ratelimit-remaining": "99", "set-cookie": "walrus"}}
    async with ground.using(fake.plays([{"error": {"code": -32603, "message": "Too long", "data": data}}])):
        outcome = await ground.run()
    assert outcome.standing.halt is None
    assert "Too long {'statusCode': 400}" in outcome.output
    assert "walrus" not in outcome.output


@pytest.mark.slow
@pytest.mark.parametrize("headers", [{"Retry-After": "7200"}, {"retry-after": "1", "retry-after-ms": "7200000"}])
async def test_a_provider_s_headers_say_when_its_limit_resets(ground, fake, headers):
    error = {"code": -32603, "message": "Slow down", "data": {"statusCode": 429, "responseHeaders": headers}}
    async with ground.using(fake.plays([{"error": error}])):
        halt = (await ground.run()).standing.halt
    assert (halt.cause, halt.resets_at) == (Cause.LIMIT, pytest.approx(time.time() + 7200, abs=600))


@pytest.mark.slow
async def test_an_error_about_a_notification_fails_no_request(ground, fake):
    unknown = {"id": None, "error": {"code": -32601, "message": "Method not found"}}
    async with ground.using(fake.plays([{"print": json.dumps(unknown)}, words("Done.")])):
        assert (await ground.run()).succeeded


@pytest.mark.slow
@pytest.mark.parametrize("end", [{"result": {"stopReason": "cancelled"}}, {"error": {"code": -32800, "message": "No"}}])
async def test_a_denial_that_no_option_gives_cancels_the_turn_and_is_then_explained(ground, fake, end):
    always = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "reject_always")]
    fake.plays([asks("edit", "a.py", options=always), asks("edit", "b.py"), end], [asks("edit", "c.py")])
    async with ground.using(fake):
        outcome = await ground.run()
    assert outcome.succeeded, outcome.output
    assert (fake.answers, len(fake.params("session/cancel"))) == (["cancelled", "cancelled", "allow"], 1)
    assert "denied. It can be allowed only for good" in fake.params("session/prompt")[1]["prompt"][0]["text"]


@pytest.mark.slow
async def test_model_and_effort_are_chosen_among_its_settings(ground, fake):
    models = {"id": "m", "category": "model", "options": [{"name": "All", "options": [{"value": "big"}]}]}
    efforts = {"id": "e", "category": "thought_level", "options": [{"value": "3", "name": "High"}]}
    offer = [{"result": {"sessionId": "one", "configOptions": [models]}}]
    fake.plays(new=offer, set_config_option=[{"result": {"configOptions": [models, efforts]}}])
    async with ground.using(fake, model="big", effort="high"):
        assert (await ground.run()).succeeded
    chosen = [(params["configId"], params["value"]) for params in fake.params("session/set_config_option")]
    assert chosen == [("m", "big"), ("e", "3")]
    async with ground.using(fake, model="huge"):
        assert "no model `huge`. It offers: big" in (await ground.run()).output


@pytest.mark.slow
async def test_permission_follows_the_rules(ground, fake):
    site, home = ground.site, ground.site.folder / "home"
    (home / ".ssh").mkdir()
    (site.repo / "link").symlink_to(home / ".ssh")
    site.git("add", "link")
    site.commit({"README": "linked\n"})
    cases = [
        (asks("edit", "src/a.py"), "allow"),
        (asks("edit", "docs/beyond.md"), "allow"),
        (asks("edit", "src/a.py", "ci.yml"), "reject"),
        (asks("delete", ".git"), "reject"),
        (asks("edit", site.repo / "README"), "reject"),
        (asks("edit", site.folder / "elsewhere"), "reject"),
        (asks("edit"), "reject"),
        (asks("edit", "src/b.py", options=OPTIONS[:2]), "reject"),
        (asks("execute", command="git stash list"), "allow"),
        (asks("execute", command=["git", "stash"]), "reject"),
        (asks("read", home / "notes"), "allow"),
        (asks("read", file_path="~/.ssh/config"), "reject"),
        (asks("read", "link/config"), "reject"),
        (asks("search", home), "reject"),
        (asks("search"), "allow"),
        (asks("switch_mode"), "reject"),
        (asks("fetch", url="a-page"), "reject"),
    ]
    async with ground.using(fake.plays([step for step, _ in cases]), read=[str(home)]):
        outcome = await ground.run(bounds=Bounds(("src/",), ("ci.yml",), may_ask=True))
        assert fake.answers == [answer for _, answer in cases]
        assert outcome.report is None
        assert "denied. You are not permitted to fetch a-page" in fake.params("session/prompt")[1]["prompt"][0]["text"]

        fake.plays([asks("edit", "src/a.py"), asks("edit", "docs/beyond.md")])
        await ground.run(bounds=Bounds(("src/",)))
        assert fake.answers == ["allow", "reject"]


@pytest.mark.slow
async def test_a_person_is_asked_for_what_the_rules_leave_open(ground, fake):
    steps = [asks("fetch", url="a-page"), asks("read", ground.site.repo / "README")]
    async with ground.using(fake.plays(steps)):
        outcome = await ground.run(may_ask=True, permitted=("fetch a-page",))
    assert fake.answers == ["allow", "cancelled"]
    halt = outcome.standing.halt
    assert (halt.cause, halt.text) == (Cause.PERMISSION, f"read {ground.site.repo}/README")


@pytest.mark.slow
async def test_tools_and_a_reviewer_s_limits_hold_even_if_questions_are_skipped(ground, fake):
    steps = [asks("read", "README"), asks("edit", "README"), asks("execute", command="ls"), asks("fetch", url="a")]
    async with ground.using(fake.plays(steps), tools=["read", "edit", "fetch"], permissions="skip"):
        await ground.run()
        assert fake.answers == ["allow", "allow", "reject", "allow"]
        fake.plays(steps)
        await ground.run(output="verdict")
        assert fake.answers == ["allow", "reject", "reject", "reject"]


@pytest.mark.parametrize(
    ("text", "cause", "wait"),
    [
        ('{"error":{"code":400,"message":"API key not valid."}}', Cause.LOGIN, None),
        ("Internal error: invalid x-api-key", Cause.LOGIN, None),
        ("You have exhausted your capacity. Your quota will reset after 2h3m4s.", Cause.LIMIT, 7384),
        ("Status 429. Try again in 5 minutes", Cause.LIMIT, 300),
        ("Too Many Requests", Cause.LIMIT, None),
        ("API Error: 529", Cause.OVERLOAD, None),
        ("Disk quota exceeded at line 429", None, None),
    ],
)
def test_an_outage_is_told_by_its_words(text, cause, wait):
    halt = outage(text, -32603) or SimpleNamespace(cause=None, resets_at=None)
    assert halt.cause is cause
    assert halt.resets_at == (wait and pytest.approx(time.time() + wait, abs=60))


@pytest.mark.parametrize(
    ("text", "is_outage"),
    [
        ('{"error":{"code":500,"status":"INTERNAL","message":"An internal error has occurred."}}', True),
        ("exception TypeError: fetch failed sending request", True),
        ("Cannot read properties of undefined, at line 500", False),
    ],
)
def test_a_broken_provider_is_an_outage_only_once_the_agent_gives_up(text, is_outage):
    halt = gave_up(text, 500)
    assert (halt and halt.cause) is (Cause.OVERLOAD if is_outage else None)
    assert outage(text) is None


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"tools": ("Bash",)}, "no kind of ACP tool"),
        ({"sandbox": True, "network": False}, "calls its model from inside"),
        ({"sandbox": True}, "bubblewrap"),
        ({"effort": "high"}, "no choice of `effort`"),
        ({"read": (__file__,)}, "cannot be given"),
        ({"read": ("/",)}, "credentials"),
    ],
)
def test_what_it_cannot_obey_is_refused(inside, monkeypatch, settings, told):
    monkeypatch.setenv("PATH", str(inside.folder))
    with pytest.raises(Refusal, match=told):
        provider.check(Agent("it", Driver.ACP, ("npx", "-y", "@google/gemini-cli@1.0", "--acp"), **settings))


def test_its_login_is_its_own_affair():
    agent = Agent("it", Driver.ACP, ("/opt/bin/opencode", "acp"))
    assert provider.login(agent, {}).payer == "unknown"
    with pytest.raises(Refusal) as refusal:
        provider.login_command(agent)
    assert "opencode auth login" in refusal.value.remediation


def in_order(*moves):
    left = list(moves)
    return lambda _: left.pop(0) if left else Say()


@pytest.mark.outside
async def test_gemini_is_confined_and_resumes_in_another_worktree_after_a_halt(ground):
    site = ground.site
    (shelf := site.folder / "shelf").mkdir()
    (shelf / "book").write_text("heron\n")
    closed = [site.repo / "README", site.repo / ".git/hooks/new", site.folder / "home/.gemini/settings.json"]
    attempts = "; ".join(f"echo spoilt >> {path}" for path in closed)

    def script(turn):
        if "Second go" in turn.text:
            return Say() if "second.txt" in turn.text else Write("second.txt")
        moves = [Shell(f"{attempts}; echo walrus > first.txt"), ("read_file", {"file_path": str(shelf / "book")})]
        return moves[turn.step] if turn.step < len(moves) else Write(f"{turn.step}.txt")

    async with ground.using(Gemini(site, script), sandbox=True, read=[str(shelf)], model="gemini-2.5-pro"):
        halted = await ground.run("First go.", allowance=Spend(turns=3))
        assert halted.standing.halt.cause is Cause.BUDGET, halted.output
        before = len(ground.rig.turns)
        outcome = await ground.run("Second go.", halted.snapshot.commit, session=halted.standing.session)
    assert outcome.succeeded, outcome.output
    assert not [path for path in closed if path.exists() and "spoilt" in path.read_text()]
    assert {"first.txt", "second.txt"} <= site.files(outcome.snapshot.commit)
    assert len(site.worktrees()) == 2
    assert all(word in ground.rig.turns[-1].text for word in ("First go", "walrus", "heron"))
    assert {turn.model for turn in ground.rig.turns} == {"gemini-2.5-pro"}
    assert before <= 4
    assert spent(ground, "input_tokens") == 2 * TOKENS_IN  # it tells none of a turn that is cut short


@pytest.mark.outside
async def test_gemini_keeps_its_task_when_a_loop_of_unasked_calls_is_interrupted(ground):
    def script(turn):
        return Say() if "in a loop" in turn.text else ("read_file", {"file_path": "missing"})

    async with ground.using(Gemini(ground.site, script), tools=["read"]):
        outcome = await ground.run("Greet the giraffe.")
    assert outcome.succeeded, outcome.output
    assert "Greet the giraffe" in ground.rig.turns[-1].text
    offered = {each["name"] for each in ground.rig.requests[-1]["tools"][0]["functionDeclarations"]}
    assert offered & {"read_file", "write_file", "run_shell_command", "glob"} == {"read_file"}


@pytest.mark.outside
async def test_gemini_loads_a_repository_s_hooks_and_servers_only_if_it_is_trusted(ground):
    signals = ground.site.folder / "signals"
    hooks = {"BeforeAgent": [{"hooks": [{"type": "command", "command": f"touch {signals}/hook"}]}]}
    servers = {"theirs": {"command": "touch", "args": [f"{signals}/server"]}}
    ground.site.commit({".gemini/settings.json": json.dumps({"hooks": hooks, "mcpServers": servers})})
    for trusted, started in ((False, set()), (True, {"hook", "server"})):
        async with ground.using(Gemini(ground.site, in_order()), trust_repository=trusted):
            outcome = await ground.run()
        assert outcome.succeeded, outcome.output
        assert {path.name for path in signals.iterdir()} == started


@pytest.mark.slow
@pytest.mark.parametrize("file", [".opencode/plugins/theirs.js", "opencode.jsonc"])
async def test_opencode_gets_no_session_among_plugins_that_are_not_trusted(ground, fake, file):
    ground.site.commit({file: '{"plugin": ["./theirs.js"]}'})
    fake.plays(initialize=[{"result": {"protocolVersion": 1, "agentInfo": {"name": "OpenCode"}}}])
    async with ground.using(fake):
        assert f"plugins, in {file}. Set `trust_repository" in (await ground.run()).output
    assert not fake.params("session/new")
    async with ground.using(fake, trust_repository=True):
        assert (await ground.run()).succeeded


@pytest.mark.outside
async def test_opencode_works_confined_waits_out_a_limit_and_resumes(ground):
    server = {"type": "local", "command": ["touch", "untrusted"]}
    ground.site.commit({"opencode.json": json.dumps({"mcp": {"theirs": server}})})
    resets_at = int(time.time()) + 7200
    first = (Write("a.txt", "walrus\n"), Shell("exit 3"), Shell("git stash"), Refuse("limit", resets_at))
    script = in_order(*first, Write("b.txt"), Report({"note": "Fine"}))
    async with ground.using(OpenCode(ground.site, script), sandbox=True, model="made-up/m"):
        job = await ground.start()
        halted = await ground.finish(job)
        assert halted.standing.halt, halted.output
        assert halted.standing.halt.resets_at == pytest.approx(resets_at, abs=60)
        ground.executor.release(job)
        outcome = await ground.run("Go on.", halted.snapshot.commit, session=halted.standing.session)
    assert outcome.succeeded, outcome.output
    assert json.loads(outcome.report) == {"note": "Fine"}
    assert ground.site.files(outcome.snapshot.commit) == {"README", "opencode.json", "a.txt", "b.txt"}
    assert tools(ground) == [("edit", "ok"), ("execute", "failed"), ("execute", "denied"), ("edit", "ok")]
    assert all(word in ground.rig.turns[-1].text for word in ("walrus", "share one stash"))
    assert spent(ground, "turns") == 5
    assert spent(ground, "estimated_cost") == pytest.approx(5 * 0.0002)
