"""Made-up venues and events, in the shape of the input tables."""

from datetime import datetime, time, timedelta

from tests.support.warehouses import AS_OF

KM = 1 / 111.195  # In degrees of latitude.


def day(offset):
    return AS_OF + timedelta(offset)


def venue(name, latitude=50.0, longitude=8.0, capacity=20_000, **columns):
    return {"name": name, "latitude": latitude, "longitude": longitude, "capacity": capacity} | columns


def event(event_id, title, place, offset=10, hour=20, **columns):
    """At the venue `place`, `offset` days after the as-of date."""
    return {
        "event_id": event_id,
        "title": title,
        "starts_at": datetime.combine(day(offset), time(hour)),
        "venue_name": place["name"],
        "latitude": place["latitude"],
        "longitude": place["longitude"],
    } | columns


def hotels(*rows):
    """Rows of (hotel_id, latitude, longitude), each with an optional dict of more columns."""
    return [
        {"hotel_id": hotel_id, "hotel_index": index, "latitude": latitude, "longitude": longitude} | dict(*more)
        for index, (hotel_id, latitude, longitude, *more) in enumerate(sorted(rows, key=lambda row: row[0]))
    ]


def stay(booking_id, member_id, hotel_id, check_in, check_out, is_cancelled=False):
    return {
        "booking_id": booking_id,
        "member_id": member_id,
        "hotel_id": hotel_id,
        "check_in": day(check_in),
        "check_out": day(check_out),
        "is_cancelled": is_cancelled,
    }
