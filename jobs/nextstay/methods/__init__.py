"""The papers' algorithms and the ranker: arrays in, arrays out. Nothing here knows Spark or files."""
