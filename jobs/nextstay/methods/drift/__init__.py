"""Detecting drift in topics, and measuring models on a stream of bookings."""
