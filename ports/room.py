"""Free disk space. Standard library only, since runners ask too."""

import errno
import os

# The low-water mark. A small file system gets a smaller one.
LOW_BYTES, LOW_SHARE, LOW_FILES = 256 << 20, 0.05, 100
_FULL = (errno.ENOSPC, errno.EDQUOT)


def lack(*places: str) -> str | None:
    """Why there is too little room in one of these folders. It names no path, since it goes into events."""
    for place in places:
        try:
            disk = os.statvfs(place)
        except OSError:
            continue
        mark = min(LOW_BYTES, disk.f_blocks * disk.f_frsize * LOW_SHARE)
        if disk.f_bavail * disk.f_frsize < mark:
            return f"has less than {mark / 2**20:.3g} MiB free"
        if disk.f_files and disk.f_favail < LOW_FILES:
            return "has no room for more files"
    return None


def lack_in(data_dir: str, git_folder: str) -> str | None:
    for name, place in (("data directory", data_dir), ("repository", git_folder)):
        if why := lack(place):
            return f"The disk of the {name} {why}."
    return None


def is_to_blame(error: Exception, *places: str) -> bool:
    """Git does not always say why it could not write, and by then it has removed what did not fit."""
    if isinstance(error, OSError) and error.errno in _FULL:
        return True
    return any(os.strerror(number) in str(error) for number in _FULL) or lack(*places) is not None
