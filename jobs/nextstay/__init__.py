"""Hotel and event recommendations for a hotel group's emails."""

from contextlib import suppress

from nextstay.numba_cache import provide_cache_folder

# Here, since a Spark executor can import any kernel first. Most commands need none, and work without such a folder.
with suppress(OSError):
    provide_cache_folder()
