"""Streaming models go on learning between nights."""

from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest

from nextstay.contracts import contract
from nextstay.methods.models.data import Members
from nextstay.methods.models.streaming.factors import StreamFactors
from nextstay.methods.models.streaming.sources import AdaIMF, Dolores
from nextstay.methods.models.streaming.stream import Stream
from nextstay.operations.update.models import follow_bookings, in_trained_clusters
from nextstay.scoring.stored_models import load_model
from nextstay.settings import Settings
from nextstay.warehouse.manifest import TableRecord
from nextstay.warehouse.tables import write_part
from tests.support.arrays import make_context, make_members
from tests.support.warehouses import Bench

PLAIN = Settings(models={"dolores": {"local_models": 0}})
PAIRS = [[0, 1]] * 20 + [[2, 3]] * 20 + [[4, 5]] * 20


def fit(kind, histories):
    members = make_members(histories, 6, key=range(len(histories)))
    return kind.from_bytes(kind.fit(members, make_context(6), PLAIN).to_bytes()), members


def test_neighbours_that_follow_bookings_equal_those_of_one_pass():
    model, members = fit(Dolores, [[0, 1], [1, 2], [0], [3, 4]])
    whole, later = fit(Dolores, [[0, 1, 2], [1, 2, 1], [0, 5, 3], [3, 4]])
    followed = model.follow(members, np.array([2, 0, 1, 2]), np.array([5, 2, 1, 3]))
    np.testing.assert_allclose(followed.score(later), whole.score(later), rtol=1e-6)
    assert not np.allclose(model.score(later), whole.score(later))


def test_factors_that_follow_bookings_come_close_to_a_learner_that_kept_its_members():
    """Members book one of 15 pairs of hotels. Then those of the first pair take to hotel 5."""
    members, settings = make_members([[n % 15 * 2, n % 15 * 2 + 1] for n in range(600)], 30), Settings()
    model = AdaIMF.from_bytes(AdaIMF.fit(members, make_context(30), settings).to_bytes())
    member, hotel, bystander = np.arange(0, 600, 15), np.full(40, 5), make_members([[0]], 30)
    followed = AdaIMF.from_bytes(model.follow(members, member, hotel).to_bytes())

    whole = StreamFactors.start(Stream.of_stays(members), settings.models.adaimf, settings.seed)
    typical = whole.members[member].mean(axis=0)
    whole, _ = whole.learn(Stream.of(member, hotel, 600, 30), settings.models.adaimf)
    np.testing.assert_allclose(followed.score(bystander)[0], whole.vectors @ typical, atol=0.05)
    assert followed.score(bystander)[0, 5] > model.score(bystander)[0, 5] + 0.5
    assert followed.guest_count[4:7].tolist() == [40, 80, 40]


@pytest.mark.parametrize("kind", [Dolores, AdaIMF])
def test_only_the_nights_sample_teaches_a_model(kind):
    model, _ = fit(kind, PAIRS)
    assert model.follow(make_members([[0]], 6, key=[len(PAIRS)]), np.array([0]), np.array([2])) is model


def histories(**members):
    """Each member is a key, a cluster and a list of hotels."""
    rows = [
        dict.fromkeys(Members.PER_MEMBER, 0)
        | dict.fromkeys(Members.PER_STAY, hotels)
        | {"member_id": member, "key": key, "cluster": cluster, "is_listed": True}
        for member, (key, cluster, hotels) in members.items()
    ]
    return pa.Table.from_pylist(rows, contract("member_histories").arrow_schema)


def test_an_update_teaches_new_bookings_to_their_clusters_model_and_shares_the_other_files(tmp_path):
    bench, (model, _) = Bench(tmp_path / "warehouse"), fit(Dolores, PAIRS)
    root = bench.warehouse.root
    bench.put("hotels", [{"hotel_id": f"h{n}", "hotel_index": n} for n in range(6)])
    bench.put("member_histories", histories(ann=(1, 1, [0]), bo=(2, 2, [2, 3])).to_pylist())
    for part, (cluster, name) in enumerate([(1, "ease"), (1, "dolores"), (2, "dolores")]):
        row = {"cluster_id": cluster, "model": name, "arrays": model.to_bytes(), "member_count": 60, "seconds": 1}
        write_part(root / "night", "models", part, pa.Table.from_pylist([row]))
    files = [f"night/models/part-{part:05}.parquet" for part in range(3)]
    bench.run.steps["given"].tables["models"] = TableRecord(files=files, rows=3)
    names = ("booking_id", "member_id", "hotel_id", "former_member_id", "is_cancelled")
    changed = [
        ("new", "ann", "h4", None, False),
        ("first", "cy", "h5", None, False),
        ("at a new hotel", "cy", "h6", None, False),
        ("amended", "bo", "h2", "bo", False),
        ("cancelled at once", "bo", "h0", None, True),
    ]
    rows = [dict(zip(names, row, strict=True), booked_at=datetime(2026, 6, 1, 9)) for row in changed]
    now = histories(ann=(1, 1, [0, 4]), bo=(2, 2, [2, 3]), cy=(0, 1, [5, 6]))

    record = follow_bookings(bench.tables, now, pa.Table.from_pylist(rows), root / "noon")
    assert record.files == [files[0], "noon/models/part-00001.parquet", files[2]]
    assert follow_bookings(bench.tables, now, pa.Table.from_pylist(rows).slice(2), root / "noon") is None
    bench.run.steps["given"].tables["models"] = record
    followed = load_model(bench.tables, 1, "dolores")
    assert followed.learner.guests[:, 0].tolist() == [20, 20, 20, 20, 21, 21]
    assert followed.score(make_members([[0]], 6))[0, 4] == pytest.approx(1 / np.sqrt(20 * 21))


def test_a_newcomer_whose_cluster_has_no_models_joins_the_largest(tmp_path):
    bench = Bench(tmp_path / "warehouse")
    trained = [(0, "hotel_facts", 90), (1, "recent_popular", 30), (2, "recent_popular", 60)]
    bench.put("models", [dict(zip(("cluster_id", "model", "member_count"), row, strict=True)) for row in trained])
    placed = in_trained_clusters(bench.tables, histories(ann=(1, 1, [0]), stateless=(2, 0, [0])))
    assert placed["cluster"].to_pylist() == [1, 2]
