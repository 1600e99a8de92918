"""A launch's counters, and an estimate of its time on a GPU that need not be there."""
