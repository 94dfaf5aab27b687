"""Opt-outs: finding and reading their files, storing them when they are first seen, and lifting them."""
