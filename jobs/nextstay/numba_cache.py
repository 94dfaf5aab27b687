"""A folder for Numba's compiled kernels where neither the installation nor the home folder can be written to.

Numba looks for one when a kernel with ``cache=True`` is imported, and raises if it finds none.
"""

import os
import stat
import sys
import tempfile
from pathlib import Path


def provide_cache_folder() -> None:
    usual = os.environ.get("NUMBA_CACHE_DIR") or f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/numba"
    if _can_be_written(Path(os.path.expanduser(usual))):  # noqa: PTH111 - Path.expanduser raises without a home.
        return
    os.environ["NUMBA_CACHE_DIR"] = str(_private_folder())
    if config := sys.modules.get("numba.core.config"):  # Numba has read the environment already.
        config.reload_config()


def _can_be_written(folder: Path) -> bool:
    nearest = next((path for path in (folder, *folder.parents) if os.access(path, os.F_OK)), folder)
    return folder.is_absolute() and nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def _private_folder() -> Path:
    """One per user, so that an executor's tasks compile once. Numba runs what it finds there, so a folder that
    somebody else could have filled is not used."""
    folder = Path(tempfile.gettempdir(), f"nextstay-numba-{os.getuid()}")
    try:
        folder.mkdir(mode=0o700)
    except FileExistsError:
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            return Path(tempfile.mkdtemp(prefix="nextstay-numba-"))
    return folder
