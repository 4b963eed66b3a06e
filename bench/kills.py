"""Random kills of the supervisor, of one runner, or of everything at once, over as many runs as it takes.

python bench/kills.py [N] [--seed 1] [--jobs 2]

The seed fixes the choices, not the machine's timing. The folder of a round that fails is kept.
"""

import argparse
import shutil
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.support.ordeal import Ordeal
from tests.support.site import Site

VICTIMS = {"supervisor": 5, "runner": 3, "everything": 2}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("kills", nargs="?", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2, help="rounds at once")
    options = parser.parse_args()
    kills, tally, rounds, lock, began = Counter(), Counter(failed=0, mended=0), count(1), threading.Lock(), time.time()

    def work(_):
        while (left := options.kills - kills.total()) > 0 and tally["failed"] < 10:
            seed, folder, failed = f"{options.seed}.{next(rounds)}", tempfile.mkdtemp(prefix="kills-"), False
            with Site(folder) as site:
                ordeal = Ordeal(site, seed=seed, most=left, victims=VICTIMS)
                try:
                    ordeal.go()
                except Exception:
                    failed = True
                    print(f"round {seed} failed in {folder}\n{traceback.format_exc()}", flush=True)
            if not failed:
                shutil.rmtree(folder)
            with lock:
                kills.update(ordeal.kills)
                tally.update(rounds=1, failed=failed, mended=ordeal.mended)
                print(f"{kills.total()} kills {dict(kills)} {dict(tally)} {time.time() - began:.0f} s", flush=True)

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(work, range(options.jobs)))
    print(f"{kills.total()} kills in {tally['rounds']} rounds of three runs; {tally['failed']} rounds failed.")
    print(f"{tally['mended']} times git was killed in the checkout, and a landing waited for a person.")
    return bool(tally["failed"])


if __name__ == "__main__":
    sys.exit(main())
