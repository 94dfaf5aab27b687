import shutil
import subprocess

import pytest

from tests.support.environments import CHECKOUT, install, run

pytestmark = pytest.mark.slow


def installed_files(bin_folder):
    (packages,) = bin_folder.parent.glob("lib/*/site-packages")
    files = (path.relative_to(packages) for path in packages.rglob("*") if path.is_file())
    return {
        path
        for path in files
        if "__pycache__" not in path.parts and path.parts[0].split(".")[-1] not in ("dist-info", "pth")
    }


def test_wheel_runs_the_night_and_a_campaign_outside_the_checkout(installed, tmp_path):
    def nextstay(line):
        return run(*line.split(), python=installed / "nextstay", cwd=tmp_path)

    (tmp_path / "spring.toml").write_text('name = "spring"\nkind = "hotels"\n')
    nextstay("simulate --members 300 --out input")
    assert "300 members" in nextstay("run --input input --warehouse warehouse")
    nextstay("campaign export spring.toml --warehouse warehouse --out outbox")
    assert next(tmp_path.glob("outbox/**/*.csv")).read_text().startswith("member_id,email,hotel_1_id")
    assert list(tmp_path.glob("warehouse/reports/*/report.html"))


def test_wheel_has_one_top_level_name_and_carries_the_sql_schemas_and_dags(installed):
    files = installed_files(installed)
    assert {path.parts[0] for path in files} == {"nextstay"}
    for folder, pattern in (("sql", "*.sql"), ("schemas", "*.yaml"), ("dags", "*.py")):
        expected = {f"nextstay/resources/{path.relative_to(CHECKOUT)}" for path in (CHECKOUT / folder).rglob(pattern)}
        assert expected and expected <= set(map(str, files))


def test_install_from_git_gives_the_same_files_as_the_wheel(installed, tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(CHECKOUT, clone, symlinks=True, ignore=shutil.ignore_patterns(".git", ".venv", "demo", ".*cache"))
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test"):
        subprocess.run(["git", *command.split()], cwd=clone, check=True, capture_output=True)
    assert installed_files(install(tmp_path / "venv", f"git+{clone.as_uri()}")) == installed_files(installed)
