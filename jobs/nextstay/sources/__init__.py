"""The one reader of input tables, which needs no JVM, and the other sources: opt-outs and the crawl.

``locate`` finds the files of a table, ``splits`` turns them into streams of Arrow batches, ``validate`` gives each row
its values or a reason to reject it, and ``repeats`` chooses among rows with one key. ``reader`` ties these together.
"""
