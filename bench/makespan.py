"""The time that a plan takes, against its critical path.

python bench/makespan.py
"""

from rig import WRITE, Rig, chain, independent, leave, show

LINKS, LINK_SECONDS = 6, 4
# Work for the other three agents that fills nine tenths of the chain's time. It is listed first, so a
# schedule that goes by the order of the spec, or in waves, misses by far.
FILLERS = {"brief": (12, 1), "middling": (10, 3), "lengthy": (4, 5.5)}


def figures():
    pauses = {name: seconds for name, (_, seconds) in FILLERS.items()} | {"link": LINK_SECONDS}
    cases = " ".join(f"{name}*) sleep {seconds};;" for name, seconds in pauses.items())
    with Rig(f"case $COHORTE_TASK in {cases} esac; {WRITE}") as rig:
        tasks = {task: {} for name, (count, _) in reversed(FILLERS.items()) for task in independent(count, name)}
        rig.plan(tasks := tasks | chain(LINKS, "link"))
        seconds, path = rig.cohorte("fleet", "up", "--foreground"), LINKS * LINK_SECONDS
        rig.expect_merged(len(tasks))
    yield show("a plan, against its critical path", seconds / path, 1.06, detail=f"{seconds:.2f} s against {path} s")


if __name__ == "__main__":
    leave(figures())
