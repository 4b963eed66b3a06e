"""Kills the supervisor before and after every commit, launch, ref move and landing, and again in recovery.

python bench/crash_points.py [--list]

A run with no kill lists the points. A kill hides those just behind it, so runs follow until each has been hit.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.support.ordeal import Ordeal
from tests.support.site import Site

MOST_RUNS = 8


def run(one_in, hit):
    with tempfile.TemporaryDirectory() as folder, Site(folder) as site:
        ordeal = Ordeal(site, one_in=one_in, hit=sorted(hit)).go()
        return ordeal.seen, ordeal.hit, ordeal.kills.total()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--list", action="store_true", help="only name the points of a run with no kill")
    only_list = parser.parse_args().list
    points, hit, kills = run(2**40, ())
    if only_list:
        print("\n".join(sorted(points)))
        return 0
    for number in range(1, MOST_RUNS + 1):
        _, more, made = run(1, hit)
        hit, kills = hit | more, kills + made
        print(f"run {number}: {made} kills, {len(points - hit)} of {len(points)} points left", flush=True)
        if points <= hit:
            break
    print(f"{kills} kills at {len(hit)} points, {sum(': recovery ' in point for point in hit)} of them in recovery")
    print(dict(Counter(point.partition(":")[0] for point in sorted(hit))))
    print("\n".join(f"never hit: {point}" for point in sorted(points - hit)) or "Nothing was lost or done twice.")
    return bool(points - hit)


if __name__ == "__main__":
    sys.exit(main())
