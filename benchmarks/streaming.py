"""The speeds in docs/methods/drift.md and docs/updates.md.

python -m benchmarks.streaming                                  incremental MF against river's FunkMF
python -m benchmarks.streaming --input DIR --warehouse DIR      also an update, on a copy of a simulated night
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from river import optim, reco

from nextstay.methods.models.streaming.factors import StreamFactors
from nextstay.methods.models.streaming.stream import Stream
from nextstay.settings.streaming import AdaImfSettings
from nextstay.warehouse.store import Warehouse

MEMBERS, HOTELS, BOOKINGS, FACTORS = 780_000, 4574, 3_500_000, 20
PEER_BOOKINGS = 100_000
BATCH_BOOKINGS, BATCH_CANCELLATIONS = 10_000, 500


def learning_speed() -> None:
    """Both make their first vectors within the time. Numba's compiling is left out."""
    random = np.random.default_rng(0)
    stream = Stream.of(random.integers(MEMBERS, size=BOOKINGS), random.integers(HOTELS, size=BOOKINGS), MEMBERS, HOTELS)
    peer = reco.FunkMF(FACTORS, optim.SGD(0.05), l2=0.05, seed=0)
    pairs = list(zip(stream.member[:PEER_BOOKINGS].tolist(), stream.hotel[:PEER_BOOKINGS].tolist(), strict=True))
    started = time.process_time()
    for member, hotel in pairs:
        peer.learn_one(member, hotel, 1)
    peer_speed = PEER_BOOKINGS / (time.process_time() - started)
    print(f"{'river FunkMF':<46}{peer_speed:>12,.0f} bookings per CPU second")

    variants = {
        "Incremental MF, the same steps": AdaImfSettings(rate="fixed", negatives=0),
        "Incremental MF, 10 negatives for each booking": AdaImfSettings(rate="fixed"),
        "AdaIMF, 10 negatives for each booking": AdaImfSettings(),
    }
    for name, config in variants.items():
        StreamFactors.blank(FACTORS, 0).learn(stream[:1], config)
        started = time.process_time()
        StreamFactors.blank(FACTORS, 0).learn(stream, config)
        speed = BOOKINGS / (time.process_time() - started)
        print(f"{name:<46}{speed:>12,.0f} bookings per CPU second, {speed / peer_speed:,.0f} times FunkMF")


def update_time(input_dir: Path, warehouse_dir: Path) -> None:
    """The input is a whole export, with the batch in it. The batch rebooks and cancels stays of random members."""
    with tempfile.TemporaryDirectory(prefix="nextstay-benchmark-") as scratch:
        warehouse = Warehouse(shutil.copytree(warehouse_dir, Path(scratch, "warehouse")))
        run, folder = warehouse.live_night(), Path(scratch, "input")
        (folder / "bookings").mkdir(parents=True)
        for table in ("hotels", "members"):
            (path,) = map(Path, run.inputs[table])
            (folder / path.name).symlink_to(input_dir.resolve() / path.name)
        for path in input_dir.resolve().glob("bookings.*"):
            (folder / "bookings" / path.name).symlink_to(path)
        with warehouse.tables(run).connect() as connection:
            connection.sql(f"""
                SELECT if(is_new, 'new-' || booking_id, booking_id) AS booking_id, member_id, hotel_id,
                    if(is_new, TIMESTAMP '{run.as_of} 09:00', booked_at) AS booked_at,
                    if(is_new, NULL, TIMESTAMP '{run.as_of} 09:00') AS cancelled_at
                FROM (
                    SELECT *, row_number() OVER (ORDER BY hash(booking_id)) AS number,
                        number <= {BATCH_BOOKINGS} AS is_new
                    FROM bookings WHERE NOT is_cancelled QUALIFY number <= {BATCH_BOOKINGS + BATCH_CANCELLATIONS}
                )
            """).write_csv(str(folder / "bookings" / "morning.csv"))

        options = ["--input", str(folder), "--warehouse", str(warehouse.root), "--until", f"{run.as_of}T12:00"]
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "nextstay", "update", *options], check=True)
        seconds = time.perf_counter() - started
    assert run.published_at
    night = (run.published_at - run.started_at).total_seconds()
    routine = night - run.steps["ranker"].seconds
    print(f"Update at {run.tables['members'].rows:,} members: {seconds:.1f} s.")
    print(f"That is {seconds / routine:.0%} of the {routine:.0f} s that its night took, without training a ranker.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--input", type=Path)
    parser.add_argument("--warehouse", type=Path)
    arguments = parser.parse_args()
    learning_speed()
    if arguments.input and arguments.warehouse:
        update_time(arguments.input, arguments.warehouse)
