"""With this folder on PYTHONPATH, the wall clock jumps two hours once `$SITE/slept` exists. No other clock moves."""

import os
import time

_MARK = os.path.join(os.environ["SITE"], "slept")
time.time = lambda real=time.time: real() + 7200 * os.path.exists(_MARK)
