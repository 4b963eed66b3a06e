"""Prints what lands or is blocked, and ends with the run. Usage: FEED_URL=… python follow.py"""

import os

from cohorte.frontends.client import follow

for event in follow(os.environ["FEED_URL"], since=0, kinds=["feature.landed", "feature.blocked", "run.finished"]):
    print(event.kind, event.feature or event.run, flush=True)
