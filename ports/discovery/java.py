"""Java: Maven and Gradle, through their wrappers where those are committed."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..formats.documents import bad_file, read_text
from .findings import Component
from .proposal import Proposal
from .tree import Tree, is_below, join

_GRADLE = ("settings.gradle.kts", "settings.gradle", "build.gradle.kts", "build.gradle")


def discover(tree: Tree) -> Iterator[Component]:
    yield from _maven(tree)
    yield from _gradle(tree)


def _maven(tree: Tree) -> Iterator[Component]:
    taken: set[str] = set()
    for folder in tree.folders("pom.xml"):
        source = join(folder, "pom.xml")
        if folder in taken or tree.read(source, _modules) is None:
            continue
        out, pending = Proposal(tree, "Java", "maven", folder, source), [folder]
        taken.add(folder)
        for parent in pending:
            pom = join(parent, "pom.xml")
            listed = dict.fromkeys(join(parent, each) for each in tree.read(pom, _modules) or ())
            new = [each for each in listed if each not in taken and tree.first(each, "pom.xml")]
            out.surfaces(new, pom)
            taken.update(new)
            pending.extend(new)
        program = _wrapper(tree, folder, "mvnw", ".mvn/wrapper/maven-wrapper.properties") or ["mvn"]
        out.check("maven", [*program, "--batch-mode", "verify"], source, needs=["java"])
        out.leaves("target/")
        yield out.done()


def _modules(path: Path, label: str) -> list[str]:
    from xml.etree import ElementTree

    try:
        project = ElementTree.fromstring(read_text(path, label))
    except (ElementTree.ParseError, ValueError) as error:
        raise bad_file(label, f"invalid XML: {error}", "") from None
    return [each.text.strip() for each in project.iterfind(".//{*}modules/{*}module") if each.text]


def _gradle(tree: Tree) -> Iterator[Component]:
    builds: list[str] = []
    for folder in tree.folders(*_GRADLE):
        if any(is_below(folder, each) for each in builds) or not (source := tree.first(folder, *_GRADLE)):
            continue
        builds.append(folder)
        out = Proposal(tree, "Java", "gradle", folder, source)
        statements = re.findall(r"(?m)^[ \t]*include\b[ \t]*(\([^)]*\)|(?:.*,[ \t]*\n)*.*)", tree.text(source))
        names = re.findall(r"""["']:?([\w.:-]+)["']""", " ".join(statements))
        out.surfaces((join(folder, name.replace(":", "/")) for name in names), source)
        program = _wrapper(tree, folder, "gradlew", "gradle/wrapper/gradle-wrapper.jar") or ["gradle"]
        # A daemon would be ended with the check anyway.
        out.check("gradle", [*program, "--no-daemon", "check"], source, needs=["java"])
        from_root = [f"./{join(folder, word)}" if word == "./gradlew" else word for word in program]
        for place in tree.folders("gradle.lockfile"):
            if place == folder or is_below(place, folder):
                argv = [*from_root, "--no-daemon", "--project-dir", place, "dependencies", "--write-locks"]
                out.rebuild(join(place, "gradle.lockfile"), argv)
        out.leaves("build/", ".gradle/")
        yield out.done()


def _wrapper(tree: Tree, folder: str, script: str, support: str) -> list[str] | None:
    if not (tree.first(folder, script) and tree.first(folder, support)):
        return None
    # Committed from Windows, it has no executable bit.
    return [f"./{script}"] if tree.is_executable(join(folder, script)) else ["sh", f"./{script}"]
