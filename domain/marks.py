"""A feature's plan file, and the status that goes back to it."""

from collections.abc import Mapping

from .records import frozen


@frozen
class Watched:
    """The file that a feature was read from."""

    path: str
    fingerprint: str
    format: str = "toml"
    part: str = ""  # what tells the feature from the others of its file
    open_steps: tuple[str, ...] = ()  # see `Outline`

    @property
    def is_spec(self) -> bool:
        return self.format == "toml"

    @property
    def is_frozen(self) -> bool:
        """No status is written to it."""
        return self.format == "v3"


@frozen
class Marks:
    """What a landing changes in a plan file."""

    file: Watched
    label: str
    tasks: Mapping[str, str]  # their ids, and their titles where those are known
    done: bool = True  # a revert makes them pending again
