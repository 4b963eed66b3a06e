"""Starting one of a job's commands, in the environment that it may see."""

import os
import signal
from collections.abc import Mapping

from .folder import Command, Request
from .secrets import REFERENCED, WITHHELD, is_secret, without_secrets

_DEFAULT_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)


def environment_of(
    command: Command, request: Request, inherited: dict[str, str], resolved: Mapping[str, str]
) -> dict[str, str]:
    withheld = {name: inherited[name] for name in request.get("withheld", ()) if name in inherited}
    inherited = {name: value for name, value in inherited.items() if name not in withheld} if withheld else inherited
    if only := command.get("inherits"):
        # PYTHONPATH is among the job's variables only to hide an editable install of the user's checkout.
        hiding = {name: value for name, value in request["variables"].items() if name == "PYTHONPATH"}
        return {name: inherited[name] for name in only if name in inherited} | hiding | {request["marker"]: "1"}
    own = {name: resolved.get(value, value) for name, value in command["env"].items()}
    if "PYTHONPATH" in own and "PYTHONPATH" in request["variables"]:
        own["PYTHONPATH"] = f"{request['variables']['PYTHONPATH']}{os.pathsep}{own['PYTHONPATH']}"
    if command is request["command"] and request["access"] == "check":
        visible = without_secrets(inherited)
    elif command["confined"]:
        visible = {name: value for name, value in inherited.items() if not is_secret(name)}
    else:
        visible = inherited
    if names := [*(name for name, value in command["env"].items() if value in resolved), *request["referenced"]]:
        own[REFERENCED] = "=".join(filter(None, (inherited.get(REFERENCED), *names)))
    is_driver = command is request["command"] and request["driver"] not in (None, "command")
    if withheld and is_driver and not command["confined"]:  # its agent may come upon them in a file
        own[WITHHELD] = "\n".join(withheld.values())
    return visible | request["variables"] | own | {request["marker"]: "1", "PWD": command["cwd"]}


def spawn(command: Command, environment: Mapping[str, str], prompt: str | None, output: int) -> tuple[int, int | None]:
    """Its pid, and for a confined one a descriptor for `began_confined`."""
    # Standard input is the prompt's file itself, so an agent that never reads it blocks no one.
    opened = [os.open(prompt or os.devnull, os.O_RDONLY)]
    argv, status = command["argv"], None
    try:
        actions = [(opened[0], 0), (output, 1), (output, 2)]
        if command["confined"]:
            # A copy, since through /proc a descriptor of the file could be opened again for writing.
            opened.append(copy := os.memfd_create("input"))
            while chunk := os.read(opened[0], 1 << 16):
                os.write(copy, chunk)
            os.lseek(copy, 0, os.SEEK_SET)
            status, sink = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
            opened.append(sink)
            argv, actions = [argv[0], "--json-status-fd", "3", *argv[1:]], [(copy, 0), *actions[1:], (sink, 3)]
        os.chdir(command["cwd"])
        os.putenv("PATH", environment.get("PATH", os.defpath))  # where the program is looked for
        pid = os.posix_spawnp(
            argv[0],
            argv,
            environment,
            file_actions=[(os.POSIX_SPAWN_DUP2, *pair) for pair in actions],
            setpgroup=0,  # its `kill 0` must not reach the runner
            setsigdef=_DEFAULT_SIGNALS,
        )
    finally:
        os.putenv("PATH", os.environ.get("PATH", os.defpath))
        for fd in opened:
            os.close(fd)
    return pid, status


def began_confined(status: int) -> bool:
    """Bubblewrap tells an exit code only if it made the sandbox and started the program."""
    with open(status, "rb", buffering=0) as pipe:
        return b'"exit-code"' in (pipe.read() or b"")
