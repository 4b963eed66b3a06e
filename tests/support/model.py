"""A scripted model on loopback that speaks the streaming Messages API."""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

API_KEY = "made-up-key-0123456789"


class Turn:
    """What a script is told about the request that it answers."""

    def __init__(self, body):
        self.body = body
        self.text = json.dumps(body["messages"])
        self.tools = {tool["name"] for tool in body.get("tools", [])}
        blocks = [block for each in body["messages"] if isinstance(each["content"], list) for block in each["content"]]
        self.results = [block for block in blocks if block["type"] == "tool_result"]
        self.step = len(self.results)
        self.is_review = "StructuredOutput" in self.tools
        self.cwd = re.search(r"(/[^\s\"\\]*/worktrees/cohorte-[\w-]+)", json.dumps(body))[1]


class Model:
    """`script(turn)` returns text, a `(tool, input)` pair, or an HTTP status."""

    def __init__(self, script):
        self.turns = []
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                model.turns.append(turn := Turn(body))
                reply = script(turn)
                failed = isinstance(reply, int)
                self.send_response(reply if failed else 200)
                self.send_header("Content-Type", "application/json" if failed else "text/event-stream")
                self.send_header("x-should-retry", "false")
                self.end_headers()
                error = {"type": "error", "error": {"type": "api_error", "message": "scripted failure"}}
                self.wfile.write((json.dumps(error) if failed else _stream(body["model"], reply)).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.env = {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self._server.server_port}",
            "ANTHROPIC_API_KEY": API_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_TELEMETRY": "1",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def _stream(model, reply):
    if isinstance(reply, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": reply[0], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(reply[1])}, "tool_use"
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model, "content": []}
    events = [
        {"type": "message_start", "message": message | {"usage": {"input_tokens": 100, "output_tokens": 0}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
