"""Making a commit's view from git's objects, with no checkout."""

from collections.abc import Sequence

from ...domain.ignoring import Rules
from ...ports.git import listing
from ...ports.git.process import Git
from ...ports.syntax.catalog import language_of
from ...storage.graph import file, readings, views
from ...storage.graph.views import Entry
from .passes import Key, Pass
from .reading import Job
from .selection import refusal, skipped, storable, too_large

_USUAL_BYTES = 40_000  # that each of `most_parsed` files may have, on average


def add_view(work: Pass, git: Git, commit: str, name: str, rules: Sequence[str], most_parsed: int | None) -> bool:
    """False if it would take more parsing than that."""
    entries, unknown, ignore = dict[str, Entry](), dict[str, Key](), Rules(rules).ignore
    for path, mode, blob in listing.tree(git, commit):
        if ignore(path):
            continue
        key = blob, language_of(path)
        if refused := refusal(path, key[1], mode):
            entries[storable(path)] = refused
        elif known := work.known(key):
            entries[path] = Entry(known.content, blob, known.reason, known.detail)
        else:
            unknown[path] = key
    sizes, languages = listing.sizes(git, [blob for blob, _ in unknown.values()]), dict[str, set[str]]()
    for path, (blob, language) in unknown.items():
        if blob not in sizes:
            entries[path] = skipped("unreadable", "this clone lacks its content")
        elif refused := too_large(language, sizes[blob]):
            entries[path] = refused
        else:
            languages.setdefault(blob, set()).add(language)
    wanted, work.to_do = {blob: sizes[blob] for blob in languages}, sum(map(len, languages.values()))
    if most_parsed is not None and (work.to_do > most_parsed or sum(wanted.values()) > most_parsed * _USUAL_BYTES):
        return False
    if wanted:
        jobs = (Job(blob, each, data) for blob, data in listing.contents(git, wanted) for each in languages[blob])
        work.parse(jobs, is_urgent=most_parsed is not None)
    entries |= {path: work.entry(key) for path, key in unknown.items() if path not in entries}
    with file.writing(work.connection):
        view = views.make(work.connection, name)
        views.change(work.connection, view, entries, ())
        views.touch(work.connection, view)
        readings.drop_views(work.connection)
    return True
