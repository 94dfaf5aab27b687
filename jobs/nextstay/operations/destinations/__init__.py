"""Copies of chosen tables in PostgreSQL and Iceberg."""
