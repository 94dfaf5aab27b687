import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from nextstay import numba_cache

KERNEL = "import numba\n@numba.njit(cache=True)\ndef double(x):\n    return 2 * x\n"
# Root can write anywhere, so it becomes nobody once it has loaded what it may have installed in private.
PROGRAM = """
import os, sys, numba
if os.getuid() == 0:
    os.setuid(65534)
{imports}
import kernel
print(kernel.double.stats.cache_path)
"""


def test_kernel_can_be_imported_with_no_home_and_a_read_only_installation():
    with tempfile.TemporaryDirectory() as name:
        site, scratch = Path(name, "site"), Path(name, "scratch")
        (site / "nextstay").mkdir(parents=True)
        scratch.mkdir()
        (site / "kernel.py").write_text(KERNEL)
        for file in ("__init__.py", "numba_cache.py"):
            (site / "nextstay" / file).write_text(Path(numba_cache.__file__).with_name(file).read_text())
        for path in (Path(name), site, *site.rglob("*")):
            path.chmod(0o555)
        scratch.chmod(0o777)
        environment = {"HOME": str(site / "none"), "TMPDIR": str(scratch), "PYTHONPATH": str(site)}

        def run(imports):
            command = [sys.executable, "-c", PROGRAM.format(imports=imports)]
            return subprocess.run(command, env=environment, cwd=name, capture_output=True, text=True)

        assert "no locator available" in run("").stderr
        done = run("import nextstay")
        assert done.stdout.startswith(f"{scratch}/nextstay-numba-"), done.stderr


@pytest.mark.parametrize(("mode", "is_used"), [(0o700, True), (0o777, False)])
def test_folder_that_others_can_write_to_is_not_used(tmp_path, monkeypatch, mode, is_used):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (folder := tmp_path / f"nextstay-numba-{os.getuid()}").mkdir()
    folder.chmod(mode)
    assert (numba_cache._private_folder() == folder) == is_used


@pytest.mark.slow
def test_a_first_night_compiles_ahead_and_later_ones_start_no_process(tmp_path):
    program = (
        "import psutil; from nextstay.night import warm_up; warm_up.core_count = lambda: 2\n"
        "with warm_up.compiling_ahead(): print([child.wait() for child in psutil.Process().children()])"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    printed = [subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) for _ in range(2)]
    assert printed == ["[0]\n", "[]\n"]
