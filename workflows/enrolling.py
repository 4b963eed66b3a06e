"""Switching a repository's notifications on or off, as its config says, before a run starts or goes on."""

import os

from ..ports.notifiers.settings import may_be_wanted, read_channels, silencer
from ..storage.database import Tx
from ..supervisor.project import Project


def enrol(project: Project) -> list[str]:
    """Returns warnings."""
    if not (may_be_wanted(project.root) or os.path.exists(project.channels)):
        return []
    from ..storage import notices
    from ..supervisor import channels

    wanted = read_channels(project.root)
    if not (wanted or os.path.exists(project.channels)):
        return []

    def switch(tx: Tx) -> None:
        for kind in notices.standings(tx).keys() - {each.kind for each in wanted}:
            notices.switch_off(tx, kind)
        notices.switch_on(tx, (each.kind for each in wanted))

    project.create_database().write(switch)
    channels.pin(project, channels.Pinned(project.root, tuple(wanted), channels.withheld_with(project, wanted)))
    if wanted and (cause := silencer(project.root)):
        return [f"Notifications are silenced by {cause}."]
    return [
        f"{name} is not set, so nothing can be posted to the {each.kind} channel."
        for each in wanted
        for name in each.variables
        if not os.environ.get(name, "").strip()
    ]
