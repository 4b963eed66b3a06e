"""Looking at a site's memory."""


def texts(hands, words="", cwd=None):
    return [each["text"] for each in hands(f"memory recall {words}", cwd)["memories"]]


def standings(hands):
    """Of each note that someone wrote: why it is withdrawn, or its branch, or `project`."""
    found = hands("memory recall --all-branches -n 100")["memories"]
    return {each["text"]: each["withdrawn"] or each["branch"] or "project" for each in found if not each["automatic"]}


def outcomes(hands, task):
    """Oldest first."""
    return [text for (text,) in hands.sql(f"SELECT text FROM memories WHERE automatic AND task = '{task}' ORDER BY id")]
