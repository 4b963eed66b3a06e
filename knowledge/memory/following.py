"""What plain git has done with the work that notes go with: merged it, deleted its branch, or reverted it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, partial

from ...domain.memories import CANCELLED, REVERTED, Memory
from ...ports.git import objects, squashes
from ...ports.git.process import Git

Entry = tuple[str, str]  # of a reflog: a commit, and how it was come to

_MOST_ENTRIES = 2000
_WORK = ("commit", "cherry-pick", "am", "revert")
_CLOCK_SLACK_SECONDS = 7 * 86_400


def branch_tips(git: Git) -> dict[str, str]:
    """By short name. A branch that only a remote has counts too."""
    lines = git("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads/", "refs/remotes/").text.splitlines()
    pairs = (line.split(" ", 1) for line in reversed(lines))
    return {re.sub(r"^refs/(?:heads|remotes/[^/]+)/", "", ref): commit for commit, ref in pairs}


class Follower:
    def __init__(self, git: Git, trunk: str, tips: Mapping[str, str]) -> None:
        self._git, self._trunk, self._base, self._tips = git, trunk, tips[trunk], tips
        self._landing, self._last_work = cache(self._find_landing), cache(self._find_last_work)
        self._is_merged = cache(partial(objects.contains, git, self._base))

    def changed(self, notes: Sequence[Memory]) -> list[Memory]:
        """Those that now stand otherwise."""
        now = [self._on_its_branch(each) if each.branch else each for each in notes]
        if landed := [each for each in now if each.landed]:
            reverted = self._reverts({each.landed for each in landed}, min(each.created_at for each in landed))
            now = [
                each._replace(withdrawn=REVERTED if reverted[each.landed] else None)
                if each.landed in reverted
                else each
                for each in now
            ]
        return [new for old, new in zip(notes, now, strict=True) if new != old]

    def _on_its_branch(self, note: Memory) -> Memory:
        assert note.branch and note.head is not None
        branch = note.branch if note.branch in self._tips else self._renamed.get(note.branch, note.branch)
        tip = self._tips.get(branch)
        if branch == self._trunk:
            return note.promoted(None)
        if not note.head:  # it was imported, and its branch has not been here yet
            return note._replace(head=tip, ahead=not self._is_merged(tip)) if tip else note
        work = self._last_work(branch, note.head)
        for commit in filter(None, (work, note.ahead and note.head)):
            if landed := self._landing(commit):
                return note.promoted(landed)
        note = note._replace(branch=branch, head=work or note.head, ahead=note.ahead or bool(work))
        if note.awaits:  # its run says whether it is cancelled
            return note
        is_back = tip and note.withdrawn and note.ahead and objects.contains(self._git, tip, str(note.head))
        return note._replace(withdrawn=None if is_back else note.withdrawn if tip else CANCELLED)

    def _find_last_work(self, branch: str, since: str) -> str | None:
        """Its last commit, if it has had work of its own since. Catching up with the trunk is none."""
        tip = self._tips.get(branch)
        if tip == since:
            return None
        if tip and not self._is_merged(tip):
            return tip
        entries = self._reflog(f"refs/heads/{branch}") if tip else list(self._while_checked_out(branch))
        for commit, how in entries:
            if commit == since:
                break
            if how.startswith(_WORK):
                return entries[0][0]
        return self._merged_by_name(branch, since)

    def _while_checked_out(self, branch: str) -> Iterator[Entry]:
        """A deleted branch has no reflog, but HEAD's tells of it."""
        is_on_it = False
        for commit, how in self._moves_of_head:
            if how.startswith("checkout: moving from "):
                is_on_it = how.startswith(f"checkout: moving from {branch} to ")
            elif is_on_it:
                yield commit, how

    def _merged_by_name(self, branch: str, since: str) -> str | None:
        """For a branch that has gone with its worktree, or was worked on elsewhere."""
        search = ("--merges", "--fixed-strings", f"--grep={branch}", "--format=%P%x00%s", f"{since}..{self._base}")
        name = re.escape(branch)
        for line in self._git("log", *search, "--", allow=None).text.splitlines():
            parents, _, subject = line.partition("\0")
            if re.match(rf"Merge (?:branch '{name}'(?! of )|pull request .* from (?:\S+/)?{name}(?: |$))", subject):
                return parents.split()[1]
        return None

    def _find_landing(self, commit: str) -> str | None:
        """The trunk's commit that took this one in, by a merge, a squash or a rebase."""
        if self._is_merged(commit):
            span = f"{commit}..{self._base}"
            chain = self._git("rev-list", "--first-parent", "--reverse", "--parents", span, "--").text.splitlines()
            if not chain or chain[0].split()[1:2] == [commit]:
                return commit
            later = set(self._git("rev-list", "--ancestry-path", span, "--").text.split())
            return next(each for line in chain if (each := line.split()[0]) in later)
        if not objects.resolve(self._git, commit):
            return None
        found = squashes.taken_in_by(self._git, self._base, commit)
        # A branch that changes nothing is "taken in" where it forked.
        return found if found and not objects.contains(self._git, commit, found) else None

    def _reverts(self, commits: set[str | None], since: float) -> dict[str | None, bool]:
        """For each that has been reverted, whether that revert stands."""
        search = ("--grep=This reverts commit ", f"--since=@{max(0, int(since) - _CLOCK_SLACK_SECONDS)} +0000")
        said = self._git("log", "--format=%B", *search, self._base, "--").text
        named = commits.intersection(re.findall(r"This reverts commit ([0-9a-f]{40,64})", said))
        return {
            each: squashes.is_reverted(self._git, self._base, each) for each in named if each and self._is_merged(each)
        }

    @cached_property
    def _moves_of_head(self) -> list[Entry]:
        return self._reflog("HEAD")

    @cached_property
    def _renamed(self) -> dict[str, str]:
        names: dict[str, str] = {}
        for _, how in self._moves_of_head:
            if found := re.fullmatch(r"Branch: renamed refs/heads/(\S+) to refs/heads/(\S+)", how):
                names.setdefault(found[1], names.get(found[2], found[2]))
        return names

    def _reflog(self, ref: str) -> list[Entry]:
        """Newest first."""
        said = self._git("log", "--walk-reflogs", f"-{_MOST_ENTRIES}", "--format=%H %gs", ref, "--", allow=None).text
        return [(commit, how) for commit, _, how in (line.partition(" ") for line in said.splitlines())]
