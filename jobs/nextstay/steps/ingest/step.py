"""The ingest: every row of every input file ends up in its table, or in rejected_rows with a reason."""

import logging
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace

from nextstay.contracts import contract, file_columns
from nextstay.errors import NextstayError
from nextstay.memory import lack_of_memory
from nextstay.night.job import Job
from nextstay.night.shuffle import Stages
from nextstay.night.spark import SparkExecutor
from nextstay.night.spark_session import start_spark
from nextstay.night.threads import ThreadExecutor
from nextstay.sources.merges import NO_MERGES, remaining_profiles
from nextstay.sources.parsed import delete_unused
from nextstay.sources.reader import read_links
from nextstay.sources.references import Hotels, Merges
from nextstay.sources.splits import InputTable, open_table
from nextstay.sources.summary import Summary
from nextstay.sources.validate import Context
from nextstay.sources.values import masked
from nextstay.steps.graph import INPUTS, REQUIRED_INPUTS
from nextstay.steps.ingest.accounts import flag_accounts
from nextstay.steps.ingest.findings import review_member_ids, review_table
from nextstay.steps.ingest.tasks import ingest_table
from nextstay.warehouse.parts import WEIGHTS, divide_members

log = logging.getLogger(__name__)

# A smaller table is read by the driver's threads, which have it done by the time that Spark has started.
MIN_BYTES_FOR_SPARK = 64 * 2**20
# Embedded Spark has no more cores than the threads have, so it takes a larger table to repay its cost.
MIN_BYTES_FOR_EMBEDDED_SPARK = 512 * 2**20
# What a hotel_id in another table is looked up in.
OF_HOTELS = ("hotels", "place_aliases")


def ingest(job: Job) -> None:
    """An optional table that cannot be used is left to the runner, which falls back on its last good rows."""
    problems = ingest_tables(job, stop_early=True)
    if stops := [problem for table in REQUIRED_INPUTS for problem in problems.get(table, [])]:
        raise NextstayError("\n".join(stops))
    for table, reasons in problems.items():
        job.failed_inputs[table] = " ".join(reasons)
        job.discard(table)
    for table in WEIGHTS.keys() - job.record.tables.keys():
        job.write(table, contract(table).arrow_schema.empty_table())
    job.write("member_parts", divide_members(job.tables))


def ingest_tables(job: Job, stop_early: bool) -> dict[str, list[str]]:
    """Write the tables, and return the reasons for which a run cannot use each of the others."""
    inputs, sources = job.given.inputs, {}
    problems = {table: [error] for table, error in inputs.errors.items()}
    for table in filter(inputs.files.get, INPUTS):
        try:
            sources[table] = open_table(table, inputs.files[table], job.settings.inputs, inputs.folder, inputs.crawled)
        except Exception as error:
            problems[table] = [_describe(table, error)]
    if stop_early and problems.keys() & REQUIRED_INPUTS:
        return problems
    if "bookings" in sources and "members" not in inputs.files:
        sources["members"] = InputTable("members", job.settings.inputs, [])

    merges = _merges(job, sources.get("members"))

    # Tables are read side by side, each after those that it needs. Their findings come in a fixed order.
    reading: dict[str, Future[Summary]] = {}
    with ThreadPoolExecutor(len(INPUTS)) as pool:
        for table in sorted(sources, key=lambda table: (table not in OF_HOTELS, INPUTS.index(table))):
            reading[table] = pool.submit(_ingest, job, sources[table], merges, dict(reading))
        for table, summary in sorted(reading.items(), key=lambda pair: INPUTS.index(pair[0])):
            try:
                stops = review_table(job, sources[table], summary.result()) if sources[table].splits else []
                stops += review_member_ids(job, merges) if table == "members" and summary.result().used else []
            except Exception as error:
                stops = [_describe(table, error)]
            if stops:
                problems[table] = stops
            if stop_early and problems.keys() & REQUIRED_INPUTS:
                break
    job.add_written("rejected_rows")
    if inputs.parsed_folder and not problems.keys() & REQUIRED_INPUTS:
        summaries = (summary.result() for summary in reading.values() if not summary.exception())
        delete_unused(inputs.parsed_folder, set().union(*(summary.parsed_files for summary in summaries)))
    if "bookings" in reading and not problems.keys() & REQUIRED_INPUTS:
        flag_accounts(job)
    return problems


def _describe(table: str, error: Exception) -> str:
    """An optional table is given up whatever went wrong. With a required one, a fault of ours is raised as it is."""
    if line := lack_of_memory(error, f"Reading {table}"):
        return line
    if isinstance(error, NextstayError):
        return str(error)
    if table in REQUIRED_INPUTS or isinstance(error, CancelledError):
        raise error
    return masked(f"{table} could not be read: {type(error).__name__}: {str(error)[:300]}")


def context_of(job: Job, table: str, merges: Merges | None = None) -> Context:
    """The hotels must be among the job's tables by now, if the table refers to them."""
    inputs = job.given.inputs
    hotels = Hotels.of(job.tables) if _names_hotels(table) and "hotels" in job.tables.records else None
    return Context(
        table, job.settings.inputs, job.as_of, inputs.known_until, inputs.erasures, hotels, merges, inputs.address_key
    )


def _names_hotels(table: str) -> bool:
    return any(column.references == "hotels.hotel_id" for column in file_columns(table).values())


def _merges(job: Job, members: InputTable | None) -> Merges:
    try:
        links = read_links(members, context_of(job, "members")) if members else NO_MERGES
    except NextstayError:  # It is reported when the whole table is read.
        return Merges()
    return Merges.of(remaining_profiles(links), job.given.inputs.erasures)


def _ingest(job: Job, source: InputTable, merges: Merges, earlier: dict[str, Future[Summary]]) -> Summary:
    table = source.name
    needed = {*OF_HOTELS} if _names_hotels(table) else {"bookings"} if table == "members" else set()
    is_cluster = isinstance(job.executor, SparkExecutor) and job.executor.is_cluster
    is_small = source.size < (MIN_BYTES_FOR_SPARK if is_cluster else MIN_BYTES_FOR_EMBEDDED_SPARK)
    if isinstance(job.executor, SparkExecutor) and not is_small:
        start_spark(job.executor.settings)  # It starts while this table waits for others.
    wait([earlier[other] for other in needed & earlier.keys()])
    is_after_bookings = table == "members" and "bookings" in job.record.tables
    # A member has several bookings, so a part of their sample stands for the members.
    bookers = sorted(earlier["bookings"].result().sampled_members)[::4] if is_after_bookings else []
    context = context_of(job, table, merges)
    here = replace(job, executor=ThreadExecutor()) if is_small else job
    with closing(Stages(here)) as stages:
        summary = ingest_table(stages, source, context, INPUTS.index(table), bookers)
    log.log(logging.DEBUG if is_small else logging.INFO, "ingest: read %s rows of %s", f"{summary.read:,}", table)
    job.add_written(table)
    return summary
