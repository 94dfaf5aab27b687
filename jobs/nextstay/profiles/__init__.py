"""Grouping members: clusters of countries, segments, and the histories that models read."""
