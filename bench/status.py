"""`fleet status`, against an interpreter that does nothing. Install a wheel: an editable install slows both down.

python bench/status.py
"""

import sys

from rig import Rig, independent, leave, quickest, show


def figures():
    with Rig() as rig:
        rig.plan(independent(3))
        rig.cohorte("fleet", "up", "--foreground")
        bare, *ours = quickest(
            lambda: rig.timed(sys.executable, "-c", "pass"),
            lambda: rig.cohorte("fleet", "status"),
            lambda: rig.cohorte("fleet", "status", "--json"),
        )
    for name, seconds in zip(("fleet status", "fleet status --json"), ours, strict=True):
        detail = f"{seconds * 1000:.0f} ms against {bare * 1000:.0f} ms"
        yield show(f"{name}, against a bare Python", seconds / bare, 5, detail=detail)


if __name__ == "__main__":
    leave(figures())
