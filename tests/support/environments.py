"""Installing nextstay as users do, but with no network."""

import subprocess
import sys
import sysconfig
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def run(*arguments, python=sys.executable, **options):
    done = subprocess.run([python, *map(str, arguments)], capture_output=True, text=True, timeout=1500, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def install(venv, source):
    """A new environment that borrows this one's libraries, though not its link to the checkout."""
    run("-m", "venv", "--without-pip", venv)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"]
    run("-m", "pip", "install", *options, source, python=venv / "bin" / "python")
    where = run("-c", "import nextstay; print(nextstay.__file__)", python=venv / "bin" / "python", cwd=venv)
    assert Path(where.strip()).is_relative_to(packages)
    return venv / "bin"
