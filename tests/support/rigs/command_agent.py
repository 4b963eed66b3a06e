"""A command agent that uses every key of a report, and keeps its sessions in HOME."""

import json
import os
import subprocess
import sys
import uuid
from collections import Counter
from http.client import HTTPConnection
from pathlib import Path


def ask_model(history):
    step = sum("result" in entry for entry in history)
    is_review = os.environ.get("COHORTE_ROLE") == "reviewer"
    turn = {"text": json.dumps(history), "step": step, "is_review": is_review, "cwd": os.getcwd()}
    connection = HTTPConnection("127.0.0.1", int(sys.argv[1]))
    connection.request("POST", "/", json.dumps(turn | {"model": os.environ.get("COHORTE_MODEL")}))
    return json.load(connection.getresponse())


def use_tool(move):
    if move["move"] == "Write":
        return Path(move["path"]).write_text(move["content"])
    return subprocess.run(["bash", "-c", move["command"]], capture_output=True, text=True, check=False).stdout


def main():
    result, sessions = Path(os.environ["COHORTE_RESULT_FILE"]), Path.home() / ".scripted"
    sessions.mkdir(exist_ok=True)
    record = sessions / os.environ.get("COHORTE_SESSION", "none")
    if not record.exists():
        record = sessions / str(uuid.uuid4())
        record.write_text("[]")
    history, usage = [*json.loads(record.read_text()), {"prompt": sys.stdin.read()}], Counter()
    result.write_text(json.dumps({"session": record.name}))  # at once, so that it survives a kill
    while True:
        record.write_text(json.dumps(history))
        move = ask_model(history)
        if move["move"] != "Refuse":
            usage.update(input_tokens=move["tokens"][0], output_tokens=move["tokens"][1], turns=1)
        if move["move"] not in ("Write", "Shell"):
            break
        history.append({"call": move, "result": use_tool(move)})
        print(history[-1], flush=True)
    told = move.get("keys") or move.get("value") or {}
    if move.get("cause") not in (None, "error"):
        told = {"outage": move["cause"], "resets_at": move["resets_at"]}
    result.write_text(json.dumps(told | {"session": record.name, "usage": usage}))
    print(move.get("text", ""))
    return move["move"] == "Refuse"


if __name__ == "__main__":
    sys.exit(main())
