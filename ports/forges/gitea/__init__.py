"""Gitea and Forgejo, through their HTTP API."""

from .adapter import Gitea

__all__ = ["Gitea"]
