"""Fetching events, venues and artists from outside sources, and keeping the last good copy for the night."""
