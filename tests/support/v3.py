"""V3 profiles and specs, and a repository to run them in with `--agent scripted`."""

import json

from cohorte.ports.formats.config import overlay

from .site import AGENT, Site, to_toml


def surface(name, **keys):
    """It owns the folder of its name."""
    return {"id": name, "label": name.title(), "paths": [name], "role_profile": "implementer"} | keys


def check(name, script="true", **keys):
    return {"id": name, "argv": ["sh", "-c", script], "timeout_seconds": 60} | keys


def profile(surfaces=("core",), checks=None, **keys):
    """A surface is an object, or just its name."""
    document = {
        "project_id": "shop",
        "name": "The shop",
        "language": "en",
        "vcs": {},
        "surfaces": [surface(each) if isinstance(each, str) else each for each in surfaces],
        "checks": [check("unit")] if checks is None else checks,
        "agent_defaults": {"provider": "claude"},
    }
    return overlay(document, keys)


def spec(name="cart", surfaces=("core",), checks=("unit",), **keys):
    how = {"verification": "automatic", "check_ids": list(checks)} if checks else {"verification": "review"}
    document = {
        "feature_id": name,
        "revision": 1,
        "status": "frozen",
        "title": f"Add the {name}",
        "problem": f"There is no {name}.",
        "in_scope": [f"A {name}"],
        "out_of_scope": [],
        "surfaces": list(surfaces),
        "scenarios": [{"id": "plain", "given": "a shop", "when": "it opens", "then": f"it has a {name}"}],
        "acceptance": [{"id": "works", "statement": f"The {name} works"} | how],
        "dod": {"required_checks": list(checks)},
        "contract_refs": [],
        "dependencies": [],
        "migrations": {"required": False, "plan": "None."},
        "rollback": {"required": False, "plan": "Revert it."},
        "design_refs": [],
        "rbac_requirements": [],
        "open_questions": [],
    }
    return overlay(document, keys)


class V3Site(Site):
    """Its config holds only the agent `scripted`, whose workers write SURFACE/FEATURE.txt and whose reviewers approve.

    Scripts are named as in `Site`: worker.FEATURE.build-X, fixer.FEATURE, reviewer.FEATURE.
    """

    def __init__(self, folder, **options):
        super().__init__(folder, **options)
        self.agents_only()
        self.profile()

    def agents_only(self, **tables):
        agents = {"scripted": {"command": ["bash", str(AGENT), str(self.folder)]}}
        self.write("cohorte.toml", to_toml(overlay({"agents": agents}, tables)))

    def profile(self, *arguments, **keys):
        """Returns its path, as does `spec`."""
        return self._save("profile", profile(*arguments, **keys))

    def spec(self, name="cart", surfaces=("core",), *arguments, **keys):
        for each in surfaces:
            task = f"build-{each if len(surfaces) > 1 else name}"
            self.script(f"worker.{name}.{task}", f"mkdir -p {each}; echo {name} >>{each}/{name}.txt")
        return self._save(name, spec(name, surfaces, *arguments, **keys))

    def _save(self, name, document):
        self.write(f"specs/{name}.json", json.dumps(document, indent=2))
        return str(self.repo / f"specs/{name}.json")
