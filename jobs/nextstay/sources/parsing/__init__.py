"""From cells to values. Each function takes a column, so clean input costs one cast."""
