"""Who may use the service: its own user, but none of that user's agents."""

import os
import socket
import struct
import sys
from typing import NamedTuple

import psutil

_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID = 0, 1, 2


class Peer(NamedTuple):
    pid: int  # 0: it is outside our namespace
    uid: int


def peer_of(connection: socket.socket) -> Peer:
    if sys.platform == "linux":
        return Peer(*struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[:2])
    _, uid = struct.unpack_from("II", connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, 76))  # untried
    return Peer(connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID), uid)


def objection(peer: Peer, data_dir: str) -> str | None:
    if peer.uid != os.geteuid():
        return "The service belongs to another user."
    try:
        if peer.pid and any(_is_runner(each, data_dir) for each in psutil.Process(peer.pid).parents()):
            return "An agent or a check may not use the service."
    except psutil.Error:
        return "The process that connected is gone."
    return None


def _is_runner(process: psutil.Process, data_dir: str) -> bool:
    """A runner adopts its job's orphans, so nothing that a job starts loses it as an ancestor."""
    try:
        words = process.cmdline()
    except (psutil.AccessDenied, psutil.ZombieProcess):
        return False
    return words[3:4] == ["cohorte.ports.local.launcher"] and words[2].startswith(data_dir + os.sep)
