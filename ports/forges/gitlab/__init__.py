"""GitLab, hosted or your own, through `glab`."""

from .adapter import GitLab

__all__ = ["GitLab"]
