"""Hashes of the code: of the whole package, to notice a deploy, and of what one step can reach, to reuse its result."""

import ast
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path

import nextstay
from nextstay.resources import DAGS, SCHEMAS, SQL

PACKAGE = Path(nextstay.__file__).parent


def code_version() -> str:
    """The release, and a hash of the files that are installed at this moment."""
    modules = [file for file in _files_in(PACKAGE, ".py") if not file.startswith(f"{DAGS}/")]
    files = [*modules, *_files_in(SQL, ".sql"), *_files_in(SCHEMAS, ".yaml")]
    # A night asks twice for each step, so the files are read again only once one of them has been touched.
    return _version_of(tuple((file, _stamp(file)) for file in files))


def _files_in(folder: Path, suffix: str) -> list[str]:
    return [f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names if name.endswith(suffix)]


def _stamp(file: str) -> tuple[int, ...]:
    found = os.stat(file)  # noqa: PTH116 - Making a Path takes longer than this call.
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


@cache
def _version_of(stamped: tuple[tuple[str, tuple[int, ...]], ...]) -> str:
    return f"{version('nextstay')}+{_digest(Path(file) for file, _ in stamped)[:12]}"


@cache
def loaded_code_version() -> str:
    """As it was when this process first asked, which is the code that the process runs."""
    return code_version()


@cache
def step_code_version(modules: tuple[str, ...], tables: tuple[str, ...]) -> str:
    """A hash of these modules, all that they import from the package, their SQL, the tables' schemas, and the
    versions of the libraries."""
    sources: set[Path] = set()
    waiting = [path for module in modules for path in _files_of(module)]
    while waiting:
        if (path := waiting.pop()) not in sources:
            sources.add(path)
            waiting += _references(path)
    return _digest([*sources, *(SCHEMAS / f"{table}.yaml" for table in set(tables))]) + library_versions()


@cache
def _references(path: Path) -> list[Path]:
    """The modules that a module imports anywhere, and the SQL in each folder that one of its strings starts with."""
    found: list[Path] = []
    for node in ast.walk(ast.parse(path.read_bytes())) if path.suffix == ".py" else ():
        if isinstance(node, ast.ImportFrom):
            found += [file for alias in node.names for file in _files_of(f"{node.module}.{alias.name}")]
        elif isinstance(node, ast.Import):
            found += [file for alias in node.names for file in _files_of(alias.name)]
        elif isinstance(node, ast.Constant) and (folder := re.match(r"(\w+)/", str(node.value))):
            found += SQL.glob(f"{folder[1]}/*.sql")
    return found


def _files_of(name: str) -> Iterator[Path]:
    """The files that importing this dotted name runs, if it is in the package."""
    top, *parts = name.split(".")
    for depth in range(1, len(parts) + 1) if top == "nextstay" else ():
        place = PACKAGE.joinpath(*parts[:depth])
        yield from filter(Path.is_file, (place / "__init__.py", place.with_suffix(".py")))


@cache
def library_versions() -> str:
    found = []
    for requirement in requires("nextstay") or ():
        if "extra ==" not in requirement:
            with suppress(PackageNotFoundError):
                found.append(version(re.split(r"[^\w.-]", requirement)[0]))
    return " ".join(found)


def _digest(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()
