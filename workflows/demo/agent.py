"""The demo's stand-in for a model: an ordinary command agent that follows a script."""

import json
import os
import re
import sys
import time
import tomllib
from pathlib import Path


def main(seconds: float) -> None:
    role, feature, attempt = (os.environ[f"COHORTE_{name}"] for name in ("ROLE", "FEATURE", "ATTEMPT"))
    print(f"Scripted {role} of {feature}, attempt {attempt}.", flush=True)
    time.sleep(seconds / 3)
    if role == "reviewer":
        print("Reading the change beside its criteria.", flush=True)
        time.sleep(seconds * 2 / 3)
        _review(feature)
        return
    script = tomllib.loads((Path(__file__).with_name("project") / "work.toml").read_text(encoding="utf-8"))
    edits = script.get(f"{feature}/{os.environ.get('COHORTE_TASK', role)}/{attempt}", {})
    for name, text in edits.items():
        print(f"Writing {name.removeprefix('+')}.", flush=True)
        with open(name.removeprefix("+"), "a" if name.startswith("+") else "w", encoding="utf-8") as file:
            file.write(text)
        time.sleep(seconds * 2 / 3 / len(edits))
    if not edits:
        print("Keeping both sides of README.md.", flush=True)
        time.sleep(seconds * 2 / 3)
    readme = Path("README.md")
    both_sides = re.sub(r"(?ms)^\|{7} .*?(?=^={7})|^([<=>])\1{6}[^\n]*\n", "", readme.read_text(encoding="utf-8"))
    readme.write_text(both_sides, encoding="utf-8")


def _review(feature: str) -> None:
    findings: list[dict[str, object]] = []
    if feature == "width" and "if lines" not in Path("tally/width.py").read_text(encoding="utf-8"):
        message = "An empty text divides by zero; the criterion wants 0."
        findings.append({"severity": "high", "path": "tally/width.py", "line": 3, "message": message})
    verdict = {"verdict": "changes" if findings else "approve", "findings": findings}
    Path(os.environ["COHORTE_RESULT_FILE"]).write_text(json.dumps(verdict), encoding="utf-8")


if __name__ == "__main__":
    main(float(sys.argv[1]))
