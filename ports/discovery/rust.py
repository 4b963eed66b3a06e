"""Rust: crates and Cargo workspaces."""

from collections.abc import Iterator

from .findings import Component
from .proposal import Proposal
from .tree import Tree, dig, is_below, join, members, strings


def discover(tree: Tree) -> Iterator[Component]:
    taken: set[str] = set()
    crates = tree.folders("Cargo.toml", everywhere=True)
    for folder in tree.folders("Cargo.toml"):
        source = join(folder, "Cargo.toml")
        if folder in taken or (manifest := tree.toml(source)) is None:
            continue
        out, is_workspace = Proposal(tree, "Rust", "cargo", folder, source), "workspace" in manifest
        if is_workspace:
            excluded = [f"!{each}/**" for each in strings(dig(manifest, "workspace", "exclude"))]
            inside = members(folder, [*strings(dig(manifest, "workspace", "members")), *excluded], crates)
            out.surfaces(inside, source)
            # A path dependency is a member without being listed, and has no lock file of its own.
            taken.update(inside, (each for each in crates if is_below(each, folder) and not _is_locked(tree, each)))
        lock = tree.first(folder, "Cargo.lock")
        options = ["--workspace"] * is_workspace + ["--locked"] * bool(lock)
        out.check("cargo-test", ["cargo", "test", *options], source)
        has_lints = dig(manifest, "lints", "clippy") or dig(manifest, "workspace", "lints", "clippy")
        if config := source if has_lints else tree.first(folder, "clippy.toml", ".clippy.toml"):
            out.check("cargo-clippy", ["cargo", "clippy", *options], config, needs=["cargo-clippy"])
        if config := tree.first(folder, "rustfmt.toml", ".rustfmt.toml"):
            out.check("cargo-fmt", ["cargo", "fmt", "--all", "--check"], config, needs=["cargo-fmt"])
        # `generate-lockfile` would upgrade every dependency.
        out.rebuild(lock, ["cargo", "update", "--workspace", *["--manifest-path", source] * (folder != ".")])
        out.leaves("target/", *["Cargo.lock"] * (not lock))
        yield out.done()


def _is_locked(tree: Tree, folder: str) -> bool:
    return tree.has(join(folder, "Cargo.lock"))
