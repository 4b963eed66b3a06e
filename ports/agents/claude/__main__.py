import sys
from pathlib import Path

from .client import main

sys.exit(main(Path(sys.argv[1])))
