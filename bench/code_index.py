"""Indexing Python's standard library: from nothing, after one edit, and in a new worktree.

python bench/code_index.py [--copies 10]

Each is in process, and its wall time counts. The yardstick only reads and parses the same files, on one core.
With `--copies`, it also says how time and memory grow from one copy to that many.
"""

import argparse
import shutil
import threading
import time
from functools import partial

import psutil
import tree_sitter_language_pack
from rig import Rig, lay_out_library, leave, quickest, show

from cohorte.knowledge.indexing.index import Index


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def parse_only(rig):
    parser = tree_sitter_language_pack.get_parser("python")
    for path in rig.root.rglob("*.py"):
        parser.parse(path.read_bytes())


def cold(rig):
    shutil.rmtree(f"{rig.project.folder}/graph", ignore_errors=True)
    with Index(rig.project.folder, rig.project.root) as index:
        return timed(index.worktree)


def after_an_edit(rig, index):
    with (rig.root / "shutil.py").open("a") as file:
        file.write(f"\n\ndef added_{time.time_ns()}():\n    pass\n")
    return timed(index.worktree)


def in_a_new_worktree(rig, index):
    folder = rig.folder / f"worktree-{time.time_ns()}"
    rig.run("git", "worktree", "add", "--quiet", "--detach", folder)
    return timed(lambda: index.worktree(str(folder)))


def peak_megabytes(rig):
    """Of a whole `code index`, with its workers."""
    shutil.rmtree(f"{rig.project.folder}/graph")
    (command := threading.Thread(target=rig.cohorte, args=("code", "index"))).start()
    peak = 0
    while command.is_alive():
        try:
            peak = max(peak, sum(each.memory_full_info().pss for each in psutil.Process().children(recursive=True)))
        except psutil.Error:
            continue
        time.sleep(0.05)
    return peak / 1e6


def measure(copies):
    """Yields verdicts, and returns the cold time and the memory."""
    with Rig() as rig:
        lay_out_library(rig, copies)
        size = sum(path.stat().st_size for path in rig.root.rglob("*.py"))
        print(f"{sum(1 for _ in rig.root.rglob('*.py')):,} files, {size / 1e6:.0f} MB")
        rounds = 5 if copies == 1 else 2
        parsing, whole = quickest(partial(timed, partial(parse_only, rig)), partial(cold, rig), rounds=rounds)
        yield show(
            "a cold index, against parsing", whole / parsing, 1.5, detail=f"{whole:.2f} s against {parsing:.2f} s"
        )
        with Index(rig.project.folder, rig.project.root) as index:
            (edit,) = quickest(partial(after_an_edit, rig, index), rounds=5)
            (worktree,) = quickest(partial(in_a_new_worktree, rig, index), rounds=3)
            on_disk = index.home.size() / 1e6
        yield show("a sync after one edit, of a cold index", 100 * edit / whole, 2, "%", f"{edit * 1000:.0f} ms")
        yield show("a new worktree, of a cold index", 100 * worktree / whole, 10, "%", f"{worktree * 1000:.0f} ms")
        memory = peak_megabytes(rig)
        show("peak memory", memory, unit=" MB", detail=f"the graph's file: {on_disk:.0f} MB")
    return whole, memory


def figures(copies):
    small = yield from measure(1)
    if copies > 1:
        large = yield from measure(copies)
        for name, one, many in zip(("time", "memory"), small, large, strict=True):
            yield show(f"{name} at {copies} times the size", many / one, copies * 1.2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--copies", type=int, default=1)
    leave(figures(parser.parse_args().copies))
