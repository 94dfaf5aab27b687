import numpy as np
import pytest
import shapely

from nextstay.methods.regions.atlas import outlines, region_names
from nextstay.methods.regions.grid import make_grid, point_codes
from nextstay.methods.regions.ids import region_ids


def clumps(seed):
    rng = np.random.default_rng(seed)
    centre = rng.uniform([-90, -180], [90, 180], (12, 2))[rng.integers(12, size=400)]
    latitude, longitude = (centre + rng.normal(size=centre.shape) * 10 ** rng.uniform(-3, 1, (400, 1))).T
    return latitude.clip(-90, 90), (longitude + 180) % 360 - 180


ESTATES = {
    "one hotel": ([48.85], [2.35]),
    "a thousand at one address": ([48.85] * 1000, [2.35] * 1000),
    "at the poles": ([90, -90, 89.999] * 30, np.linspace(-180, 180, 90)),
    "on the date line": (np.linspace(-17, -16.9, 120), [180, -180, 179.99, -179.99] * 30),
    "on cell edges": ([0, 45, -22.5] * 30, [0, 90, -45] * 30),
    **{f"clumps {seed}": clumps(seed) for seed in range(4)},
}


def grid_of(latitude, longitude, levels=14, max_hotels=20):
    return make_grid(np.array(latitude, float), np.array(longitude, float), levels, max_hotels)


@pytest.fixture(params=ESTATES)
def hotels(request):
    return np.array(ESTATES[request.param], float)


def test_regions_tile_the_globe_with_no_gap_or_overlap(hotels):
    shapes = outlines(grid_of(*hotels))
    assert shapely.is_valid(shapes).all()
    assert shapely.union_all(shapes).equals(shapely.box(-180, -90, 180, 90))
    # Areas are exact in binary, and the smallest cell's is a thousandth of a square degree.
    assert shapely.area(shapes).sum() == 360 * 180


def test_a_point_lies_within_the_outline_of_its_region(hotels):
    grid = grid_of(*hotels)
    west, south, _, _ = grid.bounds()
    anywhere = np.random.default_rng(0).uniform([-90, -180], [90, 180], (500, 2)).T
    latitude, longitude = np.hstack([hotels, anywhere, [south, west]])
    shapes = np.array(outlines(grid))[grid.locate(latitude, longitude)]
    longitude = np.where(np.abs(latitude) == 90, 0, np.where(longitude == 180, -180, longitude))
    assert shapely.intersects_xy(shapes, longitude, latitude).all()


def test_only_a_smallest_cell_holds_more_hotels_than_the_limit(hotels):
    grid = grid_of(*hotels)
    is_over = np.bincount(grid.locate(*hotels), minlength=grid.region_count) > 20
    assert (grid.level[is_over[grid.region]] == 14).all()
    assert (np.bincount(grid.region)[is_over] == 1).all()


def test_a_region_is_one_piece_of_one_level_and_no_more_neighbours_could_merge(hotels):
    grid = grid_of(*hotels)
    level, count = grid.level[grid.first_cell], np.bincount(grid.locate(*hotels), minlength=grid.region_count)
    assert (grid.level == level[grid.region]).all()
    shapes = np.array(outlines(grid))
    for shape in shapes[shapely.get_num_geometries(shapes) > 1]:
        assert all(part.bounds[0] == -180 or part.bounds[2] == 180 for part in shape.geoms)
    one, other = shapely.STRtree(shapes).query(shapes, "touches")
    share_an_edge = shapely.length(shapely.intersection(shapes[one], shapes[other])) > 0
    assert not (share_an_edge & (level[one] == level[other]) & (count[one] + count[other] <= 20)).any()


def test_one_hotel_leaves_the_globe_whole():
    assert grid_of([48.85], [2.35]).level.tolist() == [1]


def test_the_emptiest_neighbours_merge_first():
    # South-west 3, south-east 1, north-west 2, north-east 2. Both 3 + 1 and 2 + 2 would fit, but 1 + 2 comes first.
    quarters = np.array([(-45, -90), (-45, 90), (45, -90), (45, 90)], float)
    grid = grid_of(*np.repeat(quarters, [3, 1, 2, 2], axis=0).T, max_hotels=4)
    assert grid.locate(*quarters.T).tolist() == [0, 1, 2, 1]


def test_a_region_can_span_the_date_line():
    grid = grid_of([10] * 10, [-10] * 5 + [10] * 5, levels=3, max_hotels=4)
    west, east = grid.locate(np.array([60.0, 60.0]), np.array([-179.0, 179.0]))
    assert west == east


def test_each_pole_and_the_date_line_have_one_spelling():
    codes = point_codes(np.array([90, 90, -90, -90, 5, 5.0]), np.array([-170, 33, 180, 0, 180, -180.0]))
    assert codes[0::2].tolist() == codes[1::2].tolist()


def test_the_order_of_hotels_changes_nothing():
    latitude, longitude = clumps(0)
    grid, backwards = grid_of(latitude, longitude), grid_of(latitude[::-1], longitude[::-1])
    assert grid.first_code.tolist() == backwards.first_code.tolist()
    assert grid.region.tolist() == backwards.region.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_regions_keep_their_ids_as_hotels_open(seed):
    latitude, longitude = clumps(seed)
    previous, hotel_ids = None, None
    for count in range(300, 401, 5):
        grid, codes = grid_of(latitude[:count], longitude[:count]), point_codes(latitude[:count], longitude[:count])
        ids = region_ids(grid, codes, previous)
        assert len(set(ids)) == grid.region_count
        assert region_ids(grid, codes, (grid, ids)) == ids
        tonight = np.array(ids)[grid.region_of(codes)]
        if previous:
            # A region with all the hotels that it had, and no other old one, is the same region.
            for old_id in set(hotel_ids):
                had = hotel_ids == old_id
                if ((tonight[: len(had)] == tonight[had.argmax()]) == had).all():
                    assert tonight[had.argmax()] == old_id
        previous, hotel_ids = (grid, ids), tonight


def names_at(latitude, longitude, cities, points, **limits):
    grid = grid_of(latitude, longitude, **limits)
    names = region_names(grid, outlines(grid), grid.locate(np.array(latitude), np.array(longitude)), cities)
    assert len(set(names)) == len(names)
    return [names[region] for region in grid.locate(*np.array(points, float).T)]


def test_regions_are_named_after_their_hotels_cities():
    hotels = [45.76, 45.76, 45.19, -33.9, -33.9], [4.83, 4.83, 5.72, 151.2, 151.2]
    cities = ["Lyon", "Lyon", "Grenoble", "Sydney", None]
    assert names_at(*hotels, cities, [(45.76, 4.83), (-33.9, 151.2)], max_hotels=3) == ["Lyon and Grenoble", "Sydney"]


def test_districts_of_a_city_are_told_apart_by_bearing():
    points = [(48.9, 2.35), (48.8, 2.35)]
    hotels = np.repeat(points, 3, axis=0).T
    assert names_at(*hotels, ["Paris"] * 6, points, max_hotels=2) == ["Paris (north)", "Paris (south)"]


def test_without_cities_a_region_is_named_after_a_town_or_its_position():
    points = [(-33.8679, 151.2073), (-60.0, -130.0)]
    town, ocean = names_at(*np.repeat(points, 3, axis=0).T, [None] * 6, points, max_hotels=2)
    assert town == "Around Sydney"
    assert ocean.startswith("Area at 60.0°S 130.0°W")
