"""Loading the parts of ``ModelContext`` from a run's tables."""
