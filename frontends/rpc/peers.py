"""Who may use the service or the dashboard: its own user, but none of that user's agents."""

import contextlib
import os
import socket
import struct
import sys
from typing import NamedTuple

import psutil

_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID = 0, 1, 2
_GONE = "The process that connected is gone."


class Peer(NamedTuple):
    pid: int  # 0: it is outside our namespace
    uid: int


def peer_of(connection: socket.socket) -> Peer:
    if sys.platform == "linux":
        return Peer(*struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[:2])
    _, uid = struct.unpack_from("II", connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, 76))  # untried
    return Peer(connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID), uid)


def objection(peer: Peer, data_dir: str, to: str = "service") -> str | None:
    if peer.uid != os.geteuid():
        return f"The {to} belongs to another user."
    try:
        if peer.pid and any(_is_runner(each, data_dir) for each in psutil.Process(peer.pid).parents()):
            return f"An agent or a check may not use the {to}."
    except psutil.Error:
        return _GONE
    return None


def tcp_objection(client: tuple[str, int], port: int, data_dir: str) -> str | None:
    """TCP names no peer, but Linux lists who owns each socket. Where there is no such list, nothing is known."""
    if not (owner := _socket_owner(client, port)):
        return None
    uid, inode = owner
    if not inode:
        return _GONE
    # Root can read the token anyway, and relays such as WSL's run as root.
    return objection(Peer(_holder_of(inode), uid or os.geteuid()), data_dir, "dashboard")


def _socket_owner(client: tuple[str, int], port: int) -> tuple[int, int] | None:
    """The uid and the inode of the other end."""
    ends = [
        f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{number:04X}"
        for host, number in (client, ("127.0.0.1", port))
    ]
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError), open(f"/proc/net/{table}", encoding="ascii") as rows:
            for row in map(str.split, rows):
                if row[1].endswith(ends[0]) and row[2].endswith(ends[1]):
                    return int(row[7]), int(row[9])
    return None


def _holder_of(inode: int) -> int:
    """0 if it is no process whose files we may list. The youngest are the likeliest."""
    for pid in reversed(psutil.pids()):
        with contextlib.suppress(OSError):
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                with contextlib.suppress(FileNotFoundError):
                    if os.readlink(f"/proc/{pid}/fd/{descriptor}") == f"socket:[{inode}]":
                        return pid
    return 0


def _is_runner(process: psutil.Process, data_dir: str) -> bool:
    """A runner adopts its job's orphans, so nothing that a job starts loses it as an ancestor."""
    try:
        words = process.cmdline()
    except (psutil.AccessDenied, psutil.ZombieProcess):
        return False
    return words[3:4] == ["cohorte.ports.local.launcher"] and words[2].startswith(data_dir + os.sep)
