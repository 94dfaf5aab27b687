"""Optional context as arrays: one module per source."""
