"""GitHub and GitHub Enterprise, through `gh`."""

from .adapter import GitHub

__all__ = ["GitHub"]
