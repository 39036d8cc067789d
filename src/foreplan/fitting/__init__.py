"""From a study to a fit: the choice among models, the results, their storage, and resuming."""
