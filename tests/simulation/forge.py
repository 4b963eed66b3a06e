"""A remote and its forge, the people there, and the invariants of delivery."""

import json
import re
from collections import Counter
from dataclasses import replace

import trio

from cohorte.domain.delivery import Ci, Delivery, ForgeKind, MergeMethod, PullState, Remote
from cohorte.domain.plan import Plan, SharedFiles
from cohorte.domain.refs import delivery_branch, fetched_ref
from cohorte.domain.states import Gate
from cohorte.ports.forges.forge import ForgeError, Trouble
from cohorte.storage import approvals, attempts, deliveries, runs
from cohorte.storage.approvals import Question

from ..support.scripted_forge import ScriptedForge
from .agents import work_of
from .git import BASE

RUN = "run"
TRUNK = "remote/main"
_REMOTE = Remote("origin", ForgeKind.GITEA, "https://forge.invalid", "a/b")
_LIMIT_SECONDS = 90


def delivered(plan, fate):
    """Small features, so that pull requests are open for most of the run; more are stacked, and have fixes to spend."""
    delivery = Delivery("main", _REMOTE, merges=fate.odds(0.3), method=fate.choice(list(MergeMethod)))
    features = []
    for feature in plan.features[:4]:
        requires = tuple(each.id for each in features[-2:] if fate.odds(0.45))
        features.append(with_delivery(replace(feature, requires=requires, tasks=feature.tasks[:1]), delivery))
    approve = (*plan.settings.approve, *[Gate.PR] * fate.odds(0.2))
    settings = replace(plan.settings, to_branches=True, approve=approve, retries=2, fix_cycles=fate.choice([1, 3, 6]))
    return Plan(settings, tuple(features))


def with_delivery(feature, delivery):
    stacked_on = tuple(map(delivery_branch, feature.requires))
    return replace(feature, destination=delivery_branch(feature.id), stacked_on=stacked_on, delivery=delivery)


class _Host:
    def __init__(self, graph):
        self._graph = graph
        graph.refs[TRUNK] = graph.refs[fetched_ref("origin", "main")] = graph.refs[BASE]

    def tip(self, branch):
        return self._graph.refs.get(f"remote/{branch}")

    def _merged(self, head, into):
        tip = self.tip(into) or head
        return self._graph.apply(self._graph.fork_point(tip, head), head, tip, SharedFiles())

    def conflicts(self, head, into):
        return bool(self._merged(head, into).conflicts)

    def merge(self, head, into, squash):
        commit = self._graph.commit(self._merged(head, into).tree, [self.tip(into), *[head] * (not squash)], "Merged\n")
        self._graph.refs[f"remote/{into}"] = commit
        return commit

    def delete(self, branch):
        self._graph.refs.pop(f"remote/{branch}", None)


class SimulatedRemotes:
    def __init__(self, simulation):
        self._it, self._fate, self._graph, self._watch = simulation, simulation.fate, simulation.graph, simulation.watch
        self._read = simulation.store.read
        self.forge = forge = ScriptedForge(_Host(self._graph))
        forge.before, forge.after = self._before, self._after
        forge.on_deletion = self._fate.choice(["retarget", "close"])
        self._down_until = self._limited_until = 0
        self._marks = 0
        self._heard, self._due, self._shown = Counter(), {}, {}
        self._theirs, self._opened, self._allowed = set(), Counter(), Counter()
        self.merge_was_asked = False
        self._watch.delivery = self

    # The port

    async def fetch(self, remote, branch, seconds=None):
        await self._fate.before()
        self._before("fetch")
        if tip := self.forge.host.tip(branch):
            self._graph.refs[fetched_ref(remote.name, branch)] = tip
        return tip

    async def push(self, remote, commit, branch):
        await self._fate.before()
        self._before("push")
        tip, require = self.forge.host.tip(branch), self._watch.require
        if tip and not self._graph.contains(commit, tip):
            require(tip in self._theirs or not self._was_pushed(tip), "a push would have to be forced", branch)
            raise ForgeError(Trouble.REFUSED, "It is no fast-forward.")
        self._watch.require_checked(commit)
        if Gate.PR in self._it.plan().settings.approve:
            found = self._read(lambda tx: approvals.standing(tx, Question(RUN, branch[8:], "", Gate.PR, commit)))
            require(found and found.state == "approved", "a push that was not approved", branch)
        self._graph.refs[f"remote/{branch}"] = commit
        self._after("push")
        await self._fate.after()

    def _was_pushed(self, commit):
        return self._graph.node(commit).commit.message != "Merged\n"

    async def ask(self, remote, call):
        await self._fate.before()
        before = {pull.number: pull for pull in self.forge.open_ones()}
        calls = self.forge.calls.copy()
        try:
            return_value = call(self.forge)
        finally:
            self._judge(before, self.forge.calls - calls)
        await self._fate.after()
        return return_value

    async def by_hand(self, remote, opening):
        return self.forge.commands_to_open(opening, "body")

    async def masked(self, remote, text):
        return text

    def _before(self, name):
        now, fate = trio.current_time(), self._fate
        if name not in ("fetch", "push") and now < self._limited_until:
            left = self._read(lambda tx: deliveries.limit_left(tx, _REMOTE.url))
            self._watch.require(not left, "a forge was called in its limit", name)
            raise ForgeError(Trouble.LIMITED, "Too many calls.", wait=self._limited_until - now)
        if now < self._down_until or fate.odds(fate.trouble / 10):
            raise ForgeError(fate.choice([Trouble.UNREACHABLE] * 4 + [Trouble.UNCERTAIN]), "It is away.")

    def _after(self, name):
        if self._fate.odds(self._fate.trouble):
            self._down_until = trio.current_time() + self._fate.choice([0, 0, 30])
            raise ForgeError(Trouble.UNCERTAIN, "No answer came.")

    # Invariants

    def _judge(self, before, calls):
        require, forge = self._watch.require, self.forge
        for pull in forge.open_ones():
            if pull.number not in before:
                self._opened[pull.branch] += 1
                is_second = any(each.branch == pull.branch for each in before.values())
                is_second |= self._opened[pull.branch] > 1 + self._allowed[pull.branch]
                require(not is_second, "a second pull request", pull.branch)
        for pull in before.values():
            if forge.pulls[pull.number].state is PullState.MERGED:
                feature = self._it.plan().features[pull.branch[8:]]
                require(feature.delivery.merges or self.merge_was_asked, "a merge that was not asked for", pull.branch)
                require(self._shown.get(pull.number) is not Ci.FAILED, "a merge with red CI", pull.branch)
                self._watch.kinds["merges by cohorte"] += 1
        if calls["look"]:
            self._shown |= {pull.number: pull.ci for pull in before.values()}

    def on_event(self, event):
        kind, name, require = event["kind"], event["feature"], self._watch.require
        require("remark " not in json.dumps(event), "a comment in an event", kind)
        if kind == "feature.reopened":
            self._allowed[f"cohorte/{name}"] += 1
            self._due.pop(name, None)
        elif kind == "feature.fixing" and "review comment" in event["data"].get("reason", ""):
            self._due[name] = re.findall(r"remark \w+", self._read(lambda tx: runs.problem(tx, RUN, name)).output)
        elif kind == "feature.reworked":
            self._due.pop(name, None)
        elif kind == "attempt.succeeded" and event["data"]["role"] == "fixer":
            for remark in self._due.pop(name, ()):
                self._heard[remark] += 1
                require(self._heard[remark] == 1, "a comment was acted on twice", remark)
                require("reader" not in remark, "a reader called a fixer", remark)

    def landed(self, name, data):
        require, row = self._watch.require, self._read(lambda tx: deliveries.get(tx, RUN, name))
        require(self._graph.contains(TRUNK, data["commit"]), "landed, and not on the remote's base", name)
        require(self._graph.refs[BASE] == self._graph.order[0].commit.id, "the local base was moved")
        lines = {line for lines in self._graph.files(data["commit"]).values() for line in lines}
        done = self._read(lambda tx: attempts.succeeded(tx, RUN, name))
        if "reason" not in data and self.forge.pulls[row.number].head == row.pushed:
            for attempt in (each for each in done if each.role in ("worker", "fixer") and each.notes.changed):
                # What it changed may all be that of an interrupted attempt, which it went on from.
                made = {line for held in self._graph.files(attempt.candidate).values() for line in held}
                is_kept = work_of(attempt.id) in lines or work_of(attempt.id) not in made
                require(is_kept, "a finished result was lost", f"not merged: {attempt.name}")

    # People

    @property
    def habits(self):
        return [self._report, self._report, self._comment, self._comment, self._accept, self._meddle, self._meddle]

    def _some(self):
        found = self.forge.open_ones()
        return self._fate.sample(found, min(len(found), self._fate.randint(1, 2)))

    async def _report(self):
        for pull in self._some():
            self.forge.report(pull.number, self._fate.choice([Ci.PENDING, Ci.PASSED, Ci.FAILED]), "It broke.")

    async def _comment(self):
        for pull in self._some():
            self._marks += 1
            may_write = self._fate.odds(0.7)
            self.forge.comment(pull.number, f"remark {'' if may_write else 'reader'}{self._marks}", may_write)

    async def _accept(self):
        for pull in self._some():
            self._accept_if_it_can(pull.number)

    def _accept_if_it_can(self, number):
        pull = self.forge.shown(number)
        if pull.state is PullState.OPEN and not pull.conflicts and self.forge.host.tip(pull.into):
            deletes = self._fate.odds(0.4)
            for upper in self.forge.open_ones():
                self._allowed[upper.branch] += deletes and upper.into == pull.branch
            self.forge.accept(number, squash=self._fate.odds(0.5), delete=deletes)

    async def _meddle(self):
        fate, graph = self._fate, self._graph
        match fate.choice(["pushes", "pushes", "closes", "outage", "limit"]):
            case "pushes":
                for pull in self._some():
                    path, files = fate.choice(sorted(graph.files(pull.head))), graph.files(pull.head)
                    tree = graph.tree(files | {path: (*files[path], f"theirs {len(graph.order)}")})
                    graph.refs[f"remote/{pull.branch}"] = commit = graph.commit(tree, [pull.head], "By a colleague\n")
                    self._theirs.add(commit)
            case "closes":
                for pull in self._some()[:1]:
                    self.forge.close(pull.number)
            case "outage":
                self._down_until = trio.current_time() + fate.choice([10, 200])
            case _:
                self._limited_until = trio.current_time() + _LIMIT_SECONDS

    def clear_the_way(self, is_late):
        """Only what has been at rest for a while is merged, so that the courier has to get it there."""
        for pull in self.forge.open_ones():
            row = self._read(lambda tx, pull=pull: deliveries.latest(tx, pull.branch[8:]))
            if pull.ci is Ci.PENDING:
                self.forge.report(pull.number, Ci.PASSED)
            elif pull.into == "main" and row.pushed == row.gated:
                self._accept_if_it_can(pull.number)
            state = self._it.watch.state_of(row.feature)
            if is_late and state in ("blocked", "cancelled") and self.forge.shown(pull.number).state is PullState.OPEN:
                self.forge.close(pull.number)
