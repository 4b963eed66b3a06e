"""Fuzzes cohorte's parsers, for wrong answers, stray exceptions and time that is not linear in the input.

python bench/fuzz.py [TARGET...] [--seconds 10] [--first 0]
"""

import argparse
import os
import sys
import sysconfig
import tempfile
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.fuzzing import TARGETS, TooSlow, case, cpu_limit

LONGEST = 50_000  # characters; a quadratic reader takes seconds over that many
SECONDS_AN_INPUT = 2
STDLIB = (sysconfig.get_path("stdlib"), "<")


def cpu():
    return sum(os.times()[:4])


def failure(name, number, folder):
    """Where it failed, and the words for it; or None."""
    text, rng = case(name, number, LONGEST)
    try:
        with cpu_limit(SECONDS_AN_INPUT):
            TARGETS[name].check(text, rng, folder)
    except (Exception, SystemExit, TooSlow) as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if "mutation" not in each.filename]
        place = next(f"{each.filename}:{each.lineno}" for each in frames[::-1] if not each.filename.startswith(STDLIB))
        shown = text if len(text) < 400 else f"{text[:200]}…{text[-100:]}"
        return place, f"{name} --first {number}: {error!r:.300}\n      {place}: {shown!a:.500}"
    return None


def fuzz(name, number, seconds, folder):
    """Returns in how many places it failed, and prints the first failure of each."""
    deadline, places, tried = cpu() + seconds, set(), 0
    while not tried or cpu() < deadline:
        if (found := failure(name, number + tried, folder)) and found[0] not in places:
            places.add(found[0])
            print(f"FAIL  {found[1]}")
        tried += 1
    print(f"{'FAIL' if places else 'ok':4}  {name}: {tried:,} inputs", flush=True)
    return len(places)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"by default all: {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=float, default=10, help="of CPU for each target; 0 tries one input")
    parser.add_argument("--first", type=int, default=0, help="the number of the first input")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {', '.join(sorted(unknown))}")
    failures = 0
    for name in options.targets or TARGETS:
        with tempfile.TemporaryDirectory(prefix="cohorte-fuzz-") as folder:
            failures += fuzz(name, options.first, options.seconds, Path(folder))
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
