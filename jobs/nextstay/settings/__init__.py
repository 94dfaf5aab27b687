"""The settings file. Every key has a default, so the file is optional."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from nextstay.memory import BUDGET_VARIABLE, SMALLEST_BUDGET_GB
from nextstay.settings.base import Section, read_toml, validate
from nextstay.settings.campaigns import CampaignSettings
from nextstay.settings.checks import CheckSettings
from nextstay.settings.console import ConsoleSettings
from nextstay.settings.crawl import CrawlSettings
from nextstay.settings.destinations import Destination
from nextstay.settings.email_tools import EmailTool, ToolName
from nextstay.settings.events import EventSettings
from nextstay.settings.inputs import InputSettings
from nextstay.settings.models import BPRX3_ALONE, ModelSettings
from nextstay.settings.ranker import RankerSettings
from nextstay.settings.regions import RegionSettings
from nextstay.settings.reviews import ReviewSettings
from nextstay.settings.search import SearchSettings
from nextstay.settings.streaming import DriftSettings
from nextstay.storage import located


class SparkSettings(Section):
    master: str = ""
    """A classic cluster, such as "spark://host:7077" or "yarn"."""
    remote: str = Field("", pattern="^(sc://.+)?$", repr=False)
    """A Spark Connect server, such as "sc://host:15002". With neither, a night uses threads or an embedded Spark."""
    conf: dict[str, str] = {}
    """Spark properties, which override ours. This section is not stored with a run, since it can hold credentials."""

    @model_validator(mode="after")
    def _check_one_cluster(self) -> Self:
        if self.master and self.remote:
            raise ValueError("give master or remote, not both")
        return self


class LocalSparkSettings(SparkSettings):
    """For work in a temporary folder, which a cluster's executors cannot reach."""


class ClusterSettings(Section):
    count: int = Field(10, ge=1)
    """The most clusters of countries of residence. Fewer are made when the data bears fewer."""
    min_bookings: int = Field(5000, ge=1)
    """A cluster with fewer bookings is too small to learn from, and its members use the models of everyone."""
    max_training_members: int = Field(150_000, ge=100)
    """A larger cluster trains on a sample of this many members. The others are folded in when scored."""


class Settings(Section):
    horizon_days: int = Field(90, ge=1, le=730)
    """How far ahead a run predicts."""
    list_length: int = Field(10, ge=1, le=100)
    """Hotels per member in each recommendation table."""
    keep_runs: int = Field(7, ge=2)
    """Published runs that retention keeps. The live run is always kept."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds every random choice of a run."""
    memory_gb: float | None = Field(None, ge=SMALLEST_BUDGET_GB)
    """The memory budget of a command, such as 2.5. By default it is all that the container or the machine has."""
    destinations: list[Destination] = []
    """PostgreSQL databases, Iceberg catalogs and Delta folders that get copies of tables. Write each as a
    [[destinations]] table with kind, connection and tables, as docs/destinations.md shows."""
    email_tools: dict[ToolName, EmailTool] = {}
    """Braze and Klaviyo accounts for `nextstay sync`. Write each as an [email_tools.NAME] table with kind, key_env and
    url, as docs/email-tools.md shows."""

    inputs: InputSettings = InputSettings()
    checks: CheckSettings = CheckSettings()
    spark: SparkSettings = SparkSettings()
    clusters: ClusterSettings = ClusterSettings()
    ranker: RankerSettings = RankerSettings()
    models: ModelSettings = Field(ModelSettings(), validate_default=True)
    regions: RegionSettings = RegionSettings()
    reviews: ReviewSettings = ReviewSettings()
    events: EventSettings = EventSettings()
    search: SearchSettings = SearchSettings()
    drift: DriftSettings = DriftSettings()
    crawl: CrawlSettings = CrawlSettings()
    campaigns: CampaignSettings = CampaignSettings()
    console: ConsoleSettings = ConsoleSettings()

    @field_validator("destinations")
    @classmethod
    def _check_names(cls, destinations: list[Destination]) -> list[Destination]:
        if len({destination.name for destination in destinations}) < len(destinations):
            raise ValueError("two have the same connection and namespace. List their tables in one")
        return destinations

    @field_validator("models")
    @classmethod
    def _size_bprx3(cls, models: ModelSettings, info: ValidationInfo) -> ModelSettings:
        """In the thesis's routing BPRx3 stands alone, and needs to be larger unless the file sizes it."""
        if info.data.get("ranker", RankerSettings()).method != "segments":
            return models
        sizes = {name: size for name, size in BPRX3_ALONE.items() if name not in models.bprx3.model_fields_set}
        return models.model_copy(update={"bprx3": models.bprx3.model_copy(update=sizes)})

    def embedded(self) -> Self:
        return self.model_copy(update={"spark": LocalSparkSettings(conf=self.spark.conf)})

    def stored(self) -> dict[str, Any]:
        """What a manifest records: all but what changes no table, and can hold secrets or suits one machine only."""
        return self.model_dump(mode="json", exclude={"spark", "crawl", "console", "memory_gb"})


def load_settings(path: Path | None, **options: Any) -> Settings:
    """The file's settings, overridden by the command-line ``options`` that were given.

    Their memory budget holds from here on, for this process and those that it starts.
    """
    given = {name: value for name, value in options.items() if value is not None}
    settings = validate(Settings, (read_toml(path) if path else {}) | given, path or "Options")
    if settings.memory_gb:
        os.environ[BUDGET_VARIABLE] = str(settings.memory_gb)
    if not (path and settings.checks.suites):
        return settings
    # Steps and updates go by the stored settings, and have no file to start from.
    checks = settings.checks.model_copy(update={"suites": str(located(settings.checks.suites, path.absolute().parent))})
    return settings.model_copy(update={"checks": checks})
