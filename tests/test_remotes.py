"""Telling the forge from a remote. Only servers of these tests are ever asked."""

import random

import pytest

from cohorte.domain.delivery import ForgeKind, Remote
from cohorte.domain.errors import Refusal
from cohorte.ports.forges.addresses import address_of, split
from cohorte.ports.forges.remotes import find_remote, forge_for
from cohorte.ports.git.process import Git

from .support.relay import Relay

GITHUB, GITLAB, GITEA, NONE = ForgeKind


@pytest.fixture
def find(inside):
    def found(address, settings=(), **given):
        for key, value in {"remote.origin.url": address, **dict(settings)}.items():
            inside.git("config", key, value)
        return find_remote(Git(["-C", str(inside.repo)]), "origin", **given)

    return found


def test_plainly_named_hosts_need_no_config(find):
    for address, *expected in [
        ("https://me:hunter22@GitHub.com/o/r.git/", GITHUB, "https://github.com", "o/r"),
        ("git@github.com-work:o/r.git", GITHUB, "https://github.com", "o/r"),
        ("ssh://git@ssh.github.com:443/o/r", GITHUB, "https://github.com", "o/r"),
        ("git@github.example.invalid:o/.github", GITHUB, "https://github.example.invalid", "o/.github"),
        ("ssh://git@gitlab.example.invalid:2222/g/s/r.git", GITLAB, "https://gitlab.example.invalid", "g/s/r"),
        ("codeberg.org:/o/r", GITEA, "https://codeberg.org", "o/r"),
        ("http://forgejo.example.invalid:3000/git/o/r", GITEA, "http://forgejo.example.invalid:3000/git", "o/r"),
    ]:
        assert find(address) == Remote("origin", *expected)


def test_other_remotes_only_take_the_push(find):
    for address in (
        "/srv/github.com/o/r",
        "../o/r:x",
        "file:///o/r",
        "git@notgithub.invalid:o/r",
        "hg::github.com/o/r",
    ):
        assert find(address) == Remote("origin")
    assert forge_for(find("git@github.com:o/r", forge=NONE)) is None


def test_what_is_given_wins(find, monkeypatch):
    site = "https://example.invalid/lab"
    assert find(f"{site}/g/s/r.git", forge=GITLAB, url=f"{site}/") == Remote("origin", GITLAB, site, "g/s/r")
    given = {"url": site, "repository": "o/r", "token": "env:MY_TOKEN"}
    assert find("/srv/r.git", forge=GITEA, **given) == Remote("origin", GITEA, **given)
    monkeypatch.setenv("GH_HOST", "code.invalid")
    assert find("git@code.invalid:o/r").forge is GITHUB


def test_a_rewritten_url_counts_in_either_spelling(find):
    assert find("hub:o/r", {"url.git@github.com:.insteadOf": "hub:"}).forge is GITHUB
    assert find("git@gitlab.com:o/r", {"url./srv/.insteadOf": "git@gitlab.com:"}).forge is GITLAB


@pytest.mark.parametrize(
    ("answer", "forge"),
    [
        ((200, {}, b'{"version":"11.0.1+gitea-1.22.0"}'), GITEA),
        ((403, {}, b'{"message":"Only signed in user is allowed to call APIs."}'), GITEA),
        ((200, {}, b"<html>"), NONE),
        ((200, {}, b"[" * 100_000), NONE),
        ((302, {"Location": "/login"}, b"[]"), NONE),
    ],
    ids=["version", "private", "page", "deep", "redirect"],
)
def test_an_unknown_host_is_asked_once_and_with_no_login(find, monkeypatch, answer, forge):
    monkeypatch.setenv("GITEA_TOKEN", "made-up-token")
    with Relay() as host:
        host.answer = lambda method, path: answer
        remote = find(f"{host.url}/git/o/r.git".replace("://", "://me:hunter22@"))
    assert (remote.forge, remote.url) == (forge, f"{host.url}/git" if forge is GITEA else "")
    assert host.calls == [("GET", "/git/api/v1/version", None)]


def test_refusals_name_the_cause_and_no_secret(find, inside):
    hub = "git@github.com:o/r"
    for cause, call in {
        "no remote named orign": lambda: find(hub) and find_remote(Git(["-C", str(inside.repo)]), "orign"),
        "not a reference": lambda: find(hub, token="hunter22"),
        "mark it as a secret": lambda: find(hub, token="env:hunter22"),
        "not a plain http": lambda: find(hub, url="https://me:hunter22@github.com"),
        "which repository": lambda: find("/srv/r.git", forge=GITHUB),
        "does not say which": lambda: find(hub, repository="o/../../admin"),
        "pushes to me/r": lambda: find(hub, {"remote.origin.pushurl": "https://me:hunter22@github.com/me/r"}),
    }.items():
        with pytest.raises(Refusal, match=cause) as raised:
            call()
        assert "hunter22" not in str(raised.value.record())


def test_every_spelling_of_an_address_gives_the_same_repository_and_no_login():
    draw = random.Random(7)
    for _ in range(3000):
        host = draw.choice(["git.example.invalid", "10.1.2.3", "[fd00::1]", "box"])
        path = "/".join(draw.choice(["a", "B-1", "x.y", "_z"]) for _ in range(draw.randint(2, 5)))
        password = "SECRET" + "".join(draw.choices("a:@%!/#?", k=draw.randint(0, 3))) + "SECRET"
        start, origin = draw.choice(
            [
                (f"https://me:{password}@{host}/", f"https://{host}"),
                (f"https://{password}@{host}:443/", f"https://{host}"),
                (f"http://{host.upper()}:3000//", f"http://{host}:3000"),
                (f"ssh://git@{host}:2222/", f"https://{host}"),
                (f"git@{host}:", f"https://{host}"),
            ]
        )
        address = address_of(start + path + draw.choice(["", ".git", "/", ".git/"]))
        assert "secret" not in repr(address).lower()
        if address or not set(password) & set("/#?"):
            assert split(address, GITLAB) == (origin, path)


def test_no_text_breaks_the_reader_of_addresses():
    draw = random.Random(8)
    pieces = [*"/:@[]%.?#\\ \n\0é-a1", "://", "https://", "ssh://", "..", ".git", "%2e", "github.com"]
    for _ in range(20_000):
        if address := address_of("".join(draw.choices(pieces, k=draw.randint(0, 9)))):
            assert not set(address.url) & set("@?#% \n\0\\")
            assert ".." not in address.path
