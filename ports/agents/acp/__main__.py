from ..driving import main
from .client import connect

main("The agent", connect)
