"""Says when worktrees may have changed. It listens to the folders that the graph knows, so never to node_modules."""

import os
import time
from collections.abc import Callable, Iterator
from itertools import islice

from ...storage.graph import views
from .index import Index

_TICK_MILLISECONDS = 50
_LOOK_SECONDS = 1.0  # for new worktrees
_SWEEP_SECONDS = 5.0  # for what no event tells of, such as a file in a folder that was empty
_LONGEST_BURST = 5.0
_MOST_NEW_FOLDERS = 100  # below one that has just been made


def changes(index: Index, stillness: float, every_worktree: bool, warn: Callable[[str], None]) -> Iterator[list[str]]:
    """First all of them. The caller syncs each list before it asks for the next. It ends if the worktree goes."""

    def roots_now() -> list[str]:
        return [index.root, *sorted(index.worktrees().keys() - {index.root})] if every_worktree else [index.root]

    roots, ears = roots_now(), _Ears(index, warn)
    due, first, last = set(roots), 0.0, 0.0  # the burst's first and last event
    looked = swept = time.monotonic()
    while os.path.exists(os.path.join(index.root, ".git")):
        now = time.monotonic()
        if now - looked > _LOOK_SECONDS:
            before, roots, looked = roots, roots_now(), now
            due |= set(roots) - set(before)
        if not due and now - swept > _SWEEP_SECONDS:
            due, swept = set(roots), now
        if due and (not last or now - last >= stillness or now - first >= stillness + _LONGEST_BURST):
            yield [root for root in roots if root in due]
            due, first, last = ears.turn_to(roots, due), 0.0, 0.0
        if touched := ears.hear():
            due, first, last = due | touched, first or time.monotonic(), time.monotonic()


class _Ears:
    def __init__(self, index: Index, warn: Callable[[str], None]) -> None:
        self._index, self._warn = index, warn
        self._known: dict[str, list[str]] = {}  # each worktree's folders
        self._made: dict[str, str] = {}  # folders that may hold no file yet, and their worktrees
        self._roots: dict[str, str] = {}  # of each folder that is listened to
        self._events: Iterator[set[tuple[object, str]]] | None = None
        self._is_deaf = False

    def turn_to(self, roots: list[str], synced: set[str]) -> set[str]:
        """The worktrees to look at again, since they may change before it listens."""
        from watchfiles import watch

        self._known = {root: self._folders(root) if root in synced else self._known.get(root, []) for root in roots}
        self._made = {folder: root for folder, root in self._made.items() if os.path.isdir(folder)}
        wanted = self._made | {folder: root for root, folders in self._known.items() for folder in folders}
        if self._is_deaf or (wanted == self._roots and self._events):
            return set()
        self._roots, tick = wanted, _TICK_MILLISECONDS
        self._events = watch(  # pyright: ignore[reportAttributeAccessIssue]
            *(folder for folder in wanted if folder.isprintable()),
            watch_filter=None,
            debounce=tick,
            step=tick,
            rust_timeout=tick,
            yield_on_timeout=True,
            recursive=False,
            ignore_permission_denied=True,
        )
        return set(roots)

    def hear(self) -> set[str]:
        """The worktrees with an event in the next tick."""
        if self._events is None:
            time.sleep(_TICK_MILLISECONDS / 1000)
            return set()
        try:
            paths = {path for _, path in next(self._events)}
        except FileNotFoundError:  # a folder has just gone
            self._events = None
            return set(self._known)
        except (OSError, RuntimeError) as error:
            self._warn(f"File events cannot be had ({error}), so it looks every {_SWEEP_SECONDS:g} seconds.")
            self._events, self._is_deaf = None, True
            return set()
        touched: set[str] = set()
        for path in paths:
            if os.path.basename(path) != ".git" and (root := self._roots.get(os.path.dirname(path))):
                touched.add(root)
                if path in self._roots:  # it may have been replaced, and its watch is then lost
                    self._events = None
                elif not os.path.islink(path):
                    self._made |= {folder: root for folder, _, _ in islice(os.walk(path), _MOST_NEW_FOLDERS)}
        return touched

    def _folders(self, root: str) -> list[str]:
        graph = self._index.stored(root)
        stamps = graph and views.stamps(graph.connection, graph.view)
        found = {""}
        for path in stamps.files if stamps else ():
            while (path := path.rpartition("/")[0]) not in found:
                found.add(path)
        return [whole for folder in found if os.path.isdir(whole := os.path.normpath(os.path.join(root, folder)))]
