"""Watching drift: the replay of a stream, and the night's tables of what is changing."""
