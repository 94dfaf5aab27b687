"""Small published runs with destinations, and the commands that act on them."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
from typer.testing import CliRunner

from nextstay.cli import app
from nextstay.contracts import contract
from nextstay.warehouse.manifest import StepRecord, Update
from nextstay.warehouse.overlays import overlaid
from nextstay.warehouse.store import Warehouse
from tests.support.warehouses import AS_OF, Bench


class Site:
    def __init__(self, root, *destinations):
        self.warehouse, self.destinations = Warehouse.create(root), list(destinations)

    def publish(self, day, hotel, keep_runs=7):
        """A night that recommends the hotel to three members."""
        bench = Bench(self.warehouse.root, AS_OF + timedelta(day), f"day{day}")
        bench.run.settings["destinations"] = self.destinations
        bench.run.erasure_count = len(self.warehouse.erasures())
        bench.put("recommendations", [{"member_id": m, "rank": 1, "hotel_id": hotel} for m in ("ann", "bob", "cy")])
        bench.put("hotels", [{"hotel_id": hotel, "amenities": ["pool", "spa"], "amenity_values": {"beds": 2.0}}])
        self.warehouse.publish(bench.run, keep_runs)

    def update(self, member, hotel):
        """An hourly update that changes one member's list."""
        live, run_id = self.warehouse.live_run(), f"update-{member}"
        rows = pa.Table.from_pylist(
            [{"member_id": member, "rank": 1, "hotel_id": hotel}], contract("recommendations").arrow_schema
        )
        folder = self.warehouse.area("updating")
        tables = self.warehouse.tables(live)
        record = overlaid(tables, "recommendations", "member_id", pa.array([member]), rows, folder)
        update = Update(night_run_id=live.night_run_id, until=datetime.now(UTC).replace(tzinfo=None))
        steps = live.steps | {"update": StepRecord(tables={"recommendations": record})}
        run = live.model_copy(update={"run_id": run_id, "update": update, "steps": steps})
        assert self.warehouse.publish_update(run, folder, live.run_id, 7)

    def command(self, *arguments):
        arguments = [*map(str, arguments), "--warehouse", str(self.warehouse.root)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)
