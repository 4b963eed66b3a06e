"""Fuzzing of the parsers that cohorte has of its own. Importing a module registers its targets."""

from . import agent_output, data_plans, markdown_plans, repository_content, user_input, v3_files
from .mutation import TARGETS, TooSlow, case, cpu_limit

__all__ = [
    "TARGETS",
    "TooSlow",
    "agent_output",
    "case",
    "cpu_limit",
    "data_plans",
    "markdown_plans",
    "repository_content",
    "user_input",
    "v3_files",
]
