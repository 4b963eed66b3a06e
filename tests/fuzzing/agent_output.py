"""What agents and subscribers send: reports, replies, shell commands, spools, output with secrets, the feed's query."""

import contextlib
import json
import os
from urllib.parse import unquote

import trio
import trio.testing

from cohorte.domain import codec
from cohorte.domain.reports import InvalidReport
from cohorte.domain.scope import Bounds
from cohorte.domain.spending import Usage
from cohorte.ports.agents import guard, replies
from cohorte.ports.formats import reports
from cohorte.ports.local import references, scrubbing
from cohorte.ports.local.folder import Spool
from cohorte.ports.local.secrets import Redactor
from cohorte.supervisor.feed import Feed
from cohorte.supervisor.project import Project

from .mutation import as_bytes, as_read, mutated, target

REPORTS = (
    '{"status": "done", "note": "ok", "also_touches": {"src/a.py": "why"}}',
    '```json\n{"verdict": "changes", "findings": [{"severity": "high", "path": "a", "line": 3, "message": "no"}]}\n```',
    '{"action": "split", "guidance": "go", "paths": ["a"], "parts": [{"title": "one", "do": "it"}], "answer": "yes"}',
    '{"session": "s1", "outage": "limit", "resets_at": 17, "question": "why", "handoff": {"done": ["a"], "next": "b"},'
    ' "usage": {"input_tokens": 3, "estimated_cost": 0.5}}',
)
SECRET = "s3cr/et-Value9"


@target(*REPORTS)
def report(text, *_):
    text = scrubbing.decode_result(as_bytes(text))
    for read in (reports.read_verdict, reports.read_decision, reports.read_standing):
        with contextlib.suppress(InvalidReport):
            json.dumps(read(text), default=vars, allow_nan=False, ensure_ascii=False).encode()
    with contextlib.suppress(InvalidReport):
        work = reports.read_work_report(text)
        assert "elsewhere" not in Bounds((), may_ask=True).grant(work.also_touches, ["src/a.py", "elsewhere"])
    for output in reports.OUTPUTS:
        with contextlib.suppress(InvalidReport):
            artifact = reports.read_output(output, text)
            assert reports.read_output(output, artifact) == artifact


@target(*(f"It is done: {{braces}} and `code`.\n{each}" for each in REPORTS))
def reply(text, rng, _):
    assert isinstance(replies.last_object(text), dict | None)
    wanted = {"note": mutated(rng, REPORTS)[:500], "inner": {"a": [{}]}}
    assert replies.last_object(f"{text}\n```json\n{json.dumps(wanted)}\n```\n") == wanted


@target("cd x && git -C 'a b' --no-pager stash push", "git stash list", 'git -c a="b c" commit -m stash', "git \\\n st")
def shell_command(text, *_):
    assert "stash" in text or not guard.stashes(text)
    assert guard.stashes(f"{text} ; git -C . stash pop")


@target('{"kind": "agent.usage", "data": {"input_tokens": 3, "estimated_cost": 0.5}}\n{"kind": "agent.tool"}\n')
def spool(text, rng, folder):
    """Whatever is in it, and however it is cut, each whole entry after that is read once."""
    spool, data = Spool(str(folder / "spool")), as_bytes(text) + b'\n{"last": true}\n'
    entries, offset = [], 0
    for cut in (*sorted(rng.randint(0, len(data)) for _ in range(2)), len(data)):
        (folder / "spool.jsonl").write_bytes(data[:cut])
        found, offset = spool.read(offset)
        entries += found
    assert (repr(entries), offset) == (repr(spool.read(0)[0]), len(data))
    assert entries[-1] == {"last": True}
    for entry in entries:
        if isinstance(entry, dict) and isinstance(entry.get("data"), dict):
            json.loads(codec.dumps(Usage.from_event(entry["data"]).spend), parse_constant=int)


@target("# Local.\nexport API_KEY=\"abc def ghi\"\nDEBUG=1\n\nDB_PASSWORD='p#ssword1' # note\nURL=http://x\n")
def env_file(text, rng, folder):
    """Nothing but a quote that is left open hides the secret on the next line."""
    text = text.replace("'", "").replace('"', "") if rng.randrange(2) else text
    line = rng.choice(("TOKEN={}", 'export TOKEN = "{}"', "  TOKEN='{}' # note", "\ufeffTOKEN={}\r")).format(SECRET)
    (folder / "env").write_bytes(as_bytes(text)[:60_000] + as_bytes(f"\n{line}\n"))
    request = {"referenced": [], "env_files": [str(folder / "env")]}
    redactor = references.redactor_for(request, {}, {}, Redactor({}))
    assert "'" in text or '"' in text or SECRET in redactor.values


@target(f"key {SECRET} and {json.dumps(json.dumps(SECRET))} s3cr/et {SECRET}{SECRET}-more\n")
def output_with_secrets(text, rng, _):
    other = as_read(mutated(rng, (f"{SECRET}-more", 'pa"ss\\word<1>')))[:200]
    redactor, data = Redactor({"API_KEY": SECRET}, [other.replace("\0", "")]), as_bytes(text)
    cuts = sorted(rng.randint(0, len(data)) for _ in range(4))
    written = b"".join(redactor.feed(data[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True))
    written += redactor.flush()
    assert not any(form in written for form in redactor.forms)
    assert written == redactor.whole(data), "where the stream is cut changes nothing"


@target("/events?token=TOKEN&since=12&kind=task.,run.finished", "/events?kind=a&token=TOKEN", "//x/events?token=")
def feed_query(text, _, folder):
    """On a socket pair. Every request is answered or dropped, and only one with the token is let in."""
    project = Project(str(folder), str(folder), str(folder))
    os.makedirs(project.folder, exist_ok=True)
    headers = "Host: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"

    async def ask(feed):
        for listener in await feed.listen(project):
            await listener.aclose()
        path = text[:8000].replace("TOKEN", token := project.saved_feed_address()[1])
        ours, theirs = map(trio.SocketStream, trio.socket.socketpair())
        async with trio.open_nursery() as nursery, ours:
            nursery.start_soon(feed.attend, theirs)
            await ours.send_all(as_bytes(f"GET {path} HTTP/1.1\r\n{headers}Sec-WebSocket-Key: {'A' * 22}==\r\n\r\n"))
            with contextlib.suppress(trio.BrokenResourceError):
                is_in = (await ours.receive_some()).startswith(b"HTTP/1.1 101")
                assert f"token={token}" in unquote(path) or not is_in
                assert is_in or path != f"/events?kind=a&token={token}"

    with contextlib.closing(project.open_database()) as database:
        trio.run(ask, Feed(database), clock=trio.testing.MockClock(autojump_threshold=0))
