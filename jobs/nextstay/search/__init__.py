"""Searches: gathering them at night, and suggesting hotels while a member searches."""
