"""What a repository holds: file names, commit messages, tests, recipes and manifests."""

import os
import tempfile
from pathlib import Path

from cohorte.domain import commits, tampering
from cohorte.domain.plan import Task
from cohorte.ports.discovery.survey import survey
from cohorte.ports.formats import config, documents, starter
from cohorte.ports.git import history, objects
from cohorte.ports.git.process import Git, Result
from cohorte.workflows.init_choices import choose

from .mutation import as_bytes, as_read, mutated, target

MESSAGES = (
    "Add greet()\n\nCohorte-Task: f/a\nCohorte-Task: f/b\n",
    "Greeting\n\nCohorte-Fix: f 1\nCohorte-Feature: f 0123abcd\n",
    f'Revert "Greeting"\n\nThis reverts commit {"1" * 40}.\nThis reverts commit 2222222.\n\nCohorte-Revert: f\n',
    "# ------------------------ >8 ------------------------\n---",
)
TESTS = {
    "tests/test_a.py": '''import pytest
class TestA:
    """About."""
    @pytest.mark.parametrize("n", [1, pytest.param(2, marks=pytest.mark.skip)])
    async def test_one(self, n):
        if not n: return  # early
        with pytest.raises(ValueError): f(n, 'x')
        assert f(n) == [1, 2]
pytestmark = pytest.mark.skipif(False, reason="no")
''',
    "a.test.ts": """describe.each([1, 2])('a %s', (n) => {
  it.only("works", async () => { if (x) return; expect(f(/a[/]b/, `t${n}`)).toBe(1) }); /* note */
  test.skip('later', function () { assert.equal(1, 1) })
})
""",
    "a_test.go": '//go:build x\nfunc TestA(t *testing.T) {\n\tt.Run("b", func(t *testing.T) { t.Skip(`c`) })\n'
    "\tif f('x') != 1 { t.Fatal(\"no\") }\n}\n",
    "src/lib.rs": '#[cfg(test)]\nmod tests {\n  #[test]\n  #[ignore = "slow"]\n'
    '  fn a() { assert_eq!(f(r#"x"#), 1); }\n}\n',
    "ATest.java": 'class ATest {\n  @Test @Disabled("x")\n  public void a() throws E { assertEquals(1, f()); }\n}\n',
    "a_spec.rb": "describe A do\n  xit 'works', :focus do\n    expect(f(/x/)).to eq 1 # note\n  end\nend\n",
}
RECIPES = {
    "Makefile": ".PHONY: test\nPY := python\ntest lint: build\n\t$(PY) -m pytest \\\n  -q\nifdef X\n%.o: %.c\nendif\n",
    "justfile": "set shell := ['sh']\n@test arg='x': build\n    pytest {{arg}}\n",
    "check.sh": "#!/bin/sh\n# note\npytest -q\n",
    "package.json": '{"scripts": {"test": "run-s test:*", "test:a": "jest"}, "jest": {"testMatch": ["a/*"]}}',
    "pyproject.toml": '[tool.pytest.ini_options]\naddopts = ["-k", "not slow", "--ignore=x"]\ntestpaths = ["tests"]\n',
    "tox.ini": "[testenv]\ncommands =\n  pytest tests/a -m 'not b'\n[pytest]\nnorecursedirs = x\n",
    "conftest.py": "collect_ignore = ['a.py']\ndef pytest_collection_modifyitems(items):\n    pytest.skip('x')\n",
    "vitest.config.ts": "export default { test: { exclude: ['a', /b/], coverage: { include: ['c'] } } }\n",
    "pom.xml": "<skipTests> true</skipTests><exclude>**/ATest.java</exclude>\n",
    "build.gradle": "test { enabled = false; exclude '**/A*' }\n",
}
CHECKS = ("make -C . test", "just test", "npm test", "cd . && env A=1 timeout 5 sh check.sh", "uv run python -m pytest")
MANIFESTS = {
    "pyproject.toml": '[project]\nname = "a"\ndependencies = ["b>=1"]\n[project.optional-dependencies]\n'
    'test = ["pytest"]\n[dependency-groups]\ndev = ["ruff", {include-group = "test"}]\n[tool.uv.workspace]\n'
    'members = ["p/*"]\n[tool.ruff]\n[build-system]\nrequires = ["setuptools"]\n',
    "setup.py": "setup(name='a', extras_require={'test': ['pytest>=1'], \"dev\": ['mypy']})\n",
    "requirements-dev.txt": "-r requirements.txt\npytest==8 # note\nruff[x]; python_version > '3'\n",
    "package.json": '{"name": "a", "packageManager": "pnpm@9.0.0", "workspaces": ["p/*", "!p/b"],'
    ' "scripts": {"test": "vitest", "lint": "eslint ."}, "devDependencies": {"typescript": "5"}}',
    "pnpm-workspace.yaml": "packages:\n  - 'p/*' # note\n  - \"!p/b\"\nother: [a, b]\n",
    "go.work": 'go 1.22\nuse (\n\t./p/a // note\n\t"./p/b"\n)\nuse .\n',
    "go.mod": "module example.test/a\ngo 1.22\nrequire (\n\tx v1.0.0\n)\n",
    "Cargo.toml": '[package]\nname = "a"\n[workspace]\nmembers = ["p/*"]\nexclude = ["p/b"]\n[lints.clippy]\n',
    "pom.xml": "<project><!-- note --><modules>\n<module> p/a </module></modules></project>\n",
    "settings.gradle": "// note\ninclude ':p:a',\n  ':p:b'\ninclude(\"c\")\n",
    "Makefile": RECIPES["Makefile"],
}
_BESIDE = {"go.work": "go.mod", "pnpm-workspace.yaml": "package.json", "settings.gradle": "build.gradle"}


def _named(files):
    """Each sample begins with a line that names its file."""
    return (f"{name.replace('.', '_').replace('/', '_').replace('-', '_')}\n{text}" for name, text in files.items())


def _file(text, files, rng):
    first, _, rest = text.partition("\n")
    names = [name for name, sample in zip(files, _named(files), strict=True) if sample.startswith(f"{first}\n")]
    return (names[0], rest) if names else (rng.choice(list(files)), text)


class Replaying:
    """Stands for git where only our reading of its answers is in question."""

    def __init__(self, **answers):
        self._answers = answers

    def __call__(self, *arguments, **_):
        fields = next((self._answers[word[2:]] for word in arguments if word[2:] in self._answers), None)
        return Result(int(fields is None), as_bytes("".join(f"{each}\0" for each in fields or ())), "")

    def with_variables(self, _):
        return self


@target(*MESSAGES, 'a b\tc"d\\é*[x]:(top)')
def through_git(text, _, folder):
    """As a file's name and as a task's title: the name comes back as it is, and the title forges no trailer."""
    home = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    who = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    git = Git(["-C", str(folder)], home | who | {"GIT_LITERAL_PATHSPECS": "1"})
    git("init", "--quiet", "--template=")
    name = os.fsdecode(as_bytes(text[:60].replace("\0", "").replace("/", "") + "x"))
    blob, empty = git("hash-object", "-w", "--stdin", stdin=b"text").text, git("mktree").text
    tree = objects.edit_tree(git, empty, [f"100644 {blob}\t{name}"])
    commit = objects.commit(git, tree, [], commits.task_message("f", Task("a", text)))
    assert objects.texts(git, commit, [name]) == {name: "text"}
    assert objects.without(git, commit, [name], empty) == empty
    assert history.landed(git, commit) == history.Landed(tasks={"f": {"a": commit}})
    assert git("log", "--format=%(trailers:only)", commit).text.split() == ["Cohorte-Task:", "f/a"]


@target(*MESSAGES)
def commit_messages(text, rng, _):
    messages = [*(mutated(rng, MESSAGES) for _ in range(4)), text]
    rng.shuffle(messages)
    ids = [str(number) * 40 for number in range(len(messages) + 1)]
    log = [f"{ids[n + 1]} {ids[n]}\n{message}".replace("\0", "") for n, message in enumerate(messages)]
    found = history.landed(Replaying(reverse=log), "main")
    assert {each.commit for landings in found.landings.values() for each in landings} <= set(ids)


def _signs(files, text, rng):
    path, text = _file(as_read(text), files, rng)
    checks = [(".", ("sh", "-c", line)) for line in CHECKS]
    assert tampering.watches(path, checks)
    for pair in ((files[path], text), (text, files[path]), (text, None)):
        assert all(sign.what.isprintable() for sign in tampering.find_signs({path: pair}, checks))
    assert not tampering.find_signs({path: (text, text.replace("\r\n", "\n").replace("\n", "\r\n"))}, checks) or (
        "\r" in text
    )


@target(*_named(TESTS))
def source_of_tests(text, rng, _):
    _signs(TESTS, text, rng)


@target(*_named(RECIPES))
def recipes(text, rng, _):
    _signs(RECIPES, text, rng)


@target(*CHECKS)
def check_commands(text, *_):
    for argv in (("sh", "-c", text), tuple(text.split(" "))):
        assert tampering.watches("tests/test_a.py", [(".", argv)])


@target(*_named(MANIFESTS))
def manifests(text, rng, folder):
    """Whatever `init` finds, it writes a config that can be read."""
    name, text = _file(text, MANIFESTS, rng)
    main = _BESIDE.get(name, name)
    files = dict.fromkeys((main, f"p/a/{main}", f"p/b/{main}"), MANIFESTS.get(main, "")) | {name: text}
    files["tests/test_a.py"] = TESTS["tests/test_a.py"]
    with tempfile.TemporaryDirectory(dir=folder) as root:
        for path, content in files.items():
            Path(root, path).parent.mkdir(parents=True, exist_ok=True)
            Path(root, path).write_bytes(as_bytes(content))
        findings = survey(Path(root).resolve(), Replaying(stage=[f"100644 0 0\t{path}" for path in files]))
    added = [each.setting for each in choose(findings, "", config.Config()) if each.outcome == "add"]
    written = starter.extended("", added, []).encode().decode()
    config.config_from({config.SHARED: documents.parse_toml(written, "it")})
