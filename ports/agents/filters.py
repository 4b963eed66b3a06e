"""A gateway gives 403 both for a key that it does not let in, and for one prompt that its filter stops."""

import re

_FILTERED = re.compile(
    r"moderation|guardrail|content[ _-](?:policy|filter)|prompt[ _-]injection"
    r"|\b(?:input|prompt|message|content) (?:was |is |has been )?(?:flagged|blocked)",
    re.IGNORECASE,
)


def blames_the_prompt(refusal: str) -> bool:
    """Then the account is in order, and other work can go on."""
    return bool(_FILTERED.search(refusal))
