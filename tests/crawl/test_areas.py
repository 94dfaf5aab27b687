import numpy as np
import pytest

from nextstay.errors import NextstayError
from nextstay.geo import distance_km
from nextstay.settings.inputs import InputSettings
from nextstay.sources.crawl.areas import cover, hotel_points


@pytest.mark.parametrize("seed", range(5))
def test_few_areas_hold_the_surroundings_of_every_hotel(seed):
    random = np.random.default_rng(seed)
    cities = np.column_stack([random.uniform(-70, 70, 20), [180, *random.uniform(-180, 180, 19)]])
    hotels = cities[random.integers(20, size=1000)] + random.normal(0, 0.3, (1000, 2))
    hotels[:, 1] = (hotels[:, 1] + 180) % 360 - 180

    areas = cover(hotels, hotel_radius_km=50, area_radius_km=200)

    room_km = [area.radius_km - distance_km(area.latitude, area.longitude, *hotels.T) for area in areas]
    assert np.max(room_km, axis=0).min() >= 50
    assert max(area.radius_km for area in areas) <= 200
    assert len(areas) < 45
    assert areas == cover(random.permutation(hotels), 50, 200)


def test_hotels_either_side_of_the_date_line_share_an_area():
    [area] = cover(np.array([[0, 179.9], [0, -179.9]]), 50, 200)
    assert area.radius_km == 50 + 23


def test_hotels_without_a_real_place_are_passed_over_and_an_impossible_latitude_is_the_longitude(tmp_path):
    rows = "a;51,5;-0,25\nb;;\nc;0;0\nd;151;-33\ne;NaN;1\nf;151;120\n"
    (tmp_path / "hotels.csv").write_text(f"Hotel_ID;Latitude;Longitude\n{rows}")
    assert hotel_points(tmp_path, InputSettings()).tolist() == [[51.5, -0.25], [-33, 151]]

    (tmp_path / "hotels.csv").write_text("hotel_id,name\na,Astor\n")
    with pytest.raises(NextstayError, match=r"no hotel in .*hotels\.csv has a latitude"):
        hotel_points(tmp_path, InputSettings())
