"""Says when worktrees may have changed. Only folders with files in the graph are watched, never node_modules."""

import os
import time
from collections.abc import Callable, Iterator

from ...ports.git import listing
from ...storage.graph import views
from .index import Index

_LOOK_SECONDS = 2.0  # for new worktrees
_SWEEP_SECONDS = 10.0  # for what no event tells of, such as a file in a folder that held none
_LONGEST_BURST = 5.0


def changes(index: Index, stillness: float, every_worktree: bool, warn: Callable[[str], None]) -> Iterator[list[str]]:
    """First all of them. The caller syncs each list before it asks for the next. It ends if the worktree goes."""
    from watchfiles._rust_notify import RustNotify

    def roots_now() -> list[str]:
        return [index.root, *sorted(index.worktrees().keys() - {index.root})] if every_worktree else [index.root]

    roots = due = roots_now()
    watched, swept, can_watch = dict[str, str](), time.monotonic(), True
    notifier: RustNotify | None = None
    while os.path.exists(os.path.join(index.root, ".git")):
        if due:
            yield due
            folders = {folder: root for root in roots for folder in _folders(index, root)}
            if can_watch and folders != watched:
                try:
                    notifier, watched = RustNotify(list(folders), False, False, 300, False, True), folders
                    continue  # for what changed before it listened
                except FileNotFoundError:
                    continue
                except OSError as error:
                    warn(f"File events are not to be had ({error}), so it looks every {_LOOK_SECONDS:g} seconds.")
                    notifier, can_watch = None, False
        paths = _wait(notifier, stillness)
        if not os.path.isdir(index.root):
            return
        before, roots = roots, roots_now()
        touched = {watched.get(path) or watched.get(os.path.dirname(path)) for path in paths}
        due = [root for root in roots if root in touched or root not in before]
        if not can_watch or time.monotonic() - swept > max(_SWEEP_SECONDS, stillness):
            due, swept = roots, time.monotonic()


def _wait(notifier: "RustNotify | None", stillness: float) -> list[str]:
    if notifier is None:
        time.sleep(_LOOK_SECONDS)
        return []
    longest, step = int(1000 * max(_LONGEST_BURST, stillness)), max(10, int(1000 * stillness))
    said = notifier.watch(longest, step, int(1000 * _LOOK_SECONDS), None)
    if said == "signal":
        raise KeyboardInterrupt
    return [] if isinstance(said, str) else [path for _, path in said]


def _folders(index: Index, root: str) -> list[str]:
    graph = index.stored(root)
    stamps = graph and views.stamps(graph.connection, graph.view)
    found = {""}
    for path in stamps.files if stamps else ():
        while (path := path.rpartition("/")[0]) not in found:
            found.add(path)
    wholes = (os.path.normpath(os.path.join(root, folder)) for folder in found)
    return [folder for folder in wholes if folder.isprintable() and os.path.isdir(folder)]
