"""What tests/test_forges.py needs of a forge: one fresh repository, and the people around it."""

from typing import Protocol

from cohorte.domain.delivery import Ci, MergeMethod, Remote

OWNER, WRITER, READER = "robot", "wanda", "rita"  # cohorte's login; a colleague who may write; one who may only read


class Rig(Protocol):
    """The repository starts empty; the suite pushes `main` and its branches with plain git."""

    remote: Remote
    clone_url: str  # git may push there with no further login
    environment: dict[str, str]  # the adapter's whole environment, with OWNER's token

    def environment_of(self, login: str) -> dict[str, str]:
        """With that person's token. For an unknown login, with a token that the forge does not know."""

    def report(self, commit: str, name: str, state: Ci) -> None:
        """A CI result for the head of an open pull request. It replaces an earlier one of that name."""

    def fail_job(self, number: int, name: str, log: str) -> None:
        """A red job of the forge's own CI on the head, whose name contains `name`. It may add a commit."""

    def comment(self, number: int, author: str, text: str) -> None: ...

    def review(self, number: int, author: str, text: str, approves: bool = False) -> None:
        """Without `approves`, it asks for changes."""

    def comment_on_line(self, number: int, author: str, text: str, path: str, line: int) -> None: ...

    def merge(self, number: int, method: MergeMethod) -> None:
        """As a person would; the branch is then deleted."""

    def close(self, number: int) -> None: ...

    def limit(self, seconds: int) -> None:
        """Every further call of the API is turned away, as over a rate limit that lifts in so many seconds."""

    def lose_next_answer(self) -> None:
        """The next change is made, and its connection is then closed with no answer."""

    def go_down(self) -> None:
        """Connections are refused from now on."""
