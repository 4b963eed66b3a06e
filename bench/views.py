"""The views' operations on a run of 1,000 tasks and a transcript of 10,000 entries, called in this process.

python bench/views.py
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from rig import leave, quickest, show

from cohorte.domain import codec
from cohorte.workflows.calling.reading import read


def figures():
    sys.path.append(str(Path(__file__).parents[1]))
    from tests.support.large_run import large_run
    from tests.support.site import Site

    with tempfile.TemporaryDirectory() as folder, Site(folder) as site:
        large = large_run(site)

        def timed(method, **params):
            began = time.perf_counter()
            page = read(f"view.{method}", params, str(site.data))
            while codec.dumps(page) and method == "transcript" and page.more:
                page = read("view.transcript", params | {"cursor": page.cursor}, str(site.data))
            return time.perf_counter() - began

        calls = {
            "The overview": (50, partial(timed, "overview")),
            "The board of 1,000 tasks": (100, partial(timed, "board", run=large.run)),
            "Its timeline, read again": (50, partial(timed, "timeline", run=large.run)),
            "A task's page": (50, partial(timed, "work", run=large.run, work=large.work)),
            "A transcript of 10,000 entries": (400, partial(timed, "transcript", run=large.run, attempt=large.attempt)),
        }
        seconds = quickest(*(call for _, call in calls.values()), rounds=5)
    for (name, (limit, _)), took in zip(calls.items(), seconds, strict=True):
        yield show(name, took * 1000, limit, " ms")


if __name__ == "__main__":
    leave(figures())
