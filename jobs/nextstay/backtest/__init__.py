"""Measuring lists against the bookings that followed."""
