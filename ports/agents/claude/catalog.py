"""Claude Code's own names. Only tools that the guards understand are listed."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..liaison import ToolKind

EFFORTS = ("low", "medium", "high", "xhigh", "max")
KINDS: "dict[str, ToolKind]" = {
    "Read": "read",
    "Grep": "search",
    "Glob": "search",
    "Write": "edit",
    "Edit": "edit",
    "NotebookEdit": "edit",
    "Bash": "execute",
    "WebFetch": "fetch",
    "WebSearch": "fetch",
}
USUAL_TOOLS = ("Read", "Grep", "Glob", "Write", "Edit", "Bash")
ANSWER_TOOL = "StructuredOutput"
