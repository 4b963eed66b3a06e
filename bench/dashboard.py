"""A run's page in real Chromium, with 1,000 tasks: first paint, an update, and frames of a drag, a zoom or a replay.
And a task's page, with a transcript of 10,000 entries and a line of a megabyte.

python bench/dashboard.py [--tasks 1000] [--screenshots FOLDER]
"""

import argparse
import contextlib
import os
import shutil
import statistics
import subprocess

from playwright.sync_api import sync_playwright
from rig import COHORTE, WRITE, Rig, leave, show

from cohorte.ports.local.tagging import tagged

FLAGS = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
AGENT = f'read -r _ <"$HOME/gate"; {WRITE}'
FRAMES = 60

# Each of these runs in the page. A frame has been drawn when the next one begins.
PAINTED = """async (selector) => {
    await new Promise((found) => {
        const look = () => document.querySelector(selector) && found(observer.disconnect());
        const observer = new MutationObserver(look);
        observer.observe(document, { subtree: true, childList: true, attributes: true });
        look();
    });
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now();
}"""
ANIMATE = """async ([motion, frames]) => {
    const graph = document.querySelector(".plan-frame"), slider = document.querySelector(".run-replay input");
    const log = document.querySelector(".log"), { x, y, width, height } = (graph ?? log).getBoundingClientRect();
    const wheel = (init) => graph.dispatchEvent(
        new WheelEvent("wheel", { clientX: x + width / 2, clientY: y + height / 2, cancelable: true, ...init }));
    const step = {
        zoom: () => wheel({ deltaY: -4, ctrlKey: true }),
        pan: (at) => wheel({ deltaX: at < frames / 2 ? 24 : -24 }),
        replay: (at) => { slider.value = (slider.max * at) / frames; slider.dispatchEvent(new Event("input")); },
        scroll: () => log.scrollBy(0, -200),
    }[motion];
    const times = [];
    for (let at = 0; at <= frames; at++) times.push(await new Promise(requestAnimationFrame)), step(at);
    return times.slice(1).map((time, at) => time - times[at]);
}"""


@contextlib.contextmanager
def dashboard(rig):
    """A blank page, and the address of the rig's latest run."""
    command = [COHORTE, "ui", "--no-open", "--port", "0"]
    server = subprocess.Popen(command, cwd=rig.root, env=rig.env, stdout=subprocess.PIPE, text=True)
    with server, sync_playwright() as playwright:
        try:
            run = rig.read(lambda tx: tx.value("SELECT max(id) FROM runs"))
            url = f"{server.stdout.readline().split()[-1]}#/p/{rig.project.id}/{run}"
            program = shutil.which("chromium") or shutil.which("chromium-browser")
            browser = playwright.chromium.launch(executable_path=program, args=FLAGS.split())
            yield browser.new_page(viewport={"width": 1280, "height": 1000}), url
        finally:
            server.terminate()


def work_meter(page):
    """Gives a function for the milliseconds of CPU that the page's thread has used: script, style, layout and paint."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def used():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration") * 1000

    return used


def frames(page, used, name, motion, limit=16):
    before = used()
    times = page.evaluate(ANIMATE, [motion, FRAMES])
    detail = f"frames: median {statistics.median(times):.0f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.0f} ms"
    return show(f"{name}: work a frame, {motion}", (used() - before) / FRAMES, limit, " ms", detail)


def updates(page, used, gate):
    """The page's work from one task's end until its count shows, with all that the merge sets off."""
    for merged in range(1, 6):
        before = used()
        os.write(gate, b"\n")
        page.evaluate(PAINTED, f'.run-summary [aria-label^="{merged} of "]')
        yield used() - before


def plan_figures(features, tasks, screenshots):
    name, each = f"{features} x {tasks // features:,}", tasks // features
    with Rig(AGENT, agents=8) as rig, contextlib.ExitStack() as stack:
        os.mkfifo(rig.folder / "gate")
        stack.callback(os.close, gate := os.open(rig.folder / "gate", os.O_RDWR))
        for feature in range(features):
            names = [f"t{feature * each + number}" for number in range(each)]
            tree = {task: {"requires": [names[at // 3 - 1]] * (at > 2)} for at, task in enumerate(names)}
            rig.plan(tree, f"f{feature}")
        rig.cohorte("fleet", "up")
        page, url = stack.enter_context(dashboard(rig))

        def shoot(moment):
            if screenshots:
                page.screenshot(path=f"{screenshots}/{features}-{moment}.png", full_page=True)

        page.goto(url, wait_until="commit")
        yield show(f"{name}: first paint of the graph", page.evaluate(PAINTED, ".plan-feature"), 2000, " ms")
        used = work_meter(page)
        yield show(f"{name}: work for a merged task", statistics.median(updates(page, used, gate)), 100, " ms")
        shoot("fitted")
        yield frames(page, used, name, "zoom")
        yield frames(page, used, name, "pan")
        shoot("near")
        if features == 1:
            page.goto("about:blank")
            os.write(gate, b"\n" * tasks)
            rig.cohorte("fleet", "wait")
            page.goto(url, wait_until="commit")
            yield show(f"{name}: first paint of the whole timeline", page.evaluate(PAINTED, ".time-mark"), 2000, " ms")
            yield frames(page, work_meter(page), name, "replay", limit=50)
            shoot("replay")


def some_entry(number):
    """Messages of 1 to 12 lines, and tool calls with their results."""
    if number % 2:
        return tagged("text", f"Entry {number}." + "\nThe next caller to move is in another module." * (number % 13))
    call = tagged("tool", f'> Bash {{"command": "pytest tests/test_{number}.py"}}', number + 1, "Bash")
    return call + tagged("result", "< " + "a test passed\n" * 20, number + 1, "ok")


def transcript_figures(entries=10_000):
    name = f"{entries:,} entries"
    with Rig('cat "$HOME/said"; cat "$HOME/pipe"') as rig, contextlib.ExitStack() as stack:
        (rig.folder / "said").write_bytes(b"".join(map(some_entry, range(entries))))
        os.mkfifo(rig.folder / "pipe")
        rig.plan({"talk": {}})
        rig.cohorte("fleet", "up")
        pipe = stack.enter_context(open(rig.folder / "pipe", "wb"))
        page, url = stack.enter_context(dashboard(rig))
        page.goto(f"{url}/bench/talk", wait_until="commit")
        yield show(f"{name}: first paint of the transcript", page.evaluate(PAINTED, ".entry"), 2000, " ms")
        page.get_by_text(name).wait_for()
        used = work_meter(page)

        def work(act, selector):
            before = used()
            act()
            page.evaluate(PAINTED, selector)
            return used() - before

        def say(kind, text):
            pipe.write(tagged(kind, text))
            pipe.flush()

        yield show(f"{name}: work for one more", work(lambda: say("notice", "More"), ".entry-notice"), 50, " ms")
        yield frames(page, used, name, "scroll")
        search = page.locator(".log-bar input")
        yield show(f"{name}: work for a search", work(lambda: search.fill("entry 77"), ".log mark"), 100, " ms")
        search.fill("")
        long = work(lambda: say("text", "word " * 200_000), ".log .more")
        yield show(f"{name}: work for a line of a megabyte", long, 200, " ms")
        opened = work(lambda: page.locator(".log .more").dispatch_event("click"), ".entry .block")
        yield show(f"{name}: work to open that line", opened, 100, " ms")


def figures(tasks=1000, screenshots=None):
    for features in (tasks // 5, 1):
        yield from plan_figures(features, tasks, screenshots)
    yield from transcript_figures()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tasks", type=int, default=1000, help="at least 10")
    parser.add_argument("--screenshots", metavar="FOLDER", help="keeps a picture of each stage there")
    arguments = parser.parse_args()
    leave(figures(max(10, arguments.tasks), arguments.screenshots))
