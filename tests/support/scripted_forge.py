"""A forge in memory, over any host of branches: a bare repository, or the simulator's graph."""

from collections import Counter, defaultdict
from dataclasses import replace

from cohorte.domain.delivery import Ci, CiJob, Comment, MergeMethod, PullRequest, PullState
from cohorte.ports.forges.forge import ForgeError, Trouble


class ScriptedForge:
    """`host` has `tip(branch)`, `conflicts(head, into)`, `merge(head, into, squash)` and `delete(branch)`."""

    def __init__(self, host):
        self.host, self.quota = host, None
        self.pulls, self.said, self.ci, self.logs = {}, defaultdict(list), {}, {}
        self.calls = Counter()
        self.before = self.after = lambda name: None  # they may raise
        self.on_deletion = "retarget"  # or "close": what becomes of pull requests into a branch that is deleted
        self._clock = 0  # a minute passes between one person's act and the next

    # What people do

    def shown(self, number):
        pull = self.pulls[number]
        if pull.state is PullState.OPEN:
            head = self.host.tip(pull.branch) or pull.head
            self.pulls[number] = pull = replace(pull, head=head, conflicts=self.host.conflicts(head, pull.into))
        ci = self.ci.get(pull.head, Ci.NONE)
        jobs = (CiJob("test", ci, pull.head),) * (ci is not Ci.NONE)
        return replace(pull, ci=ci, jobs=jobs, talk=str(len(self.said[number])))

    def open_ones(self):
        return [self.shown(number) for number, pull in list(self.pulls.items()) if pull.state is PullState.OPEN]

    def report(self, number, ci, log=""):
        head = self.shown(number).head
        self.ci[head], self.logs[head] = ci, log

    def comment(self, number, text, may_write=True, **fields):
        self.said[number].append(Comment(str(len(self.said[number])), "ada", may_write, text, **fields))

    def accept(self, number, squash=False, delete=False):
        pull = self.shown(number)
        commit = self.host.merge(pull.head, pull.into, squash)
        self._clock += 60
        self._end(number, PullState.MERGED, merge_commit=commit)
        for upper in self.open_ones() if delete else ():
            if upper.into == pull.branch and self.on_deletion == "close":
                self._end(upper.number, PullState.CLOSED)
            elif upper.into == pull.branch:
                self.pulls[upper.number] = replace(upper, into=pull.into)
        if delete:
            self.host.delete(pull.branch)

    def close(self, number):
        self.shown(number)
        self._clock += 60
        self._end(number, PullState.CLOSED)

    def _end(self, number, state, **fields):
        self.pulls[number] = replace(self.pulls[number], state=state, ended_at=self._clock, **fields)

    # What cohorte calls

    def _call(self, name):
        self.calls[name] += 1
        self.before(name)

    def find(self, branch):
        self._call("find")
        return [
            self.shown(number) for number in sorted(self.pulls, reverse=True) if self.pulls[number].branch == branch
        ]

    def open(self, opening):
        """It does not refuse a second one, so that only cohorte's care prevents that."""
        self._call("open")
        number, head = len(self.pulls) + 1, self.host.tip(opening.branch)
        if not (head and self.host.tip(opening.into)):
            raise ForgeError(Trouble.REFUSED, "There is no such branch.")
        url = f"https://forge.invalid/pulls/{number}"
        self.pulls[number] = PullRequest(number, url, PullState.OPEN, opening.branch, opening.into, head, opening.body)
        self.after("open")
        return self.shown(number)

    def look(self, numbers):
        self._call("look")
        return {number: self.shown(number) for number in numbers}

    def comments(self, number):
        self._call("comments")
        return list(self.said[number])

    def log(self, job, limit):
        self._call("log")
        return self.logs.get(job.id, "")[-limit:]

    def edit(self, number, into=None, body=None):
        self._call("edit")
        pull = self.pulls[number]
        if into and (pull.state is not PullState.OPEN or not self.host.tip(into)):
            raise ForgeError(Trouble.REFUSED, "It cannot be retargeted.")
        self.pulls[number] = replace(pull, into=into or pull.into, body=body or pull.body)
        self.after("edit")

    def merge(self, number, head, method):
        self._call("merge")
        pull = self.shown(number)
        if pull.state is not PullState.OPEN or pull.head != head or pull.conflicts:
            raise ForgeError(Trouble.REFUSED, "It cannot be merged.")
        self.accept(number, squash=method is not MergeMethod.MERGE)
        self.after("merge")

    def commands_to_open(self, opening, body_file):
        return [f"forge open {opening.branch} {opening.into} {body_file}"]
