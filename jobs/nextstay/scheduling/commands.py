"""A task that runs a `nextstay` command, in a process of its own and with no shell."""

import json
import os
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.providers.standard.hooks.subprocess import SubprocessHook
from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

import nextstay
from nextstay.errors import NextstayError
from nextstay.memory import SHARERS_VARIABLE
from nextstay.scheduling.credentials import Credentials, email_tool_keys, live_input_urls, storage_variables, variables
from nextstay.storage import outbox_location

if TYPE_CHECKING:
    from nextstay.settings import Settings

STORED_ANYWHERE = ("input", "warehouse", "outbox")


def optional_path(name: str) -> str | None:
    """The path in NEXTSTAY_<NAME>."""
    variable = f"NEXTSTAY_{name.upper()}"
    path = os.path.expanduser(os.environ.get(variable, ""))  # noqa: PTH111 - Path("") is the working folder.
    try:  # Before the path gets to a command line and so to the log, as a wrong address can hold a password.
        is_absolute = (outbox_location(path) if name in STORED_ANYWHERE else Path(path)).is_absolute()
    except NextstayError as error:
        raise AirflowFailException(f"{variable}: {error}") from None
    if path and not is_absolute:
        raise AirflowFailException(f"{variable} must be an absolute path, as tasks have no fixed working folder.")
    return path or None


def provide_storage_credentials() -> None:
    """In this process's environment, since tasks read the warehouse too, and commands inherit it."""
    os.environ.update(storage_variables(os.environ.get(f"NEXTSTAY_{name.upper()}", "") for name in STORED_ANYWHERE))


def required_path(name: str) -> str:
    if path := optional_path(name):
        return path
    raise AirflowFailException(f"Set NEXTSTAY_{name.upper()} in the environment of Airflow's workers.")


class Command(BaseOperator):
    """Runs ``nextstay <arguments> --warehouse …``, with each of the ``paths`` options whose variable is set.

    The Connections that ``credentials`` name reach the command through its environment.
    """

    def __init__(
        self,
        *,
        arguments: Sequence[str],
        paths: Sequence[str] = ("config",),
        credentials: Sequence[Credentials] = (),
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.arguments = list(arguments)
        self.paths = list(paths)
        self.credentials = list(credentials)
        self._hook: SubprocessHook | None = None

    def execute(self, context: Context) -> Any:
        self.run_command()

    def on_kill(self) -> None:
        """Stops the command's whole process group, so that no JVM outlives a time-out."""
        if self._hook and self._hook.sub_process and self._hook.sub_process.poll() is None:
            self._hook.send_sigterm()

    def run_command(self, *more: str) -> None:
        self._launch([sys.executable, "-m", "nextstay"], more, {})

    def run_spark_command(self, *more: str, tasks_at_once: int = 1) -> None:
        """Through spark-submit if the settings name a master. Otherwise the command chooses its executor, and
        leaves room in memory for the other tasks."""
        spark = _settings().spark
        if not spark.master:
            self._launch([sys.executable, "-m", "nextstay"], more, {SHARERS_VARIABLE: str(tasks_at_once)})
            return
        environment = {
            "PYSPARK_DRIVER_PYTHON": sys.executable,
            "PYSPARK_PYTHON": os.environ.get("PYSPARK_PYTHON", sys.executable),
            # Or the application's folder would lead sys.path, and our sub-packages would hide libraries of their names.
            "PYTHONSAFEPATH": "1",
        }
        # Spark's own progress lines would bury the error at the end of the log.
        conf = {"spark.log.level": "WARN", **spark.conf}
        # Some properties, such as the driver's memory, count only at launch. They can hold credentials, so they go
        # in a private file and not on the command line. JSON escapes text the way that Java's properties do.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".conf") as properties:
            properties.write(_spark_defaults())
            properties.writelines(f"{key}={json.dumps(value)[1:-1]}\n" for key, value in conf.items())
            properties.flush()
            submit = [str(_spark_home() / "bin" / "spark-submit"), "--master", spark.master, "--deploy-mode", "client"]
            submit += ["--properties-file", properties.name]
            self._launch([*submit, str(Path(nextstay.__file__).with_name("__main__.py"))], more, environment)

    def _launch(self, program: list[str], more: Sequence[str], environment: dict[str, str]) -> None:
        command = [*program, *self.arguments, *more, "--warehouse", required_path("warehouse")]
        for name in self.paths:
            if path := optional_path(name):
                command += [f"--{name}", path]
        provide_storage_credentials()
        self._hook = SubprocessHook()
        result = self._hook.run_command(command, env={**os.environ, **self._connections(), **environment})
        if result.exit_code:
            raise NextstayError(f"nextstay {' '.join(self.arguments)} exited with {result.exit_code}: {result.output}")

    def _connections(self) -> dict[str, str]:
        if not self.credentials:
            return {}
        from nextstay.settings import Settings

        try:
            settings = _settings()
        except NextstayError:  # A command that reads the file reports this, and the others can do without it.
            settings = Settings()
        return variables(self.credentials, settings, required_path("warehouse"))


class Sync(Command):
    def __init__(self, **options: Any) -> None:
        # It reads consent, which can come from a query.
        super().__init__(arguments=["sync"], credentials=[email_tool_keys, live_input_urls], **options)

    def execute(self, context: Context) -> None:
        provide_storage_credentials()
        if not email_tool_keys(_settings(), required_path("warehouse")):
            raise AirflowSkipException("The settings in NEXTSTAY_CONFIG have no [email_tools].")
        required_path("config")
        self.run_command()


def input_options() -> list[str]:
    """NEXTSTAY_INPUT need not be set if every table comes from a query."""
    if optional_path("input") or _settings().inputs.needs_folder:
        return ["--input", required_path("input")]
    return []


def _settings() -> "Settings":
    from nextstay.settings import load_settings

    config = optional_path("config")
    return load_settings(Path(config) if config else None)


def _spark_home() -> Path:
    """The cluster's own installation if there is one, or else the one that comes with PySpark."""
    pyspark = find_spec("pyspark")
    assert pyspark and pyspark.origin
    return Path(os.environ.get("SPARK_HOME") or Path(pyspark.origin).parent)


def _spark_defaults() -> str:
    """Given a file of properties, Spark no longer reads the cluster's own, which can turn on its encryption."""
    path = Path(os.environ.get("SPARK_CONF_DIR") or _spark_home() / "conf", "spark-defaults.conf")
    # The empty line ends a last value that is continued with a backslash.
    return path.read_text(encoding="utf-8") + "\n\n" if path.exists() else ""
