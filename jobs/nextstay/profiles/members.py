"""The step that gathers each member's stays and searches, and gives the member a cluster and a segment."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from nextstay.night.job import Job, run_sql
from nextstay.ranking.segments import SEGMENTS
from nextstay.search.gather import gather_searches

MEMBERS_PER_PART = 100_000


def profile_members(job: Job) -> None:
    # Each part is scored as one task. Parts and their order depend on the rows alone, not on the machine or the
    # files, because sums in floating point depend on which members share a block.
    part_count = 2 * (1 + job.tables.rows("members") // (2 * MEMBERS_PER_PART))
    gather_searches(job, part_count)
    job.write("member_histories", history_rows(job, part_count).sortWithinPartitions("cluster", "key"))
    job.write("member_profiles", summarise(job.read("member_histories")))


def history_rows(job: Job, part_count: int) -> DataFrame:
    frames = {
        "members": job.read("members").repartition(part_count, "member_id"),
        "bookings": _with_events(job).repartition(part_count, "member_id"),
        "member_searches": job.read("member_searches").repartition(part_count, "member_id"),
        "hotels": F.broadcast(job.read("hotels")),
        "country_clusters": F.broadcast(job.read("country_clusters")),
    }
    return run_sql(job.spark, "profiles/member_histories", frames, as_of=job.as_of)


def summarise(histories: DataFrame) -> DataFrame:
    booking_count = F.size("hotel")
    segment = F.coalesce(*(F.when(booking_count >= least, F.lit(name)) for name, least in reversed(SEGMENTS.items())))
    return histories.select(
        "member_id",
        F.col("cluster").alias("cluster_id"),
        segment.alias("segment"),
        booking_count.alias("booking_count"),
        F.date_from_unix_date(F.array_max("booked_day")).alias("last_booked_on"),
    )


def _with_events(job: Job) -> DataFrame:
    bookings = job.read("bookings")
    if not job.tables.rows("limited_profiles"):
        return bookings.withColumn("event_index", F.lit(None).cast("int"))
    links = job.read("limited_profiles").join(job.read("major_events"), "event_id", how="inner")
    return bookings.join(links.select("booking_id", "event_index"), "booking_id", how="left")
