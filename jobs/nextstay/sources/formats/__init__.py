"""One module for each format of file. Each gives Arrow batches, and none knows what the values mean."""
