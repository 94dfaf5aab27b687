"""The yardstick for a night: Spark MLlib's ALS (rank 100, 10 iterations), from the bookings file to top-10 lists."""

import os
import sys
from pathlib import Path

from pyspark.ml.recommendation import ALS
from pyspark.sql import functions as F

from nextstay.night.spark import start_spark
from nextstay.settings import SparkSettings


def main(source: Path, out: Path) -> None:
    # Each task has one core. Left alone, OpenBLAS would add threads that compete for it.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    spark = start_spark(SparkSettings(), input_bytes=sum(path.stat().st_size for path in source.glob("*.parquet")))
    spark.sparkContext.setCheckpointDir(str(out / "checkpoints"))
    bookings = spark.read.parquet(str(source / "bookings.parquet"))
    # Simulated ids end in a number, which spares ALS an indexing step.
    user, item = (F.regexp_extract(name, r"\d+", 0).cast("int") for name in ("member_id", "hotel_id"))
    stays = bookings.groupBy(user.alias("user"), item.alias("item")).count()
    model = ALS(rank=100, maxIter=10, implicitPrefs=True, ratingCol="count", seed=0).fit(stays)
    model.recommendForAllUsers(10).write.parquet(str(out / "lists"), mode="overwrite")
    print("BLAS:", spark._jvm.dev.ludovic.netlib.blas.BLAS.getInstance().getClass().getName(), file=sys.stderr)  # type: ignore[union-attr]


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
