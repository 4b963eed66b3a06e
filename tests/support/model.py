"""A scripted model on loopback that speaks the streaming Messages API."""

import contextlib
import json
import re
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .rigs import API_KEY, TOKENS_IN, TOKENS_OUT, Hang


@dataclass
class Failure:
    status: int
    type: str = "api_error"
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


class Turn:
    """What a script is told about the request that it answers."""

    def __init__(self, body, headers):
        self.body, self.headers, self.model = body, headers, body["model"]
        self.text = json.dumps(body["messages"])
        self.tools = {tool["name"] for tool in body.get("tools", [])}
        blocks = [block for each in body["messages"] if isinstance(each["content"], list) for block in each["content"]]
        self.results = [block for block in blocks if block["type"] == "tool_result"]
        self.step = len(self.results)
        self.is_review = "StructuredOutput" in self.tools
        worktree = r"(/[^\s\"\\]*/worktrees/cohorte-[\w-]+)"
        places = re.findall(f"is now in {worktree}", self.text) or re.findall(worktree, json.dumps(body))[:1]
        self.cwd = places[-1] if places else None


class Model:
    """`script(turn)` returns text, a `(tool, input)` pair, a list of those, `Hang()`, a `Failure`, or an HTTP status.

    The client is told not to retry a bare status.
    """

    def __init__(self, script):
        self.turns = []
        self._closed = threading.Event()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                model.turns.append(turn := Turn(body, self.headers))
                reply = script(turn)
                with contextlib.suppress(ConnectionError):  # the client was killed or interrupted
                    self.answer(turn, reply)

            def answer(self, turn, reply):
                if isinstance(reply, int):
                    reply = Failure(reply, headers={"x-should-retry": "false"})
                if isinstance(reply, Failure):
                    error = {"type": "error", "error": {"type": reply.type, "message": reply.message}}
                    self.send(reply.status, {"Content-Type": "application/json"} | reply.headers, json.dumps(error))
                    return
                hangs = isinstance(reply, Hang)
                events = _events(turn.model, "…" if hangs else reply)[: 1 if hangs else None]
                stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
                self.send(200, {"Content-Type": "text/event-stream"}, stream)
                if hangs:
                    model._closed.wait()

            def send(self, status, headers, text):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.env = {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self._server.server_port}",
            "ANTHROPIC_API_KEY": API_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()


def _events(model, reply):
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model, "content": []}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": 1}
    events, stop = [{"type": "message_start", "message": message | {"usage": usage}}], "end_turn"
    for index, part in enumerate(reply if isinstance(reply, list) else [reply]):
        if isinstance(part, str):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        else:
            block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": part[0], "input": {}}
            delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(part[1])}, "tool_use"
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    end = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": TOKENS_OUT}}
    return [*events, end, {"type": "message_stop"}]
