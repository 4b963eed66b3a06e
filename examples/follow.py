"""Prints what lands or is blocked, and ends with the run. Usage: python follow.py FEED_URL"""

import sys

from cohorte.frontends.client import follow

for event in follow(sys.argv[1], since=0, kinds=["feature.landed", "feature.blocked", "run.finished"]):
    print(event.kind, event.feature or event.run, flush=True)
