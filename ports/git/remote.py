"""A remote's branches: looked up, fetched into our own refs, and pushed without force. And our own refs there.

Calls block, never prompt, and raise `ForgeError`. Each is safe to repeat.
"""

import os
import re
from collections.abc import Collection, Sequence

from ...domain.delivery import ForgeKind, Remote
from ...domain.refs import OUR_REFS
from ...domain.text import one_line
from ..forges.forge import ForgeError, Trouble
from ..forges.tokens import GITEA_VARIABLES, token_of
from ..local.secrets import masked
from .objects import resolve
from .process import Git, Result

ASKING_SECONDS = 60.0
TRANSFER_SECONDS = 900.0

_REFS_A_PUSH = 200
_HEADS = "refs/heads/"
_UNATTENDED = {"SSH_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_SSH_OPTIONS = "-o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval=30"
_TOKEN_HELPER = """!f() { printf 'username=cohorte\\npassword=%s\\n' "$COHORTE_FORGE_TOKEN"; }; f"""
_DENIED = re.compile(
    r"authentication failed|could not read (?:username|password)|permission denied|permission to \S+ denied"
    r"|returned error: 40[134]|access denied|host key verification failed|not allowed to push|not authorized"
    r"|unauthorized|repository (?:\S+ )?not found|does not appear to be a git repository|read.only",
    re.IGNORECASE,
)
_UNREACHED = re.compile(
    r"could(?:n't| not) (?:resolve|connect)|failed to connect|connection refused|ssh: connect to host"
    r"|unable to access '|unable to find remote helper|cannot run \S+",
    re.IGNORECASE,
)
_RETRY = "Check the network and the remote's address."


class Diverged(ForgeError):
    """The remote's branch has commits that the pushed one lacks."""


def located(git: Git, given: str, folder: str) -> str | None:
    """A remote's name or a URL as it is, and a path in full. None if there is no such remote or path."""
    if given in git("remote").text.splitlines() or ":" in given.partition("/")[0]:
        return given
    path = os.path.normpath(os.path.join(folder, os.path.expanduser(given)))
    return path if os.path.exists(path) else None


def tips(git: Git, remote: Remote, branches: Collection[str]) -> dict[str, str]:
    """By branch, in one call. One that the remote lacks is left out."""
    if not branches:
        return {}
    refs = {_HEADS + branch: branch for branch in branches}
    result = _call(git, remote, ASKING_SECONDS, "ls-remote", "--heads", "--", remote.name, *refs)
    if result.code:
        raise _failure(git, remote, result, "read")
    listed = (line.partition("\t") for line in result.text.splitlines())
    return {refs[ref]: commit for commit, _, ref in listed if ref in refs}


def fetch(git: Git, remote: Remote, source: str, ref: str, seconds: float | None = None) -> str | None:
    """Sets `ref`, one of ours, to a branch, full ref or full commit id of the remote. None if it has no such thing."""
    if not ref.startswith(OUR_REFS):
        raise ValueError(f"{ref} is not one of cohorte's refs")
    is_full = source.startswith("refs/") or re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", source)
    # An empty refmap leaves the user's remote-tracking branches, and so their --force-with-lease, alone.
    only = ("--no-write-fetch-head", "--refmap=", "--no-tags", "--no-prune", "--no-recurse-submodules")
    refspec = f"+{source if is_full else _HEADS + source}:{ref}"
    result = _call(git, remote, seconds or TRANSFER_SECONDS, "fetch", "-q", *only, "--", remote.name, refspec)
    if not result.code:
        return resolve(git, ref)
    if re.search("couldn't find remote ref|not our ref|unadvertised object", result.error):
        return None
    raise _failure(git, remote, result, "fetch from")


def push(git: Git, remote: Remote, commit: str, branch: str) -> None:
    """Returns once the branch is at `commit`, a full id.

    Raises `Diverged`; or REFUSED by a hook or a protection; DENIED; UNREACHABLE; or UNCERTAIN.
    """
    _push_large_files(git, remote, commit)
    result = _push(git, remote, TRANSFER_SECONDS, commit, branch)
    if not result.code:
        return
    refusal = _refusal(result)
    if refusal.startswith("[rejected]"):
        message = f"{one_line(branch)} on {remote.name} has commits that cohorte's branch lacks."
        raise Diverged(Trouble.REFUSED, message, "Nothing is forced. Merge or delete that branch on the remote.")
    if not refusal and (_DENIED.search(result.error) or _UNREACHED.search(result.error)):
        raise _failure(git, remote, result, "push to")
    try:
        # Only the answer may have been lost; or a push that outlived its supervisor came first.
        if tips(git, remote, [branch]).get(branch) == commit:
            return
    except ForgeError:
        pass
    if refusal.startswith("[remote rejected]") or re.search("RPC failed; HTTP 4(?!08|29)", result.error):
        message = f"{remote.name} rejected the push of {one_line(branch)}: {_said(git, remote, result, refusal)}"
        raise ForgeError(Trouble.REFUSED, message, "Look at the remote's hooks and branch protection.")
    message = f"The push of {one_line(branch)} to {remote.name} got no answer: {_said(git, remote, result)}"
    raise ForgeError(Trouble.UNCERTAIN, message, f"{_RETRY} Pushing again does no harm.")


def put(git: Git, remote: Remote, commit: str, ref: str) -> None:
    """Sets one of our own refs there, whatever it was."""
    if not ref.startswith(f"{OUR_REFS}/_"):
        raise ValueError(f"{ref} is not one of cohorte's refs")
    _push_ours(git, remote, [f"+{commit}:{ref}"])


def clear(git: Git, remote: Remote, folder: str) -> None:
    """Deletes the refs in one of our own folders there, by pruning it against a folder that no clone has."""
    if not folder.startswith(f"{OUR_REFS}/_"):
        raise ValueError(f"{folder} is not one of cohorte's folders")
    _push_ours(git, remote, [f"{OUR_REFS}/_nothing/*:{folder}/*"], "--prune")


def _push_ours(git: Git, remote: Remote, refspecs: Sequence[str], *flags: str) -> None:
    unmirrored = ("-c", f"remote.{remote.name}.mirror=false") if re.fullmatch(r"[\w.-]+", remote.name) else ()
    only = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no", "--no-signed", *flags)
    result = _call(git, remote, TRANSFER_SECONDS, *unmirrored, "push", *only, "--", remote.name, *refspecs)
    if refusal := _refusal(result):
        message = f"{remote.name} rejected a push to {OUR_REFS}/: {_said(git, remote, result, refusal)}"
        raise ForgeError(Trouble.REFUSED, message, "Look at the remote's hooks, and at the refs that it allows.")
    if result.code and "No refs in common" not in result.error:  # an empty remote has nothing to prune
        raise _failure(git, remote, result, "push to")


def check_push(git: Git, remote: Remote, commit: str, branch: str) -> None:
    """Logs in as a push would, and sends nothing. So the remote's hooks have no say yet."""
    result = _push(git, remote, ASKING_SECONDS, commit, branch, "--dry-run")
    if result.code and not _refusal(result):
        raise _failure(git, remote, result, "push to")


def own_refs(git: Git, remote: Remote) -> list[str]:
    """Those of cohorte's that the remote has."""
    result = _call(git, remote, ASKING_SECONDS, "ls-remote", "--refs", "--", remote.name, f"{OUR_REFS}/*")
    if result.code:
        raise _failure(git, remote, result, "read")
    listed = (line.partition("\t")[2] for line in result.text.splitlines())
    return [ref for ref in listed if ref.startswith(f"{OUR_REFS}/")]


def delete_own(git: Git, remote: Remote, refs: Sequence[str]) -> None:
    if not all(ref.startswith(f"{OUR_REFS}/_") for ref in refs):
        raise ValueError("not cohorte's refs")
    for start in range(0, len(refs), _REFS_A_PUSH):
        _push_ours(git, remote, [f":{ref}" for ref in refs[start : start + _REFS_A_PUSH]])


def _push(git: Git, remote: Remote, seconds: float, commit: str, branch: str, *flags: str) -> Result:
    if not re.fullmatch("[0-9a-f]{40,64}", commit):  # '' would delete the branch, and a leading + would force
        raise ValueError(f"{commit!r} is no commit id")
    command = ("-c", f"remote.{remote.name}.mirror=false", "push", "--porcelain", *flags)
    only = ("--no-follow-tags", "--recurse-submodules=no")
    return _call(git, remote, seconds, *command, *only, "--", remote.name, f"{commit}:{_HEADS}{branch}")


def _refusal(result: Result) -> str:
    return next((line.rpartition("\t")[2] for line in result.text.splitlines() if line.startswith("!\t")), "")


def _push_large_files(git: Git, remote: Remote, commit: str) -> None:
    """Git LFS leaves this to a pre-push hook, and no hook runs."""
    globbing = git.with_variables({"GIT_LITERAL_PATHSPECS": "0"})
    if globbing("grep", "-q", "filter=lfs", commit, "--", ":(top,glob)**/.gitattributes", allow=None).code:
        return
    if (result := _call(git, remote, TRANSFER_SECONDS, "lfs", "push", remote.name, commit)).code:
        if "is not a git command" in result.error:
            raise ForgeError(Trouble.MISSING, "This repository uses Git LFS, which is not installed.", "Install it.")
        raise _failure(git, remote, result, "push Git LFS objects to")


def _call(git: Git, remote: Remote, seconds: float, *arguments: str) -> Result:
    git = unattended(git)
    # `alone`: ssh's control master and git's credential cache live on, and would hold the supervisor's lock.
    result = git("-c", "credential.interactive=false", *arguments, allow=None, timeout=seconds, alone=True)
    lacks_login = result.code and re.search(
        "could not read Username|unable to get password|credentials for", result.error
    )
    if (
        lacks_login
        and remote.forge is ForgeKind.GITEA
        and (token := token_of(remote, git.environment, GITEA_VARIABLES))
    ):
        # For the forge's own address only; and without the user's helpers, which would store the token.
        helpers = (
            "-c",
            "credential.helper=",
            "-c",
            f"credential.{'/'.join(remote.url.split('/')[:3])}.helper={_TOKEN_HELPER}",
        )
        git = git.with_variables({"COHORTE_FORGE_TOKEN": token})
        result = git(*helpers, *arguments, allow=None, timeout=seconds, alone=True)
        return result._replace(error=masked(result.error, [token]))
    return result


def unattended(git: Git) -> Git:
    """Git has no terminal here. This also keeps ssh and credential managers from opening a window."""
    given = git.environment
    command = given.get("GIT_SSH_COMMAND") or git("config", "--get", "core.sshCommand", allow=None).text
    command = command.strip() or ("" if given.get("GIT_SSH") else "ssh")
    # The first value of an option wins, so the user's own stand. Another program gets none.
    is_ssh = os.path.basename(command.partition(" ")[0]) == "ssh"
    return git.with_variables(_UNATTENDED | ({"GIT_SSH_COMMAND": f"{command} {_SSH_OPTIONS}"} if is_ssh else {}))


def _failure(git: Git, remote: Remote, result: Result, verb: str) -> ForgeError:
    message = f"git cannot {verb} {remote.name}: {_said(git, remote, result)}"
    if "returned error: 429" in result.error:
        return ForgeError(Trouble.LIMITED, message, "Try again later.")
    if _DENIED.search(result.error):
        advice = f"Check its address and your rights, so that `git push {remote.name}` works with no prompt."
        return ForgeError(Trouble.DENIED, message, advice)
    return ForgeError(Trouble.UNREACHABLE, message, _RETRY)


def _said(git: Git, remote: Remote, result: Result, first: str = "") -> str:
    if result.code < 0:
        return "it took too long."
    urls = [git("remote", "get-url", *side, "--all", "--", remote.name, allow=None).text for side in ((), ("--push",))]
    logins = [url.partition("://")[2].rpartition("@")[0] for url in "\n".join(urls).splitlines()]
    text = masked(f"{first}\n{result.error}", [*logins, *(login.partition(":")[2] for login in logins)])
    lines = re.sub(r"://[^\s/]*@", "://", text).splitlines()
    return one_line("\n".join(line for line in lines if not line.startswith(("hint:", "error: failed to push"))), 500)
