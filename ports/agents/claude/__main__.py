from ..driving import main
from .client import connect

main("Claude", connect)
