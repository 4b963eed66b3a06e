"""How often `code context`, given a commit's message, lists the files that the commit changed.

python bench/code_context.py REPOSITORY [--commits 100] [--seed 1]

The graph and the history are those of the commit's parent. Commits are taken oldest first, so nothing later is stored.
Beside it stands BM25 over each file's path and text, with stemming, which gives as many files as `context` did.
"""

import argparse
import random
import re
import subprocess
import tempfile

import apsw
from rig import leave, show

from cohorte.knowledge.indexing.index import Index
from cohorte.knowledge.retrieval.bundle import Gathering
from cohorte.ports.syntax.catalog import language_of
from cohorte.workflows.code.context import ContextRequest

LATEST, MOST_FILES = 1000, 10


def sample(repository, count, seed):
    """Of the latest commits that are no merges and change 1 to 10 files that were there, some of them code."""
    command = ["git", "-C", repository, "log", "--no-merges", "--min-parents=1", "--topo-order", f"-{LATEST}"]
    command += ["--no-renames", "--name-status", "-z", "--format=%x01%P%x02%B%x02"]
    found = []
    for entry in subprocess.check_output(command).decode(errors="replace").split("\1")[1:]:
        parent, message, rest = entry.split("\2")
        fields = rest.strip("\0\n").split("\0")
        changed = {path for status, path in zip(fields[::2], fields[1::2], strict=False) if status != "A"}
        if len(changed) <= MOST_FILES and any(map(language_of, changed)) and re.search(r"\w", message):
            found.append((parent, message.strip()[:20_000], changed))
    chosen = random.Random(seed).sample(range(len(found)), min(count, len(found)))
    return [found[at] for at in sorted(chosen, reverse=True)]


class PlainSearch:
    def __init__(self):
        self._connection, self._rows = apsw.Connection(":memory:"), {}
        self._connection.execute("CREATE VIRTUAL TABLE texts USING fts5(path, body, tokenize='porter unicode61')")

    def follow(self, graph):
        with self._connection:
            for gone in self._rows.keys() - graph.files.items():
                self._connection.execute("DELETE FROM texts WHERE rowid = ?", (self._rows.pop(gone),))
            for path, content in sorted(graph.files.items() - self._rows.keys()):
                self._connection.execute("INSERT INTO texts VALUES (?, ?)", (path, graph.source(path)))
                self._rows[path, content] = self._connection.last_insert_rowid()

    def files(self, message, count):
        query = " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall(r"[^\W_]+", message.lower())))
        sql = "SELECT path FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT ?"
        return [path for (path,) in self._connection.execute(sql, (query, count))]


def trials(repository, count, seed):
    plain = PlainSearch()
    with tempfile.TemporaryDirectory() as folder, Index(folder, repository) as index:
        for parent, message, changed in sample(repository, count, seed):
            graph = index.commit(parent)
            plain.follow(graph)
            yield graph, message, changed, plain


MEASURES = {
    "commits with a changed file listed": lambda listed, changed: bool(changed & set(listed)),
    "changed files listed": lambda listed, changed: len(changed & set(listed)) / len(changed),
    "changed code files listed": lambda listed, changed: (
        sum(path in listed for path in changed if language_of(path)) / sum(map(bool, map(language_of, changed)))
    ),
    "commits whose first file was changed": lambda listed, changed: bool(changed & set(listed[:1])),
}


def figures(repository, count, seed):
    results = []
    for graph, message, changed, plain in trials(repository, count, seed):
        ours = Gathering(graph, None, message, message, "", ContextRequest().limit).files
        results.append((ours, plain.files(message, len(ours) or 10), changed))
    print(f"{len(results)} commits; {sum(len(each[0]) for each in results) / len(results):.1f} files listed for each")
    for name, measure in MEASURES.items():
        ours, theirs = (100 * sum(measure(each[at], each[2]) for each in results) / len(results) for at in (0, 1))
        show(name, ours, unit="%", detail=f"plain search: {theirs:.2f}%")
        yield ours > theirs


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("repository")
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    leave(figures(given.repository, given.commits, given.seed))
