"""The parts of ``ModelContext``, as arrays: one module for each kind of input."""
