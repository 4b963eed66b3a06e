"""An ACP agent that plays a script, for the corners of the protocol that real agents do not show.

The script is JSON: for each method, a list of acts, one for each time that it is called. An act is a list of steps.
With no act left, it answers a prompt with a word. All that it receives is added to a log.
"""

import json
import sys
from pathlib import Path

script, log = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
USUAL = {
    "initialize": {"protocolVersion": 1},
    "session/new": {"sessionId": "one"},
    "session/prompt": {"stopReason": "end_turn"},
}
DONE = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Done."}}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    if not (line := sys.stdin.readline()):
        sys.exit()
    with log.open("a") as file:
        file.write(line)
    return json.loads(line)


def play(request):
    acts, reply = script.get(request["method"]), {"result": USUAL.get(request["method"], {})}
    for step in acts.pop(0) if acts else [DONE] * (request["method"] == "session/prompt"):
        match step:
            case {"sessionUpdate": _}:
                send(method="session/update", params={"sessionId": "one", "update": step})
            case {"method": _}:
                send(id="mine", **step)
                while receive().get("id") != "mine":
                    pass
            case {"await": method}:
                while receive().get("method") != method:
                    pass
            case {"gate": path}:
                with open(path, "rb", buffering=0) as gate:
                    gate.read(1)
            case {"write": path}:
                Path(path).write_text("By the agent.\n")
            case {"delete": path}:
                Path(path).unlink()
            case {"print": text}:
                print(text, flush=True)
            case {"exit": text}:
                sys.exit(text)
            case _:
                reply = step
    send(id=request["id"], **reply)


while True:
    if "id" in (message := receive()):
        play(message)
