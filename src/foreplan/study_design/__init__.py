"""Planning a study: the search for blocks, trade-offs, power, recovery and cross-fitting."""
