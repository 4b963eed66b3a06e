"""Real small file systems. A test that wants them runs again in a user and mount namespace of its own."""

import contextlib
import os
import subprocess
import sys

_INSIDE = "COHORTE_TEST_MAY_MOUNT"


def ran_in_a_namespace(request):
    """False inside the namespace, where the test goes on."""
    if os.environ.get(_INSIDE):
        return False
    pytest = [sys.executable, "-m", "pytest", "-q", "-m", "", "-p", "no:cacheprovider", request.node.nodeid]
    pytest.append(f"--basetemp={request.getfixturevalue('tmp_path')}/in")
    done = subprocess.run(
        ["unshare", "--map-root-user", "--mount", *pytest],
        cwd=request.config.rootpath,
        env=os.environ | {_INSIDE: "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return True


class SmallDisk:
    def __init__(self, folder):
        folder.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "small", folder], check=True)
        self.folder, self._filler = folder, folder / "filler"

    @property
    def free(self):
        disk = os.statvfs(self.folder)
        return disk.f_bavail * disk.f_frsize

    def fill(self, leaving=0):
        with open(self._filler, "ab", buffering=0) as file, contextlib.suppress(OSError):
            while (more := self.free - leaving) > 0:
                file.write(bytes(more))

    def clear(self):
        self._filler.unlink()
