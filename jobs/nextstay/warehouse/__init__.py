"""Table contracts, runs, checks and publishing: the only code that knows the storage layout."""
