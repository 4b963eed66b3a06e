"""Which forge stands behind a git remote, and its adapter."""

import os
from collections.abc import Mapping, Sequence

from ...domain.delivery import ForgeKind, Remote
from ...domain.errors import Refusal
from ...domain.text import did_you_mean, listing, one_line
from ..git.process import Git
from ..local.secrets import is_reference, is_secret
from .addresses import Address, address_of, is_repository, named_forge, split
from .forge import Forge

_HOST_VARIABLES = {"GH_HOST": ForgeKind.GITHUB, "GITLAB_HOST": ForgeKind.GITLAB}


def find_remote(
    git: Git,
    name: str,
    forge: ForgeKind | None = None,
    url: str = "",
    repository: str = "",
    token: str = "",
    asks: bool = True,
) -> Remote:
    """What is given wins over what the remote's URL says. An unknown http(s) host is asked whether it is a Gitea.

    Without `asks`, it is taken for one.
    """
    fetching, written, pushing = map(address_of, _urls(git, name))
    if token and not is_reference(token):
        raise Refusal("The forge's token is not a reference.", "Write `env:NAME` or `op://…`, never the token itself.")
    if token.startswith("env:") and not is_secret(token[4:]):
        message = "The name of the variable with the forge's token does not mark it as a secret."
        raise Refusal(message, "Use a name such as FORGE_TOKEN, so that it is masked in logs and kept from checks.")
    site = address_of(url) if url else None
    if url and not (site and site.is_web and "@" not in url):
        advice = "Write it as https://HOST, with any port or prefix, and with no login."
        raise Refusal("The forge's `url` is not a plain http or https address.", advice)
    addresses = [address for address in dict.fromkeys((fetching, written, pushing)) if address]
    named = [address for address in addresses if _told_by_host(address, git.environment)]
    address = next(iter(named or sorted(addresses, key=lambda address: not address.is_web)), None)
    forge = forge or _recognise(address, site, git.environment, asks)
    if forge is ForgeKind.NONE:
        return Remote(name)
    own, found = split(address, forge, site) if address else (site.url if site else "", "")
    repository = repository.strip().strip("/").removesuffix(".git") or found
    if not own or not is_repository(repository, forge):
        raise Refusal(
            f"The remote {name} does not say which repository on {forge} it is.",
            "Set the forge's `url` to https://HOST, and its `repository` to OWNER/NAME.",
        )
    if repository == found and fetching and pushing and _is_fork(fetching, pushing):
        raise Refusal(
            f"The remote {name} fetches from {'/'.join(fetching.path)}, but pushes to {'/'.join(pushing.path)}.",
            "A pull request is opened within one repository. Name a remote that fetches from where it pushes.",
        )
    return Remote(name, forge, own, repository, token)


def forge_for(remote: Remote, environ: Mapping[str, str] | None = None) -> Forge | None:
    """None if the remote only takes the push. It calls nothing yet, so it raises nothing."""
    environ = os.environ if environ is None else environ
    if remote.forge is ForgeKind.GITEA:
        from .gitea import Gitea

        return Gitea(remote, environ)
    if remote.forge is ForgeKind.GITHUB:
        from .github import GitHub

        return GitHub(remote, environ)
    if remote.forge is ForgeKind.GITLAB:
        from .gitlab import GitLab

        return GitLab(remote, environ)
    return None


def _urls(git: Git, name: str) -> Sequence[str]:
    """For fetching, as it is written before any `insteadOf`, and for pushing."""
    if name not in (names := git("remote").text.splitlines()):
        shown = "with that address" if ":" in name or "@" in name else f"named {one_line(name)}"
        others = f"{did_you_mean(name, names)}It has {listing(names)}. Name one, or add" if names else "Add"
        advice = f"{others} it with `git remote add NAME URL`."
        raise Refusal(f"This repository has no remote {shown}.", advice, code="REMOTE_MISSING")
    written = git("config", "--get-all", f"remote.{name}.url", allow=None).text.partition("\n")[0]
    fetching, pushing = (git("remote", "get-url", *side, "--", name, allow=None).text for side in ((), ("--push",)))
    return fetching, written, pushing


def _told_by_host(address: Address, environ: Mapping[str, str]) -> ForgeKind | None:
    for variable, forge in _HOST_VARIABLES.items():
        given = environ.get(variable, "").lower().rpartition("://")[2].partition("/")[0]
        if given == address.origin.partition("://")[2]:
            return forge
    return named_forge(address.host)


def _recognise(address: Address | None, site: Address | None, environ: Mapping[str, str], asks: bool) -> ForgeKind:
    for place in (site, address):
        if place and (forge := _told_by_host(place, environ)):
            return forge
    if site or (address and address.is_web and len(address.path) >= 2):
        from .gitea.api import is_gitea

        if not asks or is_gitea(site.url if site else split(address, ForgeKind.GITEA)[0] if address else ""):
            return ForgeKind.GITEA
    if site:
        advice = "Check that address, or set `forge` to github, gitlab or gitea."
        raise Refusal(f"What runs at {site.url} cannot be told from its name or its answer.", advice)
    return ForgeKind.NONE


def _is_fork(fetching: Address, pushing: Address) -> bool:
    ours, theirs = ("/".join(address.path[-2:]).lower() for address in (fetching, pushing))
    return fetching.host == pushing.host and ours != theirs
