"""Runs plan files to the end with a scripted agent, and gives the parallelism reached.

python bench/plan_files.py FILE…

Each is copied to a scratch repository, with its statuses reset, its commands replaced and no declared symbols. An agent
takes a fixed time for each task that it covers, and there are 8. Exits 1 unless every task lands and is marked, and no
other byte changes. A beads file needs `bd` and its Dolt server.
"""

import json
import re
import shutil
import sys
import time
from itertools import accumulate
from pathlib import Path

from rig import COHORTE, Rig, leave

from cohorte.domain.outline import Status
from cohorte.ports.formats.documents import read_saved
from cohorte.ports.formats.plans.catalog import format_named, read_plan

SECONDS, AGENTS = 1, 8
AGENT = f"""
began=$(date +%s.%N)
covers=$(grep -m1 '^# Your task: ' "$COHORTE_PROMPT_FILE" | sed -n 's/.* (with \\(.*\\))$/\\1/p' | wc -w)
sleep $(( (covers + 1) * {SECONDS} ))
mkdir -p made; echo done > "made/$COHORTE_FEATURE-$COHORTE_TASK"
echo '{{"also_touches": {{"made/": "It is all that this agent writes"}}}}' > "$COHORTE_RESULT_FILE"
echo "$began $(date +%s.%N)" >> "$HOME/spans"
"""
MARK = re.compile(r'\[.\]|"status"\s*:\s*"[^"]*"|^[ \t]*status[ \t]*=[ \t]*\S+[\r\n]*', re.MULTILINE)


def reset(path, reading):
    saved = read_saved(path, path.name)
    raw = re.sub(r"(?m)^([ \t]*verify_cmd[ \t]*=[ \t]*)[^\r\n]*", r'\1"true"', saved.raw)
    raw = re.sub(r"(?m)^([ \t]*symbols[ \t]*=[ \t]*)\[[^]]*\]", r"\1[]", raw)  # the agent defines none
    for outline in reading.features:
        pending = {task.id: Status.PENDING for task in outline.tasks}
        raw = format_named(reading.format).mark(raw, outline.part, pending)
    path.write_bytes(saved._replace(raw=raw).data)


def reset_beads(rig, path):
    lines = (json.loads(line) for line in read_saved(path, path.name).text.splitlines() if line.strip())
    kept = (each for each in lines if each.get("status") != "tombstone")
    issues = ({key: each[key] for key in each if not key.startswith("close")} | {"status": "open"} for each in kept)
    text = "".join(f"{json.dumps(issue)}\n" for issue in issues)
    (rig.folder / "issues.jsonl").write_text(text)
    prefix = json.loads(text.partition("\n")[0])["id"].rpartition("-")[0]
    rig.run("bd", "init", "--quiet", "--prefix", prefix, "--skip-hooks", "--skip-agents")
    rig.run("bd", "import", rig.folder / "issues.jsonl")
    path.write_text(text)


def lay_out(rig, source):
    """Beside its documents, and below folders of the same names, since those help to tell its format."""
    reading = read_plan(source, str(source))
    folder = rig.root / (".beads" if reading.format == "beads" else Path(*source.parts[1:-1][-3:]))
    for name in (source.name, *(name for outline in reading.features for name in outline.companions)):
        if (target := (folder / name).resolve()).is_relative_to(rig.root):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source.parent / name, target)
    if reading.format == "beads":
        reset_beads(rig, folder / source.name)
    else:
        reset(folder / source.name, reading)
    rig.run("sh", "-ec", "git add --all; git commit --quiet --message Plan")
    return folder / source.name, reading.format


def measure(source):
    with Rig(AGENT, agents=AGENTS) as rig:
        path, format_ = lay_out(rig, source.resolve())
        before, began = read_saved(path, path.name).raw, time.perf_counter()
        rig.run(COHORTE, "fleet", "up", path, "--foreground")
        took = time.perf_counter() - began
        if format_ == "beads":
            rig.run("bd", "export", "-o", path)
        is_intact = format_ == "beads" or MARK.sub("", before) == MARK.sub("", read_saved(path, path.name).raw)
        statuses = [task.status for outline in read_plan(path, path.name).features for task in outline.tasks]
        is_marked = set(statuses) == {Status.DONE} and rig.merged() == len(statuses)
        spans = [list(map(float, line.split())) for line in (rig.folder / "spans").read_text().splitlines()]
    steps = sorted(step for start, end in spans for step in ((start, 1), (end, -1)))
    peak, working = max(accumulate(change for _, change in steps)), steps[-1][0] - steps[0][0]
    faults = [fault for fault, holds in (("NOT ALL MARKED", is_marked), ("BYTES CHANGED", is_intact)) if not holds]
    figures = f"{len(statuses):5} {len(spans):8} {peak:4} {len(statuses) * SECONDS / working:5.1f} {took:6.1f}s"
    print(f"{'/'.join(source.parts[-2:]):45} {format_:11} {figures}  {', '.join(faults) or 'ok'}", flush=True)
    return not faults


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    print(f"{'plan':45} {'format':11} tasks attempts peak  mean   whole")
    leave(measure(Path(name)) for name in sys.argv[1:])
