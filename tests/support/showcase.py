"""A data directory that looks like real use, made by real runs of scripted agents.

`python -m tests.support.showcase FOLDER [--large]` builds one, and keeps its live run going until it is ended.
"""

import contextlib
import json
import signal
import sys
import zlib
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from cohorte.ports.local.tagging import tagged

from . import shop
from .site import AGENT, Site

_TEST = ["sh", "scripts/test"]


class Showcase(NamedTuple):
    site: Site  # `site.open()` lets checkout/payment and search/query finish
    other: Site
    finished: str  # with a retry, findings, a fix, a red check, a kill and adoptions
    live: str  # with two running tasks, an approval, a question and a blocked feature


@contextlib.contextmanager
def showcase(folder, pace=0.0):
    """`pace` is about how many seconds an agent takes. Give 1 for a timeline that is worth a look."""
    folder = Path(folder).resolve()
    with (
        Site(folder / "shop", "larkspur", data="../data") as site,
        Site(folder / "docs", "handbook", data="../data") as other,
    ):
        for each in (site, other):
            each.data = folder / "data"
            each.env |= {"PACE": str(pace / 2), "COHORTE_DATA_DIR": str(each.data)}
        _configure(other, shop.HANDBOOK, pace / 4)
        other.run()
        yield Showcase(site, other, finished_run(site, pace), live_run(site, pace))


def finished_run(site, pace=0.0):
    site.env.setdefault("PACE", "0")
    _configure(site, shop.FINISHED, pace)
    site.gate("kill")
    _prepend(site, "worker.catalog.listing", "wait_at kill")
    _prepend(site, "worker.accounts.sessions", "wait_at kill")
    crash = f'sleep {pace}; echo "API error: the connection was reset"; exit 1'
    _prepend(site, "worker.catalog.images", f'[ "$attempt" = 1 ] && {{ {crash}; }}')
    changes = _report("cart", verdict="changes", findings=shop.CART_FINDINGS)
    _prepend(site, "reviewer.cart", f'[ "$attempt" = 1 ] && {{ sleep {pace}; {changes}; exit; }}')
    site.script("fixer.cart", _edits(site, "Refuse a bad quantity", "shop/cart.py", shop.FIXED_CART, pace))
    site.script("fixer.tax", _edits(site, "Round VAT to the nearest cent", "shop/tax.py", shop.FIXED_TAX, pace))
    run = site.up()["run"]["id"]
    site.agent("worker.catalog.listing")
    site.agent("worker.accounts.sessions")
    site.kill_supervisor()
    site.up("--resume")
    site.open("kill")
    site.wait()
    return run


def live_run(site, pace=0.0):
    site.env.setdefault("PACE", "0")
    _configure(site, shop.LIVE, pace, approve=["land"], retries=1)
    site.script("reviewer.coupons", _report("coupons", verdict="approve", findings=shop.COUPON_FINDINGS))
    asks = f'[ "$attempt" = 1 ] && {{ {_report("refunds", question=shop.QUESTION)}; exit; }}'
    _prepend(site, "worker.checkout.refunds", asks)
    for who in ("worker.checkout.payment", "worker.search.query"):
        script = (site.folder / "scripts" / who).read_text()
        site.script(who, f"{script}signal {who}.waits\nwait_at go")
    run = site.up(*shop.LIVE)["run"]["id"]
    site.cohorte("fleet", "approve", str(site.await_event("approval.requested", feature="wishlist")["data"]["id"]))
    site.await_event("feature.landed", feature="wishlist")
    site.await_event("feature.waiting", feature="coupons")
    site.await_event("approval.requested", task="refunds")
    site.await_event("feature.blocked", feature="shipping")
    site.signalled("worker.checkout.payment.waits")
    site.signalled("worker.search.query.waits")
    return run


def _configure(site, features, pace, **fleet):
    if not (site.repo / "scripts/test").exists():
        site.commit(shop.START)
    agent = {"command": ["bash", str(AGENT), str(site.folder)]}
    tables = {"agents": {"coder": agent, "critic": agent}, "budget": {"run": {"cost": 25.0}, "feature": {"cost": 6.0}}}
    site.configure({"test": _TEST}, tables=tables, worker="coder", reviewer="critic", stall="2h", **fleet)
    for name, (title, requires, tasks) in features.items():
        tables = {
            task: {
                "title": what,
                "do": f"{what}, in `{path}`. Follow the style of the modules beside it, and add a test for each case.",
                "requires": needs,
                "touches": [path],
                "verify": _TEST if task in ("labels", "model", "money", "orders") and name != "tax" else None,
                "criteria": [task],
                "script": _edits(site, what, path, code or shop.module(what, task), pace),
            }
            for task, (what, needs, path, code) in tasks.items()
        }
        criteria = {
            task: f"A test shows that the shop can {what[0].lower()}{what[1:]}" for task, (what, *_) in tasks.items()
        }
        site.feature(
            name, tables, title=title, goal=f"{title}, through the public API.", requires=requires, criteria=criteria
        )
        said = _stash(
            site, f"{name}.review", tagged("text", "I read the diff against each criterion, and ran the tests.")
        )
        site.script(
            f"reviewer.{name}", f"cat {said}; sleep {pace * 0.6}; {_report(name, verdict='approve', findings=[])}"
        )


def _edits(site, title, path, code, pace):
    """A script that writes a file, and prints what a driver would."""
    calls = [
        ("Grep", {"pattern": "def find", "path": "shop"}, "ok", "shop/catalog.py:13:def find(products, sku):"),
        ("Read", {"file_path": "shop/catalog.py"}, "ok", shop.START["shop/catalog.py"].rstrip()),
        ("Write", {"file_path": path, "content": code}, "ok", f"File created successfully at: {path}"),
        ("Bash", {"command": "pytest -q"}, "failed", "E   fixture 'store' not found\n1 error in 0.31s"),
        ("Bash", {"command": "sh scripts/test"}, "ok", "collected 42 items\n42 passed in 2.18s"),
    ]
    before = {
        1: tagged(
            "text", f"My task: {title[0].lower()}{title[1:]}. I'll first look at how the modules beside it are written."
        ),
        3: tagged("thinking", "Amounts are whole cents elsewhere, so this should be too. One small module is enough."),
        5: tagged("text", "The fixtures are set up by the project's own script. I'll run that."),
    }
    said = b""
    for number, (tool, asked, outcome, output) in enumerate(calls, start=1):
        said += before.get(number, b"") + tagged("tool", f"> {tool} {json.dumps(asked)}", number, tool)
        said += tagged("result", f"< {'' if outcome == 'ok' else 'failed: '}{output}", number, outcome)
    said += tagged("text", f"`{path}` is written, and all 42 tests pass. I'll read it through once more.")
    seconds = pace * (0.6 + zlib.crc32(title.encode()) % 100 / 60)
    name = f"{zlib.crc32(title.encode()):x}"
    writes = f"mkdir -p {Path(path).parent}; cp {_stash(site, f'{name}.code', code.encode())} {path}"
    return f"cat {_stash(site, f'{name}.said', said)}; {writes}; sleep {seconds:.2f}\n{_report(title)}"


def _report(seed, **report):
    size = 4 + zlib.crc32(seed.encode()) % 9
    usage = {"input_tokens": size * 4100, "output_tokens": size * 730, "estimated_cost": size * 0.071, "turns": size}
    return f"report {quote(json.dumps(report | {'usage': usage}))}"


def _stash(site, name, content):
    (path := site.folder / "scripts" / name).write_bytes(content)
    return quote(str(path))


def _prepend(site, who, line):
    site.script(who, f"{line}\n{(site.folder / 'scripts' / who).read_text()}")


def main(folder, *flags):
    from .large_run import large_run

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with showcase(folder, pace=1.0) as shown, contextlib.ExitStack() as stack:
        print(f"COHORTE_DATA_DIR={shown.site.data}\nrepository {shown.site.repo}")
        print(f"finished {shown.finished}\nlive {shown.live}")
        if "--large" in flags:
            site = stack.enter_context(Site(Path(folder) / "large", "monorepo", data="../data"))
            print(f"large {large_run(site)}")
        print("Ready. End this process to end the run.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
